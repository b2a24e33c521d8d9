#include "kernels/filter/filter.h"

#include "kernels/map/strips.h"

/* One of the job's sweeps. A separable filter takes two, with floats between them. */
typedef struct sweep {
    const void *input;
    void *output;
    hr_dtype from, to;
    const float *weights;
    int y_window, x_window, y_anchor, x_anchor;
} sweep;

/* Where the span's row lies. */
typedef struct swept_row {
    int y;
    uint32_t length; /* of an input row */
    uint32_t plane_at, output_at;
} swept_row;

/* Filters a place whose window reaches past the left or right edge. Here and below, callers pass a
 * constant for `from` when it is a common type, so that it gets its own loop. */
HR_INLINE float filter_at_side(const hr_filter_job *job, sweep s, hr_dtype from, swept_row r,
                               int place) {
    const int channels = job->channels, width = job->width;
    const hr_border border = job->border;
    int x = (int)hr_divide((uint32_t)place, job->by_channels), channel = place - x * channels;
    float sum = 0;
    for (int j = 0; j < s.y_window; j++) {
        int y = hr_border_index(r.y + j - s.y_anchor, job->height, border);
        uint32_t row = r.plane_at + (uint32_t)y * r.length + (uint32_t)channel;
        for (int k = 0; k < s.x_window; k++) {
            int source = hr_border_index(x + k - s.x_anchor, width, border);
            sum += s.weights[j * s.x_window + k] *
                   ((y | source) < 0
                        ? job->fill
                        : hr_load_value(s.input, row + (uint32_t)(source * channels), from));
        }
    }
    return sum;
}

HR_INLINE void add_taps(float *__restrict__ sums, const hr_filter_job *job, sweep s, hr_dtype from,
                        swept_row r, hr_row_span span, int first, int length) {
    const size_t size = (size_t)hr_dtype_size(from), step = (size_t)job->channels * size;
    const float *weights = s.weights;
    for (int j = 0; j < s.y_window; j++) {
        int y = hr_border_index(r.y + j - s.y_anchor, job->height, job->border);
        if (y < 0) {
            for (int k = 0; k < s.x_window; k++, weights++)
                HR_WHOLE_STRIP_FOR (item, i, span, length)
                    sums[item] += *weights * job->fill;
            continue;
        }
        const char *under = (const char *)s.input +
                            (r.plane_at + (uint32_t)y * r.length + (uint32_t)first) * size -
                            (size_t)s.x_anchor * step;
        HR_ROLLED
        for (int k = 0; k < s.x_window; k++, under += step) {
            float weight = *weights++;
            HR_WHOLE_STRIP_FOR (item, i, span, length)
                sums[item] += weight * hr_load_value(under, (size_t)i, from);
        }
    }
}

HR_INLINE void sweep_span_as(const hr_filter_job *job, sweep s, hr_dtype from, hr_row_span span) {
    uint32_t plane = job->planes > 1 ? span.row / (uint32_t)job->output_height : 0;
    uint32_t row_length = (uint32_t)(job->width * job->channels);
    swept_row r = {(int)span.row - (int)plane * job->output_height, row_length,
                   plane * (uint32_t)job->height * row_length,
                   span.row * (uint32_t)(job->output_width * job->channels)};
    bool keeps_row =
        job->keeps_edges && (r.y < s.y_anchor || r.y - s.y_anchor + s.y_window > job->height);
    int inside = keeps_row ? 0 : hr_max(job->width - s.x_window + 1, 0);
    int left = inside ? hr_clamp(s.x_anchor * job->channels, span.begin, span.end) : span.begin;
    int right = inside ? hr_clamp((s.x_anchor + inside) * job->channels, left, span.end) : left;
    HR_EACH_STRIP (first, length, span, left, right) {
        float sums[HR_STRIP_ITEMS];
        HR_WHOLE_STRIP_FOR (item, i, span, length)
            sums[item] = 0;
        add_taps(sums, job, s, from, r, span, first, length);
        hr_store_strip(sums, span, length, s.output, r.output_at + (uint32_t)first, s.to);
    }
    HR_SPAN_FOR (i, span, span.begin, span.end - (right - left)) {
        uint32_t place = (uint32_t)(i < left ? i : i + (right - left));
        hr_store_value(s.output, r.output_at + place, s.to,
                       job->keeps_edges ? hr_load_value(s.input, r.output_at + place, from)
                                        : filter_at_side(job, s, from, r, (int)place));
    }
}

HR_INLINE void sweep_span(const hr_filter_job *job, sweep s, hr_row_span span) {
    if (s.from == HR_UINT8)
        sweep_span_as(job, s, HR_UINT8, span);
    else if (s.from == HR_FLOAT32)
        sweep_span_as(job, s, HR_FLOAT32, span);
    else
        sweep_span_as(job, s, s.from, span);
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
    size_t between = (size_t)rows.count * rows.length * sizeof(float);
    size_t lines = hr_filter_lines_accept(job) ? hr_filter_lines_scratch_bytes(job) : 0;
    return lines > between ? lines : between;
}

static void filter_on_cpu(const void *job) {
    if (hr_filter_lines_accept(job))
        hr_pass_run_on_cpu(&hr_filter_lines_pass, job);
    else
        hr_kernel_run_passes(&hr_filter_kernel, job);
}

const hr_kernel hr_filter_kernel = {
    .job_size = sizeof(hr_filter_job),
    .passes = {&hr_filter_pass, &hr_filter_rows_pass},
    .scratch_bytes = filter_scratch_bytes,
    .run_on_cpu = filter_on_cpu,
};
#endif
