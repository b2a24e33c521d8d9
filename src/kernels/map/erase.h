/* Copying an image with a rectangle painted over. */
#pragma once

#include "base/random.h"
#include "kernels/image/image.h"

/* The image is dense. */
typedef struct hr_erase_job {
    hr_job base;
    hr_image_view view;
    uint32_t count; /* of pixels */
    hr_rect erased;
    bool has_noise; /* standard normal, in place of `fill` */
    hr_random random;
    float fill[HR_IMAGE_CHANNEL_VALUES];
} hr_erase_job;

#ifndef __CUDACC__
extern const hr_kernel hr_erase_kernel;
#endif
