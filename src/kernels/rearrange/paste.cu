#include "kernels/rearrange/paste.h"

#include "kernels/map/strips.h"

HR_INLINE hr_rows all_rows(const hr_paste_job *job) {
    uint32_t length = job->extents[job->ndim - 1];
    return hr_rows_of(job->count ? job->count / length : 0, length);
}

/* The index of the piece's first element in this row of the canvas, or -1 if it misses the row. */
HR_INLINE int find_piece_row(const hr_paste_job *job, const hr_piece *piece, uint32_t row) {
    int element = piece->first;
    for (int d = job->ndim - 2; d >= 0; d--) {
        uint32_t outer = d ? row / job->extents[d] : 0;
        int place = (int)(row - outer * job->extents[d]);
        if (place < piece->begin[d] || place >= piece->end[d])
            return -1;
        element += (place - piece->begin[d]) * piece->strides[d];
        row = outer;
    }
    return element;
}

/* Callers pass the common sizes as constants, so that each gets its own loop. */
HR_INLINE void fill_every(hr_row_span span, char *to, int count, int step, const char *value,
                          int size) {
    uint64_t bits = 0;
    hr_copy_element(&bits, 0, value, 0, size);
    if (step == 1) {
        HR_SPAN_FOR (i, span, 0, count)
            hr_store_wrapped(to, i, size, bits);
    } else {
        HR_SPAN_FOR (i, span, 0, (count + step - 1) / step)
            hr_store_wrapped(to, i * step, size, bits);
    }
}

HR_INLINE void fill_canvas(const hr_paste_job *job, hr_row_span span, uint32_t first, int count) {
    const char *values = (const char *)job->base.constants;
    int size = hr_dtype_size(job->to), step = job->channel_stride == 1 ? (int)job->channels : 1;
    for (int k = 0; k < hr_min(step, count); k++) {
        char *to = (char *)job->base.output[0] + (size_t)(first + k) * size;
        const char *value =
            values + (size_t)((first + k) / job->channel_stride % job->channels) * size;
        if (size == 1)
            fill_every(span, to, count - k, step, value, 1);
        else
            fill_every(span, to, count - k, step, value, size);
    }
}

HR_INLINE void show_piece(const hr_paste_job *job, hr_row_span span, uint32_t first, int count,
                          const void *data, size_t element) {
    size_t size = (size_t)hr_dtype_size(job->to);
    if (job->from == job->to) {
        hr_copy_bytes(span, (char *)job->base.output[0] + first * size,
                      (const char *)data + element * size, count * size);
    } else if (job->from == HR_UINT8 || job->from == HR_FLOAT32) {
        HR_EACH_STRIP (done, length, span, 0, count) {
            float values[HR_STRIP_ITEMS];
            hr_load_strip(values, span, length, data, element + done, job->from);
            hr_store_strip(values, span, length, job->base.output[0], first + done, job->to);
        }
    } else {
        HR_SPAN_FOR (i, span, 0, count)
            hr_convert_any(job->base.output[0], first + i, job->to, data, element + i, job->from);
    }
}

HR_INLINE void paste_span(const hr_paste_job *job, hr_row_span span) {
    const hr_piece *pieces = hr_pieces_of(job);
    int last = job->ndim - 1;
    for (int x = span.begin, stop; x < span.end; x = stop) {
        const hr_piece *top = NULL;
        int element = 0;
        stop = span.end;
        for (int p = job->piece_count - 1; p >= 0 && !top; p--) {
            if (pieces[p].end[last] <= x ||
                (element = find_piece_row(job, &pieces[p], span.row)) < 0)
                continue;
            top = pieces[p].begin[last] <= x ? &pieces[p] : NULL;
            stop = hr_min(stop, top ? top->end[last] : pieces[p].begin[last]);
        }
        uint32_t first = span.row * job->extents[last] + (uint32_t)x;
        if (!top || top->is_fill)
            fill_canvas(job, span, first, stop - x);
        else
            show_piece(job, span, first, stop - x, top->data ? top->data : job->base.input[0],
                       (uint32_t)(element + (x - top->begin[last])));
    }
}

HR_INLINE hr_rows pasted_rows(const hr_paste_job *job) {
    return job->extends ? hr_rows_of(0, 1) : all_rows(job);
}

HR_SPAN_PASS(hr_paste_pass, hr_paste_job, pasted_rows, paste_span);

/* The index in the piece that stands for `place` on axis `d` of the canvas. */
HR_INLINE int continued_index(const hr_paste_job *job, int d, int place) {
    const hr_piece *piece = hr_pieces_of(job);
    return hr_border_index(place - piece->begin[d], piece->end[d] - piece->begin[d], job->border);
}

HR_INLINE void extend_span(const hr_paste_job *job, hr_row_span span) {
    const hr_piece *piece = hr_pieces_of(job);
    int last = job->ndim - 1, unit = piece->strides[last], element = 0;
    uint32_t row = span.row, first = span.row * job->extents[last];
    for (int d = last - 1; d >= 0; row /= job->extents[d--])
        element += continued_index(job, d, (int)(row % job->extents[d])) * piece->strides[d];
    int64_t origin = (int64_t)piece->begin[last] * unit;
    int begin = (int)hr_saturate(origin, span.begin, span.end);
    int end = (int)hr_saturate((int64_t)piece->end[last] * unit, begin, span.end);
    if (begin < end)
        show_piece(job, span, first + begin, end - begin, job->base.input[0],
                   (size_t)(element + (begin - origin)));
    HR_SPAN_FOR (i, span, span.begin, span.end - (end - begin)) {
        int x = (int)(i < begin ? i : i + (end - begin));
        hr_convert_any(job->base.output[0], first + x, job->to, job->base.input[0],
                       element + continued_index(job, last, x / unit) * unit + x % unit, job->from);
    }
}

HR_INLINE hr_rows extended_rows(const hr_paste_job *job) {
    return job->extends ? all_rows(job) : hr_rows_of(0, 1);
}

HR_SPAN_PASS(hr_extend_pass, hr_paste_job, extended_rows, extend_span);

#ifndef __CUDACC__
const hr_kernel hr_paste_kernel = {.job_size = sizeof(hr_paste_job),
                                   .passes = {&hr_paste_pass, &hr_extend_pass}};
#endif
