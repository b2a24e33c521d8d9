/* Weighted sums along one axis, each over a run of its bins: mel filters, or a cosine transform. */
#pragma once

#include "kernels/kernel.h"

/* A bank's table is these, and then the weights. A sum starts at 0 and takes its bins in order. */
typedef struct hr_bank_filter {
    uint32_t first_bin, bin_count, first_weight;
} hr_bank_filter;

HR_INLINE float *hr_bank_weights(const hr_bank_filter *filters, uint32_t filter_count) {
    return (float *)(filters + filter_count);
}

/* From [outer][bins][inner] floats to [outer][filters][inner]. The constants are the table. */
typedef struct hr_filter_bank_job {
    hr_job base;
    uint32_t outer, bins, inner, filters;
} hr_filter_bank_job;

#ifndef __CUDACC__
extern const hr_kernel hr_filter_bank_kernel;
#endif
