/* The arguments and the decoding that the video operators share. */
#pragma once

#include "ops/video/timeline.h"

extern const hr_parameter hr_frame_rate, hr_uniform_sample, hr_video_fill, hr_video_upright,
    hr_video_matrix, hr_video_engine_codecs, hr_video_colour, hr_video_dtype, hr_video_normalized;

#define HR_VIDEO_PARAMETERS                                                                        \
    &hr_frame_rate, &hr_uniform_sample, &hr_video_fill, &hr_video_upright, &hr_video_matrix,       \
        &hr_video_engine_codecs

#define HR_CLIP_LENGTH_RANGE .min = 1, .max = HR_MAX_CLIP_FRAMES

/* The help and the fields of a `pad_mode`, after its first two choices, which differ. */
#define HR_PAD_MODE_HELP                                                                           \
    "`constant` fills with `fill_value`, `edge` repeats the last frame, `reflect` plays the "      \
    "video backwards from the frame before that, and `symmetric` from the last frame itself."
#define HR_PAD_MODE_FIELDS(first, second)                                                          \
    .choices = HR_CHOICES(first, second, "edge", "reflect", "symmetric"),                          \
    .synonyms =                                                                                    \
        HR_CHOICES("repeat", "edge", "reflect_101", "reflect", "reflect_1001", "symmetric")

hr_error *hr_check_clip_format(const hr_call *call);
/* Prepares the job that decodes a clip as the arguments ask. */
hr_error *hr_decode_clip(const hr_call *call, hr_bytes clip, void *job);
hr_error *hr_create_video_decoders(const hr_call *call, hr_setup setup, void **state);

#define HR_CLIP_DECODER                                                                            \
    .devices = HR_ON_CPU | HR_ON_MIXED, HR_ONE_TO_ONE, .kind = HR_KIND_DECODER,                    \
    .decoder = &hr_clip_decoder, .fusion = &hr_clip_fusion, .create = hr_create_video_decoders,    \
    .destroy = hr_clip_decoders_destroy

typedef hr_error *hr_use_video(const hr_call *call, hr_open_video *video, void *context);

/* Opens a file for as long as `use` takes. */
hr_error *hr_with_video(const hr_call *call, const hr_file *file, hr_use_video *use, void *context);
/* The same for a file whose bytes are in memory. */
hr_error *hr_with_video_bytes(const hr_call *call, hr_bytes bytes, hr_use_video *use,
                              void *context);
