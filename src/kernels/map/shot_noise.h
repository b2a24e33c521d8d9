/* Replacing each element with a Poisson count of steps. */
#pragma once

#include "base/random.h"
#include "kernels/kernel.h"
#include "tensor/dtype.h"

typedef struct hr_shot_noise_job {
    hr_job base;
    hr_random random;
    uint32_t count;
    hr_dtype dtype;
    float step; /* with 0, elements are copied */
} hr_shot_noise_job;

#ifndef __CUDACC__
extern const hr_kernel hr_shot_noise_kernel;
#endif
