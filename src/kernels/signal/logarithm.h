/* Logarithms of floats, such as decibels, by a series that gives the same bits on every device. */
#pragma once

#include "kernels/convert.h"
#include "kernels/kernel.h"

/* factor * ln(max(x * scale + shift, least)), where `least` is above 0. */
typedef struct hr_logarithm_formula {
    float scale, shift, least, factor;
} hr_logarithm_formula;

/* For a value above 0. It has no branches, so that loops vectorise. */
HR_INLINE float hr_natural_logarithm(float value) {
    const uint32_t root_of_half = 0x3F3504F3; /* as a float's bits */
    const bool is_subnormal = value < 0x1p-126F;
    const uint32_t bits = hr_float_bits(is_subnormal ? value * 0x1p23F : value) - root_of_half;
    /* The value is 2^exponent times a fraction that is within a factor of root 2 of 1. */
    const float exponent = (float)((int32_t)bits >> 23) - (is_subnormal ? 23.0F : 0.0F);
    const float fraction = hr_float_from_bits((bits & 0x7FFFFF) + root_of_half);
    /* ln(fraction) is 2 atanh(ratio). */
    const float ratio = (fraction - 1) / (fraction + 1), square = ratio * ratio;
    const float series =
        2 + square * (2 / 3.0F + square * (2 / 5.0F + square * (2 / 7.0F + square * (2 / 9.0F))));
    const float result = exponent * 0.6931471806F + ratio * series;
    return value < INFINITY ? result : value;
}

/* NaN stays NaN. */
HR_INLINE float hr_take_logarithm(hr_logarithm_formula formula, float value) {
    value = value * formula.scale + formula.shift;
    return formula.factor * hr_natural_logarithm(value < formula.least ? formula.least : value);
}

typedef struct hr_logarithm_job {
    hr_job base;
    uint32_t count;
    hr_logarithm_formula formula;
    bool divides_by_peak; /* in place of `scale`, if any value is above 0 */
} hr_logarithm_job;

#ifndef __CUDACC__
extern const hr_kernel hr_logarithm_kernel;
#endif
