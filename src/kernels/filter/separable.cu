/* The scratch memory has a row for each term, plane and y, twice: filtered along z, and then along
 * y too, with margins. Rows are numbered in that order. */
#include "kernels/filter/separable.h"

#include "kernels/border.h"
#include "kernels/weighted_sum.h"

HR_INLINE uint32_t row_length(const hr_separable_job *job) {
    return (uint32_t)(job->width * job->channels);
}

HR_INLINE hr_rows output_rows(const hr_separable_job *job) {
    return hr_rows_of((uint32_t)(job->planes * job->height), row_length(job));
}

HR_INLINE hr_rows term_rows(const hr_separable_job *job) {
    return hr_rows_of((uint32_t)job->terms * output_rows(job).count, row_length(job));
}

/* An image needs no pass along z, and no room for it. */
HR_INLINE hr_rows deep_rows(const hr_separable_job *job) {
    return job->windows[0][0].size ? term_rows(job) : hr_rows_of(0, 0);
}

/* Gives where the left margin starts. */
HR_INLINE float *padded_row(const hr_separable_job *job, uint32_t row) {
    return (float *)job->base.scratch + (size_t)deep_rows(job).count * row_length(job) +
           row * (row_length(job) + (size_t)(2 * job->margin * job->channels));
}

/* Filters across lines that lie `step` elements apart, for line `centre` of `extent`. */
HR_INLINE void filter_across_lines(const hr_separable_job *job, hr_row_span span, hr_window window,
                                   const void *data, hr_dtype dtype, size_t start, size_t step,
                                   int centre, int extent, float *row) {
    const float *weights = (const float *)job->base.constants + window.first;
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        float sums[HR_STRIP_ITEMS];
        hr_clear_strip(sums, span, length);
        for (int k = 0; k < window.size; k++) {
            int line = hr_border_index(centre + k - window.size / 2, extent, HR_BORDER_MIRROR);
            hr_add_weighted_strip(sums, span, length, data, start + line * step + first, dtype,
                                  weights[k]);
        }
        hr_store_strip(sums, span, length, row, (size_t)first, HR_FLOAT32);
    }
}

HR_INLINE void filter_along_z(const hr_separable_job *job, hr_row_span span) {
    const size_t length = row_length(job), height = (size_t)job->height;
    uint32_t term = span.row / output_rows(job).count, row = span.row % output_rows(job).count;
    filter_across_lines(job, span, job->windows[term][0], job->base.input[0], job->from,
                        (row / height * job->depth * height + row % height) * length,
                        height * length, job->slice, job->depth,
                        (float *)job->base.scratch + span.row * length);
}

HR_SPAN_PASS(hr_separable_z_pass, hr_separable_job, deep_rows, filter_along_z);

HR_INLINE void filter_along_y(const hr_separable_job *job, hr_row_span span) {
    const bool is_deep = deep_rows(job).count;
    uint32_t term = span.row / output_rows(job).count, y = span.row % (uint32_t)job->height;
    size_t top = (is_deep ? span.row : span.row % output_rows(job).count) - y;
    filter_across_lines(
        job, span, job->windows[term][1], is_deep ? job->base.scratch : job->base.input[0],
        is_deep ? HR_FLOAT32 : job->from, top * row_length(job), row_length(job), (int)y,
        job->height, padded_row(job, span.row) + (ptrdiff_t)job->margin * job->channels);
}

HR_SPAN_PASS(hr_separable_y_pass, hr_separable_job, term_rows, filter_along_y);

HR_INLINE hr_rows margin_rows(const hr_separable_job *job) {
    return hr_rows_of(job->width ? term_rows(job).count : 0, (uint32_t)(2 * job->margin));
}

HR_INLINE void mirror_margins(const hr_separable_job *job, hr_row_span span) {
    const ptrdiff_t channels = job->channels;
    float *row = padded_row(job, span.row) + job->margin * channels;
    HR_SPAN_FOR (i, span, span.begin, span.end) {
        int x = (int)i - job->margin + (i < job->margin ? 0 : job->width);
        int inside = hr_border_index(x, job->width, HR_BORDER_MIRROR);
        for (int c = 0; c < channels; c++)
            row[x * channels + c] = row[inside * channels + c];
    }
}

HR_SPAN_PASS(hr_separable_margins_pass, hr_separable_job, margin_rows, mirror_margins);

HR_INLINE void filter_along_x(const hr_separable_job *job, hr_row_span span) {
    const size_t height = (size_t)job->height;
    const size_t at =
        (span.row / height * job->depth * height + span.row % height) * row_length(job);
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        float sums[HR_STRIP_ITEMS];
        hr_clear_strip(sums, span, length);
        for (int term = 0; term < job->terms; term++) {
            const hr_window window = job->windows[term][2];
            const float *row = padded_row(job, term * output_rows(job).count + span.row);
            for (int k = 0; k < window.size; k++)
                hr_add_weighted_strip(
                    sums, span, length, row,
                    (size_t)(job->margin - window.size / 2 + k) * job->channels + first, HR_FLOAT32,
                    ((const float *)job->base.constants)[window.first + k]);
        }
        hr_store_strip(sums, span, length, job->base.output[0], at + first, job->to);
    }
}

HR_SPAN_PASS(hr_separable_x_pass, hr_separable_job, output_rows, filter_along_x);

#ifndef __CUDACC__
static size_t separable_scratch_bytes(const void *opaque) {
    const hr_separable_job *job = opaque;
    size_t margins = (size_t)2 * job->margin * job->channels;
    return ((size_t)deep_rows(job).count * row_length(job) +
            term_rows(job).count * (row_length(job) + margins)) *
           sizeof(float);
}

const hr_kernel hr_separable_kernel = {
    .job_size = sizeof(hr_separable_job),
    .passes = {&hr_separable_z_pass, &hr_separable_y_pass, &hr_separable_margins_pass,
               &hr_separable_x_pass},
    .scratch_bytes = separable_scratch_bytes,
};
#endif
