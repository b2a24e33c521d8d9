/* Filters that pick one of the values under a window. */
#pragma once

#include "kernels/border.h"
#include "kernels/kernel.h"
#include "tensor/dtype.h"

typedef enum hr_rank { HR_RANK_LEAST, HR_RANK_GREATEST, HR_RANK_MEDIAN } hr_rank;

/* The data is [planes][height][width][channels], of uint8, uint16, int16 or float32. A constant
 * border is never picked, and is not for the median. */
typedef struct hr_rank_job {
    hr_job base;
    hr_dtype dtype;
    hr_rank rank;
    hr_border border;
    int planes, height, width, channels;
    int y_window, x_window, y_anchor, x_anchor;
} hr_rank_job;

#ifndef __CUDACC__
extern const hr_kernel hr_rank_kernel;
#endif
