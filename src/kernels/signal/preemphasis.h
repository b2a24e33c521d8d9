/* Takes a share of the sample before from each sample of a signal. */
#pragma once

#include "kernels/kernel.h"
#include "tensor/dtype.h"

typedef struct hr_preemphasis_job {
    hr_job base;
    uint32_t count;
    hr_dtype from, to;
    float coefficient;
    int before_first; /* the sample that stands before the first, or -1 for a 0 */
} hr_preemphasis_job;

#ifndef __CUDACC__
extern const hr_kernel hr_preemphasis_kernel;
#endif
