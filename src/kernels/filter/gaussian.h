/* Normally distributed numbers that are the same on every device. */
#pragma once

#include "base/random.h"
#include "kernels/convert.h"

/* The natural logarithm of a positive `x`, within 1e-12. The CPU's and the GPU's libraries differ
 * in the last bit, so neither is used. */
HR_INLINE double hr_logarithm(double x) {
    int exponent;
    double mantissa = frexp(x, &exponent) * 1.4142135623730951;
    double ratio = (mantissa - 1) / (mantissa + 1), series = 0;
    for (int n = 13; n > 0; n -= 2)
        series = series * ratio * ratio + 1.0 / n;
    return 2 * ratio * series + (exponent - 0.5) * 0.6931471805599453;
}

/* One normal number, by Marsaglia's polar method. It uses the random counters whose low half is
 * `index` and whose high half is not 0. */
HR_INLINE double hr_random_gaussian(hr_random random, uint32_t index) {
    for (uint64_t attempt = 1;; attempt++) {
        uint64_t bits = hr_random_bits(random, attempt << 32 | index);
        double x = (int32_t)(uint32_t)bits / 2147483648.0, y = (int32_t)(bits >> 32) / 2147483648.0;
        double square = x * x + y * y;
        if (square > 0 && square < 1)
            return x * sqrt(fmax(-2 * hr_logarithm(square), 0.0) / square);
    }
}

/* Two normal numbers from two random words, by Box and Muller's method. This is several times
 * faster, and good to about 1e-5, out to 5.7 standard deviations. */
HR_INLINE void hr_gaussian_pair(uint32_t first, uint32_t second, float *x, float *y) {
    uint32_t unit = hr_float_bits((float)(int)(first >> 8 | 1)); /* times 2^24 */
    float mantissa = hr_float_from_bits((unit & 0x7FFFFF) | 0x3F000000);
    float ratio = (mantissa - 1) / (mantissa + 1), r2 = ratio * ratio;
    float logarithm =
        ratio * (2 + r2 * (2.0F / 3 + r2 * (2.0F / 5 + r2 * (2.0F / 7 + r2 * (2.0F / 9))))) +
        (float)((int)(unit >> 23) - 150) * 0.69314718F;
    float radius = sqrtf(-2 * logarithm);
    /* The angle covers half of the circle, and a spare random bit chooses which half. */
    float angle = (float)(int32_t)second * (1.57079633F / 2147483648.0F), a2 = angle * angle;
    float sine =
        angle *
        (1 - a2 * (1.0F / 6 - a2 * (1.0F / 120 - a2 * (1.0F / 5040 - a2 * (1.0F / 362880)))));
    float cosine =
        1 - a2 * (0.5F - a2 * (1.0F / 24 -
                               a2 * (1.0F / 720 - a2 * (1.0F / 40320 - a2 * (1.0F / 3628800)))));
    *x = radius * sine;
    *y = radius * (first & 1 ? -cosine : cosine);
}
