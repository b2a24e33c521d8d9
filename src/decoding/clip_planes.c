#include "decoding/clip_planes.h"

#include "codecs/video/engine_cut.h"

#include <stdlib.h>

typedef struct gathering {
    const hr_clip_job *job;
    hr_workspace *workspace;
    hr_planes_job *frames;
    size_t pictures_left;
    char *next, *staging; /* room for planes, on the GPU and in pinned memory */
    size_t room;
    hr_engine_cut cut;
} gathering;

static gathering start(const hr_clip_job *job, hr_workspace *workspace, hr_planes_job *frames) {
    gathering g = {job, workspace, frames};
    for (uint32_t i = 0; i < job->cut->packet_count; i++)
        g.pictures_left += job->cut->packets[i].is_wanted;
    hr_show_frame(job, HR_PADDING_FRAME, hr_describe_frame(job, NULL), frames);
    return g;
}

/* A clip's pictures are nearly always alike, so the first takes memory for them all. */
static hr_error *take_room(gathering *g, size_t picture_bytes) {
    hr_block *block;
    g->room = picture_bytes * g->pictures_left;
    HR_TRY(hr_workspace_take(g->workspace, HR_MEMORY_GPU, g->room, &block));
    g->next = block->data;
    return NULL;
}

/* `corner` is the first luma sample that was copied. */
static void finish_picture(gathering *g, int32_t number, hr_planes_job frame, hr_plane_step corner,
                           size_t bytes) {
    frame.origin = (hr_plane_step){frame.origin.x - corner.x, frame.origin.y - corner.y};
    hr_show_frame(g->job, number, frame, g->frames);
    g->next += bytes;
    g->room -= bytes;
    g->pictures_left--;
}

/* Copies what the frame's job reads into pinned memory, and sends that to the GPU. */
static hr_error *upload_picture(void *context, int32_t number, const hr_video_picture *picture) {
    gathering *g = context;
    hr_planes_job frame = hr_describe_frame(g->job, picture);
    hr_rect parts[3] = {0};
    size_t bytes = 0, size = 1 + frame.is_deep;
    for (int p = 0; p < picture->plane_count; p++) {
        hr_rect part = parts[p] = hr_part_of_plane(g->job, &frame, p);
        bytes += size * (size_t)(part.bottom - part.top) * (part.right - part.left);
    }
    if ((bytes = hr_align(bytes, 16)) > g->room) {
        HR_TRY(take_room(g, bytes));
        HR_TRY(hr_workspace_allocate(g->workspace, g->room, (void **)&g->staging));
    }
    char *to = g->staging;
    for (int p = 0; p < picture->plane_count; p++) {
        const char *from = frame.base.input[p];
        int columns = parts[p].right - parts[p].left;
        frame.base.input[p] = g->next + (to - g->staging);
        for (ptrdiff_t y = parts[p].top; y < parts[p].bottom; y++)
            to = mempcpy(to, from + (y * frame.strides[p] + parts[p].left) * (ptrdiff_t)size,
                         size * (size_t)columns);
        frame.strides[p] = columns;
    }
    HR_TRY(hr_workspace_copy(g->workspace, g->next, g->staging, bytes));
    g->staging += bytes;
    finish_picture(g, number, frame, (hr_plane_step){parts[0].left, parts[0].top}, bytes);
    return NULL;
}

hr_error *hr_gather_planes_from_cpu(const hr_clip_job *job, hr_workspace *workspace,
                                    hr_planes_job *frames) {
    gathering g = start(job, workspace, frames);
    return hr_video_decode(job->decoders->software, job->cut, upload_picture, &g);
}

/* Copies the rows that the frame's job reads, since the engine needs its memory back. */
static hr_error *copy_picture(gathering *g, int32_t number, const hr_engine_picture *given,
                              const hr_video_picture *described) {
    hr_device *device = g->workspace->device;
    hr_planes_job frame = hr_describe_frame(g->job, described);
    const hr_rect parts[2] = {hr_part_of_plane(g->job, &frame, 0),
                              hr_part_of_plane(g->job, &frame, 1)};
    const size_t size = 1 + frame.is_deep;
    const size_t bytes =
        given->pitch * (size_t)(parts[0].bottom - parts[0].top + parts[1].bottom - parts[1].top);
    if (bytes > g->room) {
        HR_TRY(take_room(g, bytes));
        HR_TRY(hr_device_order(device, g->workspace->stream, given->stream));
    }
    char *to = g->next;
    for (int p = 0; p < 2; p++) {
        const size_t top = (size_t)parts[p].top, rows = (size_t)parts[p].bottom - top;
        const size_t last_row_bytes = (size_t)parts[p].right * size << p;
        HR_TRY(device->methods->copy(device, given->stream, to,
                                     (p ? given->chroma : given->luma) + top * given->pitch,
                                     (rows - 1) * given->pitch + last_row_bytes));
        frame.base.input[p] = to;
        to += rows * given->pitch;
    }
    frame.base.input[2] = (const char *)frame.base.input[1] + size;
    frame.strides[0] = frame.strides[1] = frame.strides[2] = (int)(given->pitch / size);
    frame.is_interleaved = true;
    frame.padding_bits = (uint8_t)(8 * size - (size_t)given->depth);
    finish_picture(g, number, frame, (hr_plane_step){0, parts[0].top}, bytes);
    return NULL;
}

static bool take_from_engine(void *context, int32_t number, const hr_engine_picture *picture) {
    gathering *g = context;
    hr_video_picture described;
    if (!hr_describe_engine_picture(&g->cut, picture, &described))
        return false;
    hr_error *error = copy_picture(g, number, picture, &described);
    hr_error_free(error);
    return !error;
}

bool hr_gather_planes_from_engine(const hr_clip_job *job, hr_workspace *workspace,
                                  hr_video_engines *engines, hr_planes_job *frames) {
    gathering g = start(job, workspace, frames);
    bool is_done = hr_make_engine_cut(job->cut, &g.cut) &&
                   hr_video_engines_decode(engines, &g.cut.stream, take_from_engine, &g);
    free(g.cut.memory);
    return is_done && !g.pictures_left;
}
