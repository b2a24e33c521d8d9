/* (x - mean) / (deviation + guard) over each row of floats. Unlike the kernel of `normalize`, it
 * adds its guard to the deviation and not to the variance, as speech models do. */
#pragma once

#include "kernels/kernel.h"

/* The deviation is the unbiased one, and 0 for a row of one value. */
typedef struct hr_standardize_job {
    hr_job base;
    uint32_t rows, length;
    float guard;
} hr_standardize_job;

#ifndef __CUDACC__
extern const hr_kernel hr_standardize_kernel;
#endif
