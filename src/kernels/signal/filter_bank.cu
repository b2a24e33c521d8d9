#include "kernels/signal/filter_bank.h"

#include "kernels/elementwise.h"
#include "kernels/weighted_sum.h"

/* Shorter rows than this are summed an element at a time. */
enum { LEAST_BANK_ROW = 8 };

typedef struct bank_sum {
    const float *values, *weights;
    uint32_t count;
} bank_sum;

/* The terms of the first element of an output row. */
HR_INLINE bank_sum find_bank_sum(const hr_filter_bank_job *job, uint32_t row) {
    const hr_bank_filter *filters = (const hr_bank_filter *)job->base.constants;
    const hr_bank_filter filter = filters[row % job->filters];
    const size_t first_row = (size_t)(row / job->filters) * job->bins + filter.first_bin;
    bank_sum sum = {(const float *)job->base.input[0] + first_row * job->inner,
                    hr_bank_weights(filters, job->filters) + filter.first_weight, filter.bin_count};
    return sum;
}

HR_INLINE hr_rows bank_rows(const hr_filter_bank_job *job) {
    return hr_rows_of(job->inner < LEAST_BANK_ROW ? 0 : job->outer * job->filters, job->inner);
}

HR_INLINE void sum_bank_span(const hr_filter_bank_job *job, hr_row_span span) {
    const bank_sum sum = find_bank_sum(job, span.row);
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        float sums[HR_STRIP_ITEMS];
        hr_clear_strip(sums, span, length);
        for (size_t k = 0; k < sum.count; k++)
            hr_add_weighted_strip(sums, span, length, sum.values, k * job->inner + first,
                                  HR_FLOAT32, sum.weights[k]);
        hr_store_strip(sums, span, length, job->base.output[0],
                       (size_t)span.row * job->inner + first, HR_FLOAT32);
    }
}

HR_SPAN_PASS(hr_filter_bank_pass, hr_filter_bank_job, bank_rows, sum_bank_span);

HR_INLINE uint32_t count_bank_elements(const hr_filter_bank_job *job) {
    return job->inner < LEAST_BANK_ROW ? job->outer * job->filters * job->inner : 0;
}

HR_INLINE void sum_bank_element(const hr_filter_bank_job *job, uint32_t index) {
    const bank_sum sum = find_bank_sum(job, index / job->inner);
    const float *values = sum.values + index % job->inner;
    float total = 0;
    for (size_t k = 0; k < sum.count; k++)
        total += sum.weights[k] * values[k * job->inner];
    ((float *)job->base.output[0])[index] = total;
}

HR_EACH_PASS(hr_filter_bank_elements_pass, hr_filter_bank_job, count_bank_elements,
             sum_bank_element);

#ifndef __CUDACC__
const hr_kernel hr_filter_bank_kernel = {
    .job_size = sizeof(hr_filter_bank_job),
    .passes = {&hr_filter_bank_pass, &hr_filter_bank_elements_pass},
};
#endif
