/* Normally distributed numbers that are the same on every device. */
#pragma once

#include "base/random.h"

/* Within 1e-12, for a positive `x`. The libraries' logarithms differ in their last place. */
HR_INLINE double hr_logarithm(double x) {
    int exponent;
    double mantissa = frexp(x, &exponent) * 1.4142135623730951;
    double ratio = (mantissa - 1) / (mantissa + 1), series = 0;
    for (int n = 13; n > 0; n -= 2)
        series = series * ratio * ratio + 1.0 / n;
    return 2 * ratio * series + (exponent - 0.5) * 0.6931471805599453;
}

/* By Marsaglia's polar method. It takes draws whose low half is `index` and whose high half is not
 * 0.
 */
HR_INLINE double hr_random_gaussian(hr_random random, uint32_t index) {
    for (uint64_t attempt = 1;; attempt++) {
        uint64_t bits = hr_random_bits(random, attempt << 32 | index);
        double x = (int32_t)(uint32_t)bits / 2147483648.0, y = (int32_t)(bits >> 32) / 2147483648.0;
        double square = x * x + y * y;
        if (square > 0 && square < 1)
            return x * sqrt(fmax(-2 * hr_logarithm(square), 0.0) / square);
    }
}
