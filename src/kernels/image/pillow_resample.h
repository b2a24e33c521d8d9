/* Pillow's arithmetic of resampling. Rows are filtered first, and rounded to bytes. Weights are
 * found in double precision, and have 22 fraction bits. The whole kept range of an axis is
 * resampled.
 */
#pragma once

#include "kernels/image/resample.h"

enum { HR_PILLOW_BITS = 22, HR_PILLOW_HALF = 1 << (HR_PILLOW_BITS - 1) };

HR_INLINE int hr_pillow_round(int sum) {
    return hr_clamp_to_byte((sum + HR_PILLOW_HALF) >> HR_PILLOW_BITS);
}

/* sin(pi x) / (pi x), within 1e-15, for x in [0, 3]. */
HR_INLINE double hr_precise_sinc(double x) {
    int turns = (int)(x + 0.5);
    double angle = (x - turns) * 3.141592653589793, series = 1;
    for (int n = 20; n > 0; n -= 2)
        series = 1 - series * angle * angle / (n * (n + 1));
    return turns ? (turns & 1 ? -series : series) * (x - turns) / x : series;
}

/* The weight of input index `from` for the resampled index `to`. */
HR_INLINE double hr_pillow_weight(const hr_image_axis *axis, int from, int to) {
    double scale = (double)(axis->kept_end - axis->kept_begin) / axis->size;
    double x =
        fabs((from - axis->kept_begin - (to + 0.5) * scale + 0.5) * (1 / (scale > 1 ? scale : 1)));
    if (from < axis->kept_begin || from >= axis->kept_end)
        return 0;
    if (axis->filter == HR_FILTER_TRIANGLE)
        return x < 1 ? 1 - x : 0;
    if (axis->filter == HR_FILTER_LANCZOS3)
        return x < 3 ? hr_precise_sinc(x) * hr_precise_sinc(x / 3) : 0;
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

/* Fills in the int32 taps of one output index. */
HR_INLINE void hr_compute_pillow_taps(const hr_image_axis *axis, int extent, int index,
                                      hr_taps taps) {
    float distance;
    int first = hr_first_tap(axis, extent, hr_filter_start(axis, index, &distance));
    int to = axis->start + axis->step * index;
    int32_t *weights = (int32_t *)taps.weights + (size_t)index * (size_t)taps.stride;
    double total = 0;
    taps.first[index] = first;
    for (int k = 0; k < axis->taps; k++)
        total += hr_pillow_weight(axis, first + k, to);
    for (int k = 0; k < axis->taps; k++) {
        double share = hr_pillow_weight(axis, first + k, to) / total;
        weights[k] = (int32_t)(share * (1 << HR_PILLOW_BITS) + (share < 0 ? -0.5 : 0.5));
    }
}

HR_INLINE const int32_t *hr_pillow_weights(hr_taps taps, int index) {
    return (const int32_t *)taps.weights + (size_t)index * (size_t)taps.stride;
}

/* Filters `count` bytes that are `stride` apart into one. */
HR_INLINE int hr_pillow_filter(const uint8_t *bytes, ptrdiff_t stride, const int32_t *weights,
                               int count) {
    int sum = 0;
    for (int k = 0; k < count; k++)
        sum += weights[k] * bytes[k * stride];
    return hr_pillow_round(sum);
}
