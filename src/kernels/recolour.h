/* Kernels that change each pixel's colour. */
#pragma once

#include "kernels/colour.h"
#include "kernels/kernel.h"
#include "tensor/dtype.h"

/* output = matrix * pixel + offset. With one channel, every element is a pixel. */
typedef struct hr_twist_job {
    hr_job base;
    uint32_t count; /* of pixels */
    int channels;   /* 1 or 3 */
    hr_dtype from, to;
    float matrix[3][3], offset;
} hr_twist_job;

/* Between colour spaces of uint8 pixels. */
typedef struct hr_colour_space_job {
    hr_job base;
    uint32_t count; /* of pixels */
    hr_colour from, to;
} hr_colour_space_job;

extern const hr_kernel hr_twist_kernel, hr_colour_space_kernel;
