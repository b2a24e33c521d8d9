/* A block takes one row. */
#include "kernels/signal/standardize.h"

enum { ROW_SUMS = 32 };

typedef struct row_sums {
    double parts[ROW_SUMS];
} row_sums;

/* The sum of the distances from `centre`, or of their squares. Each thread has one part to itself
 * until the barrier, and then all add up the parts in order. */
HR_INLINE double sum_row(const float *row, uint32_t length, double centre, bool squares,
                         row_sums *sums) {
    HR_PARALLEL_FOR (i, ROW_SUMS)
        sums->parts[i] = 0;
    for (uint32_t first = 0; first < length; first += ROW_SUMS) {
        const float *values = row + first;
        HR_PARALLEL_FOR (i, hr_min((int)(length - first), ROW_SUMS)) {
            const double distance = values[i] - centre;
            sums->parts[i] += squares ? distance * distance : distance;
        }
    }
    hr_barrier();
    double total = 0;
    for (int i = 0; i < ROW_SUMS; i++)
        total += sums->parts[i];
    hr_barrier();
    return total;
}

HR_INLINE void standardize_row(const hr_standardize_job *job, uint32_t row, row_sums *sums) {
    const uint32_t length = job->length;
    const float *from = (const float *)job->base.input[0] + (size_t)row * length;
    float *__restrict__ to = (float *)job->base.output[0] + (size_t)row * length;
    const double mean = sum_row(from, length, 0, false, sums) / length;
    const double variance = sum_row(from, length, mean, true, sums) / hr_max((int)length - 1, 1);
    const float centre = (float)mean, scale = (float)(1 / (sqrt(variance) + job->guard));
    HR_PARALLEL_FOR (i, length)
        to[i] = (from[i] - centre) * scale;
}

HR_INLINE uint32_t count_standardized_rows(const hr_standardize_job *job) {
    return job->length ? job->rows : 0;
}

HR_WIDE_PASS(hr_standardize_pass, hr_standardize_job, row_sums, 128, 64, count_standardized_rows,
             standardize_row);

#ifndef __CUDACC__
const hr_kernel hr_standardize_kernel = {
    .job_size = sizeof(hr_standardize_job),
    .passes = {&hr_standardize_pass},
};
#endif
