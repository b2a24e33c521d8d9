/* Pillow's affine and perspective transforms of gray or interleaved RGB bytes, in its very
 * arithmetic. warp.h has the faster kernel that takes any image and is within 1 level of it. */
#pragma once

#include "kernels/image/image.h"

typedef struct hr_pillow_warp_job {
    hr_job base;
    hr_image_view input, output;
    double matrix[8]; /* Pillow's coefficients, from the output's coordinates to the input's */
    bool is_projective;
    hr_filter filter; /* nearest, triangle or cubic */
    uint8_t fill[3];
} hr_pillow_warp_job;

#ifndef __CUDACC__
extern const hr_kernel hr_pillow_warp_kernel;
#endif
