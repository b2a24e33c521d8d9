/* What libjpeg makes of an RGB image by saving it as 4:2:0 and loading it again. */
#pragma once

#include "kernels/kernel.h"

typedef struct hr_distort_job {
    hr_job base;
    int height, width;
    uint8_t quantizers[2][64]; /* of luma and of chroma, row by row */
} hr_distort_job;

extern const hr_kernel hr_distort_kernel;
