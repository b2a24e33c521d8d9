/* Pillow's two ways to combine two images of bytes. */
#pragma once

#include "kernels/kernel.h"

typedef struct hr_blend_job {
    hr_job base;
    uint32_t count; /* of bytes */
    /* The first image is made sharper by its difference from the second, which is blurred. */
    bool is_unsharp_mask;
    int percent, threshold; /* of an unsharp mask */
    float share;            /* of the second image in a blend, which may be outside [0, 1] */
} hr_blend_job;

#ifndef __CUDACC__
extern const hr_kernel hr_blend_kernel;
#endif
