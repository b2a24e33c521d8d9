/* Flattening or stretching the histogram of each channel of a uint8 image. */
#pragma once

#include "kernels/image/image.h"

typedef enum hr_equalizing {
    HR_FLATTEN_AS_OPENCV,
    HR_FLATTEN_AS_PILLOW,
    HR_STRETCH_AS_PILLOW, /* its `autocontrast` */
} hr_equalizing;

typedef struct hr_equalize_job {
    hr_job base;
    hr_image_view view; /* of both images, which are dense */
    hr_equalizing method;
    uint32_t ignored[2]; /* how many of the darkest and the brightest pixels; fewer than all */
} hr_equalize_job;

#ifndef __CUDACC__
extern const hr_kernel hr_equalize_kernel;
#endif
