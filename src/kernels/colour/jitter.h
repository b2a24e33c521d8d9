/* torchvision's colour adjustments, one after another, each with its own rounding. */
#pragma once

#include "kernels/image/image.h"

typedef enum hr_adjustment {
    HR_BRIGHTNESS,
    HR_CONTRAST,
    HR_SATURATION,
    HR_HUE,
    HR_TO_GRAY,
} hr_adjustment;

/* The images are dense and have 1 or 3 channels, of uint8 or of float32 from 0 to 1. */
typedef struct hr_jitter_job {
    hr_job base;
    hr_image_view input, output;
    uint32_t count;      /* of pixels */
    bool follows_pillow; /* and not the formulas for tensors; only for uint8 */
    int step_count;
    /* The index of the contrast step, or -1. That step needs the mean gray level after the steps
     * before it. */
    int contrast_step;
    struct {
        hr_adjustment kind;
        /* A factor, or for hue a fraction of a full turn (in 255ths for Pillow's hue). */
        float amount;
    } steps[4];
} hr_jitter_job;

#ifndef __CUDACC__
extern const hr_kernel hr_jitter_kernel;
#endif
