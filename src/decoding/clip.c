#include "decoding/clip_frames.h"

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
    job->cut = cut_of(clip);
    job->length = clip->length;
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

hr_planes_job hr_describe_frame(const hr_clip_job *job, const hr_video_picture *picture) {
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

hr_rect hr_part_of_plane(const hr_clip_job *job, const hr_planes_job *frame, int plane) {
    hr_plane_step a = locate(job, job->needed.top, job->needed.left);
    hr_plane_step b = locate(job, job->needed.bottom - 1, job->needed.right - 1);
    hr_plane_step chroma = frame->shift, own = plane ? chroma : (hr_plane_step){0};
    return (hr_rect){hr_min(a.y, b.y) >> chroma.y << chroma.y >> own.y,
                     hr_min(a.x, b.x) >> chroma.x << chroma.x >> own.x,
                     (hr_max(a.y, b.y) >> own.y) + 1, (hr_max(a.x, b.x) >> own.x) + 1};
}

static int first_showing(const hr_clip *clip, int32_t number) {
    int low = 0;
    for (int high = clip->length; low < high;) {
        int middle = low + (high - low) / 2;
        if (clip->showings[middle].frame < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void hr_show_frame(const hr_clip_job *job, int32_t number, hr_planes_job frame,
                   hr_planes_job *queued) {
    const hr_clip *clip = job->clip;
    size_t element = job->format.unit != 0 ? sizeof(float) : 1;
    for (int i = first_showing(clip, number); i < clip->length && clip->showings[i].frame == number;
         i++) {
        size_t row = (size_t)clip->showings[i].place * job->height + job->needed.top;
        frame.base.output[0] = (char *)job->base.output[0] +
                               (row * frame.row_step + 3 * (size_t)job->needed.left) * element;
        if (queued)
            queued[i] = frame;
        else
            hr_kernel_run_on_cpu(&hr_planes_kernel, &frame);
    }
}

static hr_error *convert(void *job, int32_t number, const hr_video_picture *picture) {
    hr_show_frame(job, number, hr_describe_frame(job, picture), NULL);
    return NULL;
}

static hr_error *decode_on_cpu(const void *opaque) {
    hr_clip_job job = *(const hr_clip_job *)opaque;
    HR_TRY(convert(&job, HR_PADDING_FRAME, NULL));
    return hr_video_decode(job.decoders->software, job.cut, convert, &job);
}

const hr_decoder hr_clip_decoder = {sizeof(hr_clip_job), NULL, decode_on_cpu,
                                    hr_decode_clips_for_gpu};
