/* Sampling an image at points that no matrix describes. */
#pragma once

#include "base/random.h"
#include "kernels/warp/warp.h"

typedef enum hr_displacement {
    HR_DISPLACE_NOTHING,
    HR_DISPLACE_SPHERE,
    HR_DISPLACE_WAVES, /* the constants are floats: each row's shift of x, then each column's of y
                        */
    HR_DISPLACE_JITTER,
    HR_DISPLACE_MAPS, /* the second and third inputs are floats: each output pixel's x and y */
} hr_displacement;

typedef struct hr_displace_job {
    hr_warp_job warp; /* whose matrix is not read */
    hr_displacement displacement;
    float shift;   /* is added to a point, so that the first pixel is centred on (0.5, 0.5) */
    int jitter;    /* how many whole offsets there are to choose from on each axis */
    int wave_rows; /* that the constants have a shift for */
    hr_random random;
} hr_displace_job;

#ifndef __CUDACC__
extern const hr_kernel hr_displace_kernel;
#endif
