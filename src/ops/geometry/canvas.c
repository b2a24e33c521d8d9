#include "ops/geometry/canvas.h"

#include "kernels/convert.h"
#include "ops/tensor/axes.h"

static hr_error *find_channels(const hr_tensor *canvas, const hr_parameter *fill,
                               hr_paste_job *job) {
    const char *letter = strchr(canvas->layout, 'C');
    int axis = letter ? (int)(letter - canvas->layout) : canvas->layout[0] ? -1 : canvas->ndim - 1;
    int channels = axis < 0 ? 1 : (int)canvas->shape[axis];
    if ((int)job->channels != channels)
        return hr_fail(HR_ERROR_DATA, "`%s` has %u values, but there are %d channel(s)", fill->name,
                       job->channels, channels);
    job->channel_stride = (uint32_t)hr_max((int)hr_extent_of(canvas, axis + 1, canvas->ndim), 1);
    return NULL;
}

hr_error *hr_begin_canvas(const hr_call *call, hr_paste_job *job, int most_pieces,
                          const hr_parameter *fill) {
    const hr_tensor *canvas = call->outputs[0];
    HR_TRY(hr_tensor_check(canvas));
    if (most_pieces > HR_MAX_PIECES)
        return hr_fail(HR_ERROR_DATA, "a sample is over the limit of %d regions",
                       HR_MAX_PIECES - 1);
    job->count = (uint32_t)hr_tensor_elements(canvas);
    job->from = call->inputs[0]->dtype;
    job->to = canvas->dtype;
    job->ndim = hr_max(canvas->ndim, 1);
    for (int d = 0; d < job->ndim; d++)
        job->extents[d] = canvas->ndim ? (uint32_t)canvas->shape[d] : 1;
    job->channels = fill ? (uint32_t)hr_max(hr_count(call, fill), 1) : 1;
    job->channel_stride = 1;
    if (job->channels > 1)
        HR_TRY(find_channels(canvas, fill, job));
    size_t fill_bytes = hr_align(job->channels * (size_t)hr_dtype_size(job->to), sizeof(void *));
    void *values;
    HR_TRY(hr_call_constants(call, &job->base, fill_bytes + (size_t)most_pieces * sizeof(hr_piece),
                             &values));
    job->pieces_at = (uint32_t)fill_bytes;
    for (uint32_t c = 0; c < job->channels; c++) {
        double value = fill ? hr_number_at(call, fill, (int)c) : 0;
        hr_store_double(values, c, job->to, hr_dtype_is_float(job->to) ? value : trunc(value));
    }
    return NULL;
}

void hr_add_piece(const hr_call *call, hr_paste_job *job, const hr_tensor *source,
                  const int64_t *origin, const hr_box *box) {
    hr_piece piece = {.is_fill = !source,
                      .data = source && source != call->inputs[0] ? source->data : NULL,
                      .end = {1},
                      .strides = {1}};
    for (int d = call->outputs[0]->ndim - 1; d >= 0; d--) {
        int64_t begin = source ? hr_saturate(origin[d], 0, job->extents[d]) : 0;
        int64_t end = source ? hr_saturate(origin[d] + source->shape[d], 0, job->extents[d])
                             : job->extents[d];
        piece.begin[d] = (int32_t)(box ? hr_saturate(box->begin[d], begin, end) : begin);
        piece.end[d] = (int32_t)(box ? hr_saturate(box->end[d], begin, end) : end);
        if (piece.begin[d] >= piece.end[d])
            return;
        piece.strides[d] = source ? (int32_t)hr_extent_of(source, d + 1, source->ndim) : 0;
        piece.first += source ? (int32_t)(piece.begin[d] - origin[d]) * piece.strides[d] : 0;
    }
    hr_pieces_of(job)[job->piece_count++] = piece;
}

static bool rows_may_merge(const hr_paste_job *job) {
    int last = job->ndim - 1, length = (int)job->extents[last];
    bool may = last > 0 && (job->channel_stride == 1 || job->channel_stride > (uint32_t)length);
    for (const hr_piece *p = hr_pieces_of(job); may && p < hr_pieces_of(job) + job->piece_count;
         p++)
        may = p->begin[last] == 0 && p->end[last] == length &&
              (p->is_fill || p->strides[last - 1] == length);
    return may;
}

void hr_finish_canvas(hr_paste_job *job) {
    while (job->count && rows_may_merge(job)) {
        int last = --job->ndim - 1, length = (int)job->extents[last + 1];
        job->extents[last] *= (uint32_t)length;
        for (hr_piece *p = hr_pieces_of(job); p < hr_pieces_of(job) + job->piece_count; p++) {
            p->begin[last] *= length;
            p->end[last] *= length;
        }
    }
}

hr_error *hr_paste_input(const hr_call *call, hr_paste_job *job, const int64_t *origin,
                         const hr_parameter *fill) {
    HR_TRY(hr_begin_canvas(call, job, 1, fill));
    hr_add_piece(call, job, call->inputs[0], origin, NULL);
    hr_finish_canvas(job);
    return NULL;
}

hr_error *hr_extend_input(const hr_call *call, hr_paste_job *job, const int64_t *origin,
                          hr_border border) {
    const hr_tensor *input = call->inputs[0], *canvas = call->outputs[0];
    if (!input->ndim)
        return hr_paste_input(call, job, origin, NULL);
    HR_TRY(hr_begin_canvas(call, job, 1, NULL));
    int last = input->ndim - 1;
    while (last && !origin[last] && canvas->shape[last] == input->shape[last])
        last--; /* whole axes, such as the channels, join the rows */
    job->ndim = last + 1;
    job->extents[last] = job->count ? (uint32_t)hr_extent_of(canvas, last, canvas->ndim) : 0;
    job->extends = true;
    job->border = border;
    hr_piece *piece = hr_pieces_of(job);
    for (int d = 0; d <= last; d++) {
        piece->begin[d] = (int32_t)origin[d];
        piece->end[d] = (int32_t)(origin[d] + input->shape[d]);
        piece->strides[d] = (int32_t)hr_extent_of(input, d + 1, input->ndim);
    }
    return NULL;
}
