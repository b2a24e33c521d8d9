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

/* Whose arithmetic a job follows. All but the first take only uint8, and give that library's very
 * bytes. */
typedef enum hr_formulas {
    HR_TENSOR_FORMULAS, /* within 1 level of torchvision's for tensors, in each step */
    HR_PILLOW_FORMULAS,
    HR_TORCHVISION_1_FORMULAS,
    HR_TORCHVISION_2_FORMULAS,
} hr_formulas;

typedef struct hr_jitter_step {
    hr_adjustment kind;
    /* A factor, or for hue a fraction of a full turn (in 255ths for Pillow's hue). */
    float amount;
    float rest; /* 1 minus the factor, which may have been worked out in double precision */
} hr_jitter_step;

enum { HR_MAX_JITTER_STEPS = 6 };

/* The images are dense and have 1 or 3 channels, of uint8 or of float32 from 0 to 1. */
typedef struct hr_jitter_job {
    hr_job base;
    hr_image_view input, output;
    uint32_t count; /* of pixels */
    hr_formulas formulas;
    int step_count;
    /* The index of the contrast step, or -1. That step needs the mean gray level after the steps
     * before it. */
    int contrast_step;
    hr_jitter_step steps[HR_MAX_JITTER_STEPS];
} hr_jitter_job;

#ifndef __CUDACC__
extern const hr_kernel hr_jitter_kernel;
#endif
