/* Weighted sums of rows, in float. */
#pragma once

#include "kernels/map/strips.h"

/* Adds `weight` times the strip that starts at element `first`. */
HR_INLINE void hr_add_weighted_strip(float *__restrict__ sums, hr_row_span span, int length,
                                     const void *data, size_t first, hr_dtype dtype, float weight) {
    if (dtype == HR_FLOAT32) {
        HR_WHOLE_STRIP_FOR (item, i, span, length)
            sums[item] += weight * ((const float *)data + first)[i];
    } else if (dtype == HR_UINT8) {
        HR_WHOLE_STRIP_FOR (item, i, span, length)
            sums[item] += weight * hr_float_of_byte(((const uint8_t *)data + first)[i]);
    } else if (dtype == HR_INT16) {
        HR_WHOLE_STRIP_FOR (item, i, span, length)
            sums[item] += weight * (float)((const int16_t *)data + first)[i];
    } else {
        HR_STRIP_FOR (item, i, span, 0, length)
            sums[item] += weight * hr_load_any(data, first + i, dtype);
    }
}

HR_INLINE void hr_clear_strip(float *sums, hr_row_span span, int length) {
    HR_WHOLE_STRIP_FOR (item, i, span, length)
        sums[item] = 0;
}
