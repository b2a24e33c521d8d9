/* Decoding a clip of a video, for the CPU or the GPU. */
#pragma once

#include "codecs/video/video.h"
#include "kernels/colour/colour.h"
#include "op/operator.h"

enum { HR_MAX_CLIP_FRAMES = 1 << 20, HR_PADDING_FRAME = -1 };

/* All that is needed of a file to decode one clip, in one block that holds no addresses. */
typedef struct hr_clip hr_clip;

/* `frames` has the video's frame, or HR_PADDING_FRAME, for each of the clip's. */
hr_error *hr_make_clip(const hr_call *call, hr_open_video *video, const int32_t *frames, int length,
                       hr_bytes *clip);

typedef struct hr_clip_format {
    hr_colour colour;
    int32_t matrix; /* in place of the file's, or -1 */
    bool is_upright;
    float unit; /* as in hr_planes_job */
    int fill[3];
} hr_clip_format;

typedef enum hr_engine_use {
    HR_ENGINES_FOR_H264,
    HR_ENGINES_FOR_HEVC_TOO,
    HR_NO_ENGINES
} hr_engine_use;

/* The state of an operator that decodes clips. */
typedef struct hr_clip_decoders {
    hr_video_decoders *software;
    struct hr_engine_team *team; /* NULL unless the GPU's engines may be used */
} hr_clip_decoders;

/* `*decoders` must be destroyed even after a failure. */
hr_error *hr_clip_decoders_create(hr_engine_use use, hr_strings *warnings, void **decoders);
void hr_clip_decoders_destroy(void *decoders);

typedef struct hr_clip_job {
    hr_job base;
    const hr_clip_decoders *decoders;
    const hr_clip *clip;
    const hr_video_cut *cut;
    int length;
    hr_clip_format format;
    hr_video_turn turn;
    int height, width; /* of the output */
    hr_rect needed;    /* of each frame */
} hr_clip_job;

/* Fills in the job, and shapes the first output as FHWC. The call's state is the decoders. */
hr_error *hr_prepare_clip_job(const hr_call *call, const hr_clip *clip, hr_clip_format format,
                              hr_clip_job *job);

extern const hr_decoder hr_clip_decoder;
extern const hr_fusion hr_clip_fusion;
