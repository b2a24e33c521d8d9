/* One number for each group of elements. */
#pragma once

#include "kernels/reduce/groups.h"

typedef enum hr_reduction {
    HR_REDUCE_MIN,
    HR_REDUCE_MAX,
    HR_REDUCE_SUM, /* an integer wraps */
    HR_REDUCE_MEAN,
    HR_REDUCE_MEAN_SQUARE, /* about the second input, if there is one */
    HR_REDUCE_RMS,
} hr_reduction;

typedef struct hr_reduce_job {
    hr_groups_job groups;
    hr_reduction reduction;
    hr_dtype to, centre_type;
    uint32_t centres; /* how many the second input holds: none, one, or one for each group */
    int ddof;
} hr_reduce_job;

extern const hr_kernel hr_reduce_kernel;
