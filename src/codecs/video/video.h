/* Videos, through the media module. */
#pragma once

#include "codecs/media/module.h"
#include "codecs/video/interface.h"

hr_error *hr_find_video_table(const hr_video_table **table);

/* It must not move, and its file must outlast it. */
typedef struct hr_open_video {
    const hr_video_table *table;
    hr_media_input input;
    hr_video *video;
    hr_video_facts facts;
} hr_open_video;

/* It must be closed even after a failure. */
hr_error *hr_video_open(const hr_file *file, hr_open_video *video);
void hr_video_close(hr_open_video *video);

/* Allocates one block, in which the cut for `frames` follows `room` bytes that are the caller's.
 * `room` is a multiple of 8, and the frames exist and never fall. */
hr_error *hr_video_make_cut(hr_open_video *video, const int32_t *frames, size_t count, size_t room,
                            hr_allocator allocator, hr_bytes *block);

typedef struct hr_video_decoders {
    const hr_video_table *table;
    hr_decoder_pool *pool;
} hr_video_decoders;

/* These two suit an operator's state. */
hr_error *hr_video_decoders_create(void **decoders);
void hr_video_decoders_destroy(void *decoders);

typedef hr_error *hr_take_picture(void *context, int32_t frame, const hr_video_picture *picture);

/* Gives `take` each of the cut's frames once, in order. Any thread may call it. */
hr_error *hr_video_decode(const hr_video_decoders *decoders, const hr_video_cut *cut,
                          hr_take_picture *take, void *context);
