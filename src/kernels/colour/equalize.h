/* Flattening the histogram of each channel of a uint8 image. */
#pragma once

#include "kernels/image/image.h"

typedef struct hr_equalize_job {
    hr_job base;
    hr_image_view view;  /* of both images, which are dense */
    bool follows_pillow; /* and not OpenCV */
} hr_equalize_job;

#ifndef __CUDACC__
extern const hr_kernel hr_equalize_kernel;
#endif
