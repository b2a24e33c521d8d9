/* The row functions that choose a loop for their number of taps, and leave rare shapes to portable
 * C. An instruction set's file includes this, and defines the loops that it declares. */
#pragma once

#include "base/loops.h"
#include "kernels/image/image_rows.h"

ALWAYS_INLINE void filter_32_columns(int16_t *to, const uint8_t *rows, size_t row_stride,
                                     const int16_t *weights, int taps);
/* `width` is at least 4. */
ALWAYS_INLINE void filter_rgb_rows(uint8_t *const to[2], int16_t *const rows[2], int left,
                                   hr_taps taps, int stride, int width);
/* `width` is at least 2. */
ALWAYS_INLINE void filter_pillow_rgb(uint8_t *to, size_t to_stride,
                                     const uint8_t *const given[HR_PILLOW_ROWS], hr_taps taps,
                                     int stride, int width);

ALWAYS_INLINE void filter_all_columns(int16_t *restrict to, const uint8_t *rows, size_t row_stride,
                                      const int16_t *restrict weights, int taps, int count) {
    for (int next = 0; next < count; next += 32) {
        int first = hr_min(next, count - 32);
        filter_32_columns(to + first, rows + first, row_stride, weights, taps);
    }
}

static void filter_columns(int16_t *to, const uint8_t *rows, size_t row_stride,
                           const int16_t *weights, int taps, int count) {
    if (count < 32) {
        hr_portable_rows.filter_columns(to, rows, row_stride, weights, taps, count);
        return;
    }
    if (taps == 2) /* the usual counts get unrolled copies */
        filter_all_columns(to, rows, row_stride, weights, 2, count);
    else if (taps == 3)
        filter_all_columns(to, rows, row_stride, weights, 3, count);
    else if (taps == 4)
        filter_all_columns(to, rows, row_stride, weights, 4, count);
    else
        filter_all_columns(to, rows, row_stride, weights, taps, count);
}

static void filter_rows(uint8_t *const to[2], int16_t *const rows[2], int left, hr_taps taps,
                        int width, int channels) {
    if (channels != 3 || width < 4)
        hr_portable_rows.filter_rows(to, rows, left, taps, width, channels);
    else if (taps.stride == 2) /* the usual strides get unrolled copies */
        filter_rgb_rows(to, rows, left, taps, 2, width);
    else if (taps.stride == 4)
        filter_rgb_rows(to, rows, left, taps, 4, width);
    else if (taps.stride == 6)
        filter_rgb_rows(to, rows, left, taps, 6, width);
    else
        filter_rgb_rows(to, rows, left, taps, taps.stride, width);
}

static void filter_pillow_rows(uint8_t *to, size_t to_stride,
                               const uint8_t *const rows[HR_PILLOW_ROWS], hr_taps taps, int width,
                               int channels) {
    if (channels != 3 || width < 2)
        hr_portable_rows.filter_pillow_rows(to, to_stride, rows, taps, width, channels);
    else if (taps.stride == 2) /* the usual strides get unrolled copies */
        filter_pillow_rgb(to, to_stride, rows, taps, 2, width);
    else if (taps.stride == 4)
        filter_pillow_rgb(to, to_stride, rows, taps, 4, width);
    else if (taps.stride == 6)
        filter_pillow_rgb(to, to_stride, rows, taps, 6, width);
    else if (taps.stride == 8)
        filter_pillow_rgb(to, to_stride, rows, taps, 8, width);
    else
        filter_pillow_rgb(to, to_stride, rows, taps, taps.stride, width);
}
