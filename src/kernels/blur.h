/* A separable filter with mirrored edges: down the columns, then along the rows, in float. */
#pragma once

#include "kernels/kernel.h"
#include "tensor/dtype.h"

/* The data is [planes][height][width][channels]. The job's constants are the y weights, then the x
 * weights, as float. */
typedef struct hr_blur_job {
    hr_job base;
    uint32_t count;
    hr_dtype from, to;
    int height, width, channels;
    int y_window, x_window; /* odd */
} hr_blur_job;

extern const hr_kernel hr_blur_kernel;
