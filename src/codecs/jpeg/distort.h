/* What libjpeg makes of an RGB image by saving it as 4:2:0 and loading it again. */
#pragma once

#include "kernels/kernel.h"

enum { HR_QUANTIZER_BITS = 20 };

typedef struct __attribute__((aligned(8))) hr_quantizer {
    uint32_t step;
    uint32_t reciprocal; /* rounded up, which is exact for dividends below 4,096 */
} hr_quantizer;

typedef struct hr_distort_job {
    hr_job base;
    int height, width;
    hr_quantizer quantizers[2][64]; /* of luma and of chroma, row by row */
} hr_distort_job;

extern const hr_kernel hr_distort_kernel;
