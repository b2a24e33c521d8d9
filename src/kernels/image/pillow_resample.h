/* Pillow's arithmetic of resampling, which PyTorch also uses for bytes. Rows are filtered first,
 * and rounded to bytes. Weights are found in double precision, and have 22 fraction bits. */
#pragma once

#include "kernels/image/resample.h"

enum { HR_PILLOW_BITS = 22, HR_PILLOW_HALF = 1 << (HR_PILLOW_BITS - 1) };

HR_INLINE int hr_pillow_round(int sum) {
    return hr_clamp_to_byte((sum + HR_PILLOW_HALF) >> HR_PILLOW_BITS);
}

/* sin(pi x) / (pi x), within 1e-15, for x in [0, 3]. */
HR_INLINE double hr_precise_sinc(double x) {
    int turns = (int)(x + 0.5);
    double angle = (x - turns) * 3.141592653589793, square = angle * angle, series = 1;
    HR_UNROLL_WHOLLY
    for (int n = 20; n > 0; n -= 2)
        series = 1 - series * (square * (1.0 / (n * (n + 1))));
    return turns ? (turns & 1 ? -series : series) * (x - turns) / x : series;
}

HR_INLINE double hr_pillow_support(hr_filter filter) {
    return filter == HR_FILTER_BOX        ? 0.5
           : filter == HR_FILTER_CUBIC    ? 2
           : filter == HR_FILTER_LANCZOS3 ? 3
                                          : 1;
}

HR_CALLED double hr_pillow_windowed_sinc(hr_filter filter, double x) {
    if (x >= hr_pillow_support(filter))
        return 0;
    if (filter == HR_FILTER_LANCZOS3)
        return hr_precise_sinc(x) * hr_precise_sinc(x / 3);
    double sine = hr_precise_sinc(x / 2) * (x / 2 * 3.141592653589793);
    return x == 0 ? 1 : hr_precise_sinc(x) * (0.54F + 0.46F * (1 - 2 * sine * sine));
}

HR_INLINE double hr_pillow_filter_value(hr_filter filter, double offset) {
    double x = fabs(offset);
    if (filter == HR_FILTER_CUBIC)
        return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
    if (filter == HR_FILTER_TRIANGLE)
        return x < 1 ? 1 - x : 0;
    if (filter == HR_FILTER_BOX)
        return offset > -0.5 && offset <= 0.5;
    return hr_pillow_windowed_sinc(filter, x);
}

/* The filter of one output index. Its places count from the start of the axis's kept range. */
typedef struct hr_pillow_window {
    int begin, end;
    double centre, per_pixel;
} hr_pillow_window;

HR_INLINE hr_pillow_window hr_pillow_window_at(const hr_image_axis *axis, int index) {
    double widening = axis->exact_scale > 1 ? axis->exact_scale : 1;
    double support = hr_pillow_support(axis->filter) * widening;
    double centre = axis->origin + (axis->start + axis->step * index + 0.5) * axis->exact_scale;
    hr_pillow_window window = {hr_max((int)(centre - support + 0.5), 0), 0, centre, 1 / widening};
    window.end = hr_min(hr_min((int)(centre + support + 0.5), axis->kept_end - axis->kept_begin),
                        window.begin + axis->taps);
    return window;
}

HR_INLINE double hr_pillow_weight(hr_filter filter, hr_pillow_window window, int place) {
    return hr_pillow_filter_value(filter, (place - window.centre + 0.5) * window.per_pixel);
}

HR_INLINE double hr_pillow_total(hr_filter filter, hr_pillow_window window) {
    double total = 0;
    for (int place = window.begin; place < window.end; place++)
        total += hr_pillow_weight(filter, window, place);
    return total != 0 ? total : 1;
}

/* Fills in the int32 taps of one output index. */
HR_INLINE void hr_compute_pillow_taps(const hr_image_axis *axis, int extent, int index,
                                      hr_taps taps) {
    const hr_filter filter = axis->filter;
    const hr_pillow_window window = hr_pillow_window_at(axis, index);
    const int first = hr_first_tap(axis, extent, axis->kept_begin + window.begin);
    const int one = 1 << axis->weight_bits, unit = 1 << (HR_PILLOW_BITS - axis->weight_bits);
    const double total = hr_pillow_total(filter, window);
    int32_t *weights = (int32_t *)taps.weights + (size_t)index * (size_t)taps.stride;
    taps.first[index] = first;
    for (int k = 0, place = first - axis->kept_begin; k < taps.stride; k++, place++) {
        bool is_under = place >= window.begin && place < window.end;
        double share = is_under ? hr_pillow_weight(filter, window, place) / total : 0;
        weights[k] = (int32_t)(share * one + (share < 0 ? -0.5 : 0.5)) * unit;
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

/* The input indices [*low, *high) that the taps of an axis read. */
HR_INLINE void hr_pillow_span(const hr_image_axis *axis, int extent, int *low, int *high) {
    int a = hr_pillow_window_at(axis, axis->begin).begin;
    int b = hr_pillow_window_at(axis, axis->end - 1).begin;
    *low = hr_first_tap(axis, extent, axis->kept_begin + hr_min(a, b));
    *high = hr_first_tap(axis, extent, axis->kept_begin + hr_max(a, b)) + axis->taps;
}
