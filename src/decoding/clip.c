#include "decoding/clip.h"

#include "codecs/video/colour.h"

#include <stdlib.h>

/* One frame of a clip, and the video's frame that it shows. */
typedef struct showing {
    int32_t frame, place;
} showing;

struct hr_clip {
    int32_t length;
    hr_video_turn turn;
    showing showings[]; /* in the order of the video's frames, so padding is first. Then the cut */
};

static size_t head_bytes(int length) {
    return hr_align(sizeof(hr_clip) + (size_t)length * sizeof(showing), 8);
}

static const hr_video_cut *cut_of(const hr_clip *clip) {
    return (const hr_video_cut *)((const char *)clip + head_bytes(clip->length));
}

static int compare_showings(const void *first, const void *second) {
    const showing *a = first, *b = second;
    return a->frame != b->frame ? a->frame - b->frame : a->place - b->place;
}

hr_error *hr_make_clip(const hr_call *call, hr_open_video *video, const int32_t *frames, int length,
                       hr_bytes *block) {
    showing *showings;
    HR_TRY(hr_call_allocate(call, (size_t)length * (sizeof(showing) + sizeof(int32_t)),
                            (void **)&showings));
    for (int i = 0; i < length; i++)
        showings[i] = (showing){frames[i], i};
    qsort(showings, (size_t)length, sizeof *showings, compare_showings);
    int32_t *wanted = (int32_t *)(showings + length);
    size_t count = 0;
    for (int i = 0; i < length; i++)
        if (showings[i].frame != HR_PADDING_FRAME)
            wanted[count++] = showings[i].frame;
    HR_TRY(hr_video_make_cut(video, wanted, count, head_bytes(length), hr_call_allocator(call),
                             block));
    hr_clip *clip = (hr_clip *)block->data;
    *clip = (hr_clip){length, video->facts.turn};
    memcpy(clip->showings, showings, (size_t)length * sizeof *showings);
    return NULL;
}

static void narrow(void *opaque, const hr_rect *needed) {
    hr_clip_job *job = opaque;
    job->needed = needed ? *needed : (hr_rect){0, 0, job->height, job->width};
    if (job->needed.top >= job->needed.bottom || job->needed.left >= job->needed.right)
        job->needed = (hr_rect){0, 0, 1, 1};
}

const hr_fusion hr_clip_fusion = {HR_FUSION_DECODE, .narrow = narrow};

hr_error *hr_prepare_clip_job(const hr_call *call, const hr_clip *clip, hr_clip_format format,
                              hr_clip_job *job) {
    const hr_video_coding *coding = &cut_of(clip)->coding;
    job->decoders = call->state;
    job->clip = clip;
    job->format = format;
    job->turn = format.is_upright ? clip->turn : (hr_video_turn){0};
    job->height = job->turn.transposes ? coding->width : coding->height;
    job->width = job->turn.transposes ? coding->height : coding->width;
    narrow(job, NULL);
    if (3.0 * clip->length * job->height * job->width > HR_MAX_ELEMENTS)
        return hr_fail(HR_ERROR_DATA,
                       "%d frames of %d x %d are over the limit of 2^31 values in a clip; ask for "
                       "fewer frames",
                       clip->length, job->width, job->height);
    hr_shape_like(call->outputs[0],
                  &(hr_tensor){.dtype = format.unit != 0 ? HR_FLOAT32 : HR_UINT8,
                               .ndim = 4,
                               .shape = {clip->length, job->height, job->width, 3},
                               .layout = "FHWC"});
    return NULL;
}

/* The stored sample that an output pixel shows. */
static hr_plane_step locate(const hr_clip_job *job, int row, int column) {
    int x = job->turn.flips_x ? job->width - 1 - column : column;
    int y = job->turn.flips_y ? job->height - 1 - row : row;
    return job->turn.transposes ? (hr_plane_step){y, x} : (hr_plane_step){x, y};
}

static hr_plane_step difference(hr_plane_step to, hr_plane_step from) {
    return (hr_plane_step){to.x - from.x, to.y - from.y};
}

/* The job for any of the clip's frames that shows `picture`, which is NULL for padding. */
static hr_planes_job describe_frame(const hr_clip_job *job, const hr_video_picture *picture) {
    const hr_rect *needed = &job->needed;
    hr_planes_job frame = {.origin = locate(job, needed->top, needed->left),
                           .across = difference(locate(job, 0, 1), locate(job, 0, 0)),
                           .down = difference(locate(job, 1, 0), locate(job, 0, 0)),
                           .rows = (uint32_t)(needed->bottom - needed->top),
                           .columns = (uint32_t)(needed->right - needed->left),
                           .row_step = 3 * (size_t)job->width,
                           .fraction_bits = 16,
                           .unit = job->format.unit};
    if (!picture) {
        for (int c = 0; c < 3; c++)
            frame.offsets[c] = job->format.fill[c] << frame.fraction_bits;
        return frame;
    }
    frame.is_deep = picture->depth > 8;
    frame.shift = (hr_plane_step){picture->chroma_shift_x, picture->chroma_shift_y};
    for (int p = 0; p < picture->plane_count; p++) {
        frame.base.input[p] = picture->planes[p];
        frame.strides[p] = picture->strides[p] >> frame.is_deep;
    }
    hr_video_picture described = *picture;
    if (job->format.matrix >= 0 && picture->matrix != HR_MATRIX_GBR)
        described.matrix = job->format.matrix;
    hr_set_video_colours(&frame, &described, job->format.colour);
    return frame;
}

typedef struct conversion {
    const hr_clip_job *job;
    int next;                 /* showing */
    hr_workspace *workspace;  /* NULL on the CPU */
    hr_planes_job *queued;    /* for the GPU: a job for each showing */
    char *staging, *uploaded; /* room for planes, in pinned memory and on the GPU */
    size_t room;
} conversion;

/* The samples of a plane that a frame's job reads. They begin at a whole chroma sample. */
static hr_rect part_read(const hr_clip_job *job, const hr_planes_job *frame, int plane) {
    hr_plane_step a = frame->origin, b = locate(job, job->needed.bottom - 1, job->needed.right - 1);
    hr_plane_step chroma = frame->shift, own = plane ? chroma : (hr_plane_step){0};
    return (hr_rect){hr_min(a.y, b.y) >> chroma.y << chroma.y >> own.y,
                     hr_min(a.x, b.x) >> chroma.x << chroma.x >> own.x,
                     (hr_max(a.y, b.y) >> own.y) + 1, (hr_max(a.x, b.x) >> own.x) + 1};
}

/* A clip's pictures are nearly always alike, so the first takes memory for them all. */
static hr_error *make_room(conversion *c, size_t bytes) {
    if (bytes <= c->room)
        return NULL;
    hr_block *block;
    c->room = bytes * (size_t)(c->job->clip->length - c->next);
    HR_TRY(hr_workspace_allocate(c->workspace, c->room, (void **)&c->staging));
    HR_TRY(hr_workspace_take(c->workspace, HR_MEMORY_GPU, c->room, &block));
    c->uploaded = block->data;
    return NULL;
}

/* Copies what a frame's job reads into pinned memory, sends that to the GPU, and points the job
 * there. */
static hr_error *upload_planes(conversion *c, hr_planes_job *frame) {
    hr_rect parts[3];
    size_t bytes = 0, size = 1 + frame->is_deep;
    int planes = 0;
    for (; planes < 3 && frame->base.input[planes]; planes++) {
        hr_rect part = parts[planes] = part_read(c->job, frame, planes);
        bytes += size * (size_t)(part.bottom - part.top) * (part.right - part.left);
    }
    HR_TRY(make_room(c, bytes = hr_align(bytes, 16)));
    char *to = c->staging;
    for (int p = 0; p < planes; p++) {
        const char *from = frame->base.input[p];
        int columns = parts[p].right - parts[p].left;
        frame->base.input[p] = c->uploaded + (to - c->staging);
        for (ptrdiff_t y = parts[p].top; y < parts[p].bottom; y++)
            to = mempcpy(to, from + (y * frame->strides[p] + parts[p].left) * (ptrdiff_t)size,
                         size * (size_t)columns);
        frame->strides[p] = columns;
    }
    hr_rect luma = part_read(c->job, frame, 0);
    frame->origin = difference(frame->origin, (hr_plane_step){luma.left, luma.top});
    HR_TRY(hr_workspace_copy(c->workspace, c->uploaded, c->staging, bytes));
    c->staging += bytes;
    c->uploaded += bytes;
    c->room -= bytes;
    return NULL;
}

static hr_error *convert(void *context, int32_t number, const hr_video_picture *picture) {
    conversion *c = context;
    const hr_clip_job *job = c->job;
    const hr_clip *clip = job->clip;
    hr_planes_job frame = describe_frame(job, picture);
    if (c->workspace && picture)
        HR_TRY(upload_planes(c, &frame));
    size_t element = job->format.unit != 0 ? sizeof(float) : 1;
    for (; c->next < clip->length && clip->showings[c->next].frame == number; c->next++) {
        size_t row = (size_t)clip->showings[c->next].place * job->height + job->needed.top;
        frame.base.output[0] = (char *)job->base.output[0] +
                               (row * frame.row_step + 3 * (size_t)job->needed.left) * element;
        if (c->workspace)
            c->queued[c->next] = frame;
        else
            hr_kernel_run_on_cpu(&hr_planes_kernel, &frame);
    }
    return NULL;
}

static hr_error *decode(conversion c) {
    HR_TRY(convert(&c, HR_PADDING_FRAME, NULL));
    return hr_video_decode(c.job->decoders, cut_of(c.job->clip), convert, &c);
}

static hr_error *decode_on_cpu(const void *job) {
    return decode((conversion){job});
}

typedef struct gpu_batch {
    const hr_batch_call *call;
    hr_planes_job **frames; /* for each sample */
} gpu_batch;

static hr_error *decode_and_upload(void *context, int sample, int worker) {
    const gpu_batch *batch = context;
    const hr_clip_job *job = (const hr_clip_job *)batch->call->jobs[sample];
    hr_workspace *workspace = batch->call->workspace;
    if (!job)
        return NULL;
    HR_TRY(hr_workspace_allocate(workspace, (size_t)job->clip->length * sizeof(hr_planes_job),
                                 (void **)&batch->frames[sample]));
    batch->call->faults[sample] = decode((conversion){job, 0, workspace, batch->frames[sample]});
    return NULL;
}

static int frames_of(const hr_batch_call *call, int sample) {
    const hr_clip_job *job = (const hr_clip_job *)call->jobs[sample];
    return job && !call->faults[sample] ? job->clip->length : 0;
}

static hr_error *decode_for_gpu(const hr_batch_call *call) {
    hr_workspace *workspace = call->workspace;
    gpu_batch batch = {call};
    HR_TRY(hr_workspace_allocate(workspace, (size_t)call->count * sizeof(void *),
                                 (void **)&batch.frames));
    HR_TRY(hr_workspace_parallel_for(workspace, call->count, decode_and_upload, &batch));
    size_t total = 0;
    for (int i = 0; i < call->count; i++)
        total += (size_t)frames_of(call, i);
    if (total > INT32_MAX)
        return hr_fail(HR_ERROR_DATA, "the batch has too many frames for one launch");
    hr_job **jobs;
    HR_TRY(hr_workspace_allocate(workspace, total * sizeof(void *), (void **)&jobs));
    for (int i = 0, count = 0; i < call->count; i++)
        for (int frame = 0; frame < frames_of(call, i); frame++)
            jobs[count++] = &batch.frames[i][frame].base;
    return total ? hr_workspace_launch(workspace, &hr_planes_kernel, jobs, (int)total) : NULL;
}

const hr_decoder hr_clip_decoder = {sizeof(hr_clip_job), NULL, decode_on_cpu, decode_for_gpu};
