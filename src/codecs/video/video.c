#include "codecs/video/video.h"

#include "base/portable.h"

#include <stdlib.h>

static const char expected[] = "a video in MP4, QuickTime, Matroska, WebM, AVI, MPEG or FLV";

hr_error *hr_find_video_table(const hr_video_table **table) {
    return hr_media_table(HR_VIDEO_TABLE, HR_VIDEO_VERSION, "video", (const void **)table);
}

hr_error *hr_video_open(const hr_file *file, hr_open_video *video) {
    *video = (hr_open_video){.input = {file}};
    HR_TRY(hr_find_video_table(&video->table));
    hr_media_source source = hr_media_source_of(&video->input);
    hr_media_fault fault;
    if (!video->table->open(&source, &video->video, &video->facts, &fault) || video->input.error)
        return hr_media_error(&fault, &video->input, expected);
    return NULL;
}

void hr_video_close(hr_open_video *video) {
    if (video->video)
        video->table->close(video->video);
    hr_error_free(video->input.error);
}

typedef struct allocation {
    hr_allocator allocator;
    size_t room;
    hr_bytes *block;
    hr_error **error;
} allocation;

static void *allocate_cut(void *context, size_t bytes) {
    const allocation *a = context;
    void *data;
    if (bytes > HR_MAX_RECORD_BYTES - 8 - a->room)
        *a->error = hr_fail(HR_ERROR_DATA, "the clip's packets are over the limit of 2 GiB");
    else
        *a->error = a->allocator.allocate(a->allocator.context, a->room + bytes, &data);
    if (*a->error)
        return NULL;
    *a->block = (hr_bytes){data, a->room + bytes};
    return (char *)data + a->room;
}

hr_error *hr_video_make_cut(hr_open_video *video, const int32_t *frames, size_t count, size_t room,
                            hr_allocator allocator, hr_bytes *block) {
    allocation a = {allocator, room, block, &video->input.error};
    hr_media_fault fault;
    if (!video->table->cut(video->video, frames, count, allocate_cut, &a, &fault))
        return hr_media_error(&fault, &video->input, expected);
    return NULL;
}

hr_error *hr_video_decoders_create(void **result) {
    hr_video_decoders *decoders = *result = calloc(1, sizeof *decoders);
    if (!decoders)
        return hr_out_of_memory();
    HR_TRY(hr_find_video_table(&decoders->table));
    return (decoders->pool = decoders->table->create_pool()) ? NULL : hr_out_of_memory();
}

void hr_video_decoders_destroy(void *opaque) {
    hr_video_decoders *decoders = opaque;
    if (decoders->pool)
        decoders->table->destroy_pool(decoders->pool);
    free(decoders);
}

typedef struct delivery {
    hr_take_picture *take;
    void *context;
    hr_media_input failure; /* has no file */
} delivery;

static bool deliver(void *context, int32_t frame, const hr_video_picture *picture) {
    delivery *d = context;
    return !(d->failure.error = d->take(d->context, frame, picture));
}

hr_error *hr_video_decode(const hr_video_decoders *decoders, const hr_video_cut *cut,
                          hr_take_picture *take, void *context) {
    delivery d = {take, context};
    hr_media_fault fault;
    if (!decoders->table->decode(decoders->pool, cut, deliver, &d, &fault))
        return hr_media_error(&fault, &d.failure, expected);
    return NULL;
}
