/* Pillow's filters of 3 x 3 and 5 x 5 weights, on interleaved bytes. Pixels whose window reaches
 * outside the image are copied. */
#pragma once

#include "kernels/kernel.h"

typedef struct hr_pillow_filter_job {
    hr_job base; /* its constants are the weights, as float, from the window's bottom row up */
    int height, width, channels;
    int side;
    float offset;
} hr_pillow_filter_job;

#ifndef __CUDACC__
extern const hr_kernel hr_pillow_filter_kernel;
#endif
