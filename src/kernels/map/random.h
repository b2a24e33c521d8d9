/* Tensors of random numbers. */
#pragma once

#include "base/random.h"
#include "kernels/kernel.h"
#include "tensor/dtype.h"

typedef enum hr_distribution {
    HR_COIN_FLIP,      /* 1 with probability `high`, else 0 */
    HR_UNIFORM_RANGE,  /* in [low, high) */
    HR_UNIFORM_CHOICE, /* one of the `choice_count` doubles in the job's constants */
    HR_NORMAL,         /* `low` is the mean, and `high` the standard deviation */
    HR_BETA,           /* `low` is alpha, and `high` beta */
} hr_distribution;

typedef struct hr_random_job {
    hr_job base;
    hr_random random;
    uint32_t count;
    hr_dtype dtype;
    hr_distribution distribution;
    int choice_count;
    double low, high;
} hr_random_job;

extern const hr_kernel hr_random_kernel;
