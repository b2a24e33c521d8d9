/* One slice of a volume that is sampled where a matrix says. */
#pragma once

#include "kernels/warp/warp.h"

/* The matrix leads from the slice's (x, y, 1) to the input's (x, y, z). The filter is the nearest
 * or the triangle. */
typedef struct hr_volume_warp_job {
    hr_warp_job warp;
    int depth, slice_stride; /* of the input */
} hr_volume_warp_job;

#ifndef __CUDACC__
extern const hr_kernel hr_volume_warp_kernel;
#endif
