#include "kernels/filter.h"

#include "kernels/spans.h"

/* One of the job's sweeps. A separable filter takes two, with floats between them. */
typedef struct sweep {
    const void *input;
    void *output;
    hr_dtype from, to;
    const float *weights;
    int y_window, x_window, y_anchor, x_anchor;
} sweep;

/* Element `place` of the row that starts at `row`, where `place` is outside the row. */
HR_CALLED float load_past_edge(const hr_filter_job *job, const void *input, hr_dtype from,
                               size_t row, int place) {
    int channels = job->channels;
    int x = place < 0 ? -1 - (int)hr_divide((uint32_t)(-1 - place), job->by_channels)
                      : (int)hr_divide((uint32_t)place, job->by_channels);
    int inside = hr_index_outside(x, job->width, job->border);
    return inside < 0
               ? job->fill
               : hr_load_value(input, row + (size_t)(inside * channels + (place - x * channels)),
                               from);
}

/* The strip's first place takes element `start` of the row. `from` is a constant, or rare. */
HR_INLINE void add_tap(float *__restrict__ sums, const hr_filter_job *job, hr_row_span span,
                       int length, const void *input, hr_dtype from, size_t row, int start,
                       float weight) {
    int begin = hr_clamp(-start, 0, length),
        end = hr_clamp(job->width * job->channels - start, begin, length);
    HR_STRIP_FOR (item, i, span, begin, end)
        sums[item] += weight * hr_load_value(input, row + (size_t)(start + i), from);
    if (begin == 0 && end == length)
        return;
    for (int side = 0; side < 2; side++)
        HR_STRIP_FOR (item, i, span, side ? end : 0, side ? length : begin)
            sums[item] += weight * load_past_edge(job, input, from, row, start + (int)i);
}

HR_INLINE void add_taps(float *__restrict__ sums, const hr_filter_job *job, sweep s, hr_dtype from,
                        hr_row_span span, int first, int length) {
    uint32_t plane = job->planes > 1 ? span.row / (uint32_t)job->output_height : 0;
    int y = (int)span.row - (int)plane * job->output_height;
    for (int j = 0; j < s.y_window; j++) {
        int source = hr_border_index(y + j - s.y_anchor, job->height, job->border);
        size_t row = ((size_t)plane * job->height + source) * job->width * job->channels;
        for (int k = 0; k < s.x_window; k++) {
            float weight = s.weights[j * s.x_window + k];
            if (source >= 0) {
                add_tap(sums, job, span, length, s.input, from, row,
                        first + (k - s.x_anchor) * job->channels, weight);
            } else {
                HR_STRIP_FOR (item, i, span, 0, length)
                    sums[item] += weight * job->fill;
            }
        }
    }
}

HR_INLINE void restore_edges(float *sums, const hr_filter_job *job, hr_row_span span, int first,
                             int length) {
    int y = (int)(span.row % (uint32_t)job->height) - job->y_anchor;
    int left = job->x_anchor * job->channels,
        right = left + (job->width - job->x_window + 1) * job->channels;
    bool is_edge_row = y < 0 || y + job->y_window > job->height;
    size_t row = (size_t)span.row * job->width * job->channels;
    HR_STRIP_FOR (item, i, span, 0, length)
        if (is_edge_row || first + i < left || first + i >= right)
            sums[item] = hr_load_any(job->base.input[0], row + first + i, job->from);
}

HR_INLINE void sweep_span(const hr_filter_job *job, sweep s, hr_row_span span) {
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        float sums[HR_STRIP_ITEMS];
        HR_STRIP_FOR (item, i, span, 0, length)
            sums[item] = 0;
        if (s.from == HR_UINT8)
            add_taps(sums, job, s, HR_UINT8, span, first, length);
        else if (s.from == HR_FLOAT32)
            add_taps(sums, job, s, HR_FLOAT32, span, first, length);
        else
            add_taps(sums, job, s, s.from, span, first, length);
        if (job->keeps_edges)
            restore_edges(sums, job, span, first, length);
        hr_store_strip(sums, span, length, s.output,
                       (size_t)span.row * job->output_width * job->channels + first, s.to);
    }
}

HR_INLINE hr_rows filtered_rows(const hr_filter_job *job) {
    return hr_rows_of((uint32_t)(job->planes * job->output_height),
                      (uint32_t)(job->output_width * job->channels));
}

HR_INLINE void sweep_first(const hr_filter_job *job, hr_row_span span) {
    bool halves = job->is_separable;
    sweep s = {job->base.input[0],
               halves ? job->base.scratch : job->base.output[0],
               job->from,
               halves ? HR_FLOAT32 : job->to,
               (const float *)job->base.constants,
               job->y_window,
               halves ? 1 : job->x_window,
               job->y_anchor,
               halves ? 0 : job->x_anchor};
    sweep_span(job, s, span);
}

HR_SPAN_PASS(hr_filter_pass, hr_filter_job, filtered_rows, sweep_first);

HR_INLINE hr_rows rows_to_sweep_again(const hr_filter_job *job) {
    return job->is_separable ? filtered_rows(job) : hr_rows_of(0, 0);
}

HR_INLINE void sweep_again(const hr_filter_job *job, hr_row_span span) {
    sweep s = {job->base.scratch,
               job->base.output[0],
               HR_FLOAT32,
               job->to,
               (const float *)job->base.constants + job->y_window,
               1,
               job->x_window,
               0,
               job->x_anchor};
    sweep_span(job, s, span);
}

HR_SPAN_PASS(hr_filter_rows_pass, hr_filter_job, rows_to_sweep_again, sweep_again);

#ifndef __CUDACC__
static size_t filter_scratch_bytes(const void *job) {
    hr_rows rows = rows_to_sweep_again(job);
    return (size_t)rows.count * rows.length * sizeof(float);
}

const hr_kernel hr_filter_kernel = {
    .job_size = sizeof(hr_filter_job),
    .passes = {&hr_filter_pass, &hr_filter_rows_pass},
    .scratch_bytes = filter_scratch_bytes,
};
#endif
