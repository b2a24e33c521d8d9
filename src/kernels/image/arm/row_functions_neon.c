#include "kernels/image/row_variant.h"

#include "kernels/arm/lanes.h"
#include "kernels/image/pillow_resample.h"

static inline int16x8_t widen(uint8x8_t bytes) {
    return vreinterpretq_s16_u16(vmovl_u8(bytes));
}

/* Adds a row's 16 bytes, times its weight, to their sums. */
ALWAYS_INLINE void add_16_columns(int32x4_t sums[4], const uint8_t *row, int16x8_t weight) {
    uint8x16_t bytes = vld1q_u8(row);
    int16x8_t low = widen(vget_low_u8(bytes)), high = vreinterpretq_s16_u16(vmovl_high_u8(bytes));
    sums[0] = vmlal_s16(sums[0], vget_low_s16(low), vget_low_s16(weight));
    sums[1] = vmlal_high_s16(sums[1], low, weight);
    sums[2] = vmlal_s16(sums[2], vget_low_s16(high), vget_low_s16(weight));
    sums[3] = vmlal_high_s16(sums[3], high, weight);
}

ALWAYS_INLINE void filter_32_columns(int16_t *to, const uint8_t *rows, size_t row_stride,
                                     const int16_t *weights, int taps) {
    int32x4_t sums[8] = {0};
    for (int k = 0; k < taps; k++, rows += row_stride) {
        add_16_columns(sums, rows, vdupq_n_s16(weights[k]));
        add_16_columns(sums + 4, rows + 16, vdupq_n_s16(weights[k]));
    }
    HR_UNROLL_WHOLLY
    for (int i = 0; i < 8; i += 2)
        vst1q_s16(to + 4 * i, vqrshrn_high_n_s32(vqrshrn_n_s32(sums[i], HR_COLUMN_SHIFT),
                                                 sums[i + 1], HR_COLUMN_SHIFT));
}

/* The top 16 bits of each sum. They include the bit that decides its rounding to a byte. */
static inline int16x8_t top_halves(int32x4_t first, int32x4_t second) {
    return vuzp2q_s16(vreinterpretq_s16_s32(first), vreinterpretq_s16_s32(second));
}

static inline int32x4_t add_two_taps(int32x4_t sum, const int16_t *pixels, int16x4_t weights) {
    sum = vmlal_lane_s16(sum, vld1_s16(pixels), weights, 0);
    return vmlal_lane_s16(sum, vld1_s16(pixels + 3), weights, 1);
}

/* One pixel of each of two rows. The fourth lane is of no use. */
ALWAYS_INLINE void filter_pixel(int32x4_t *upper_sum, int32x4_t *lower_sum, const int16_t *upper,
                                const int16_t *lower, const int16_t *weights, ptrdiff_t stride) {
    *upper_sum = *lower_sum = vdupq_n_s32(0);
    for (ptrdiff_t k = 0; k < stride; k += 2) {
        uint32_t both;
        memcpy(&both, weights + k, sizeof both);
        int16x4_t pair = vcreate_s16((uint64_t)both);
        *upper_sum = add_two_taps(*upper_sum, upper + 3 * k, pair);
        *lower_sum = add_two_taps(*lower_sum, lower + 3 * k, pair);
    }
}

/* Stores four more bytes after the pixels. */
static inline void store_4_pixels(uint8_t *to, const int32x4_t sums[4]) {
    const uint8x16_t drop_fourth = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
    uint8x16_t bytes =
        vqrshrun_high_n_s16(vqrshrun_n_s16(top_halves(sums[0], sums[1]), HR_ROW_SHIFT - 16),
                            top_halves(sums[2], sums[3]), HR_ROW_SHIFT - 16);
    vst1q_u8(to, vqtbl1q_u8(bytes, drop_fourth));
}

ALWAYS_INLINE void filter_rgb_rows(uint8_t *const to[2], int16_t *const rows[2], int left,
                                   hr_taps taps, int stride, int width) {
    const int16_t *upper = rows[0] - (ptrdiff_t)3 * left, *lower = rows[1] - (ptrdiff_t)3 * left;
    uint8_t *to_upper = to[0], *to_lower = to[1];
    EACH_STEP (x, width, 4) {
        const int16_t *weights = (const int16_t *)taps.weights + x * stride;
        int32x4_t upper_sums[4], lower_sums[4];
        HR_UNROLL_WHOLLY
        for (ptrdiff_t i = 0; i < 4; i++) {
            ptrdiff_t at = (ptrdiff_t)3 * taps.first[x + i];
            filter_pixel(&upper_sums[i], &lower_sums[i], upper + at, lower + at,
                         weights + i * stride, stride);
        }
        store_4_pixels(to_upper + 3 * x, upper_sums);
        store_4_pixels(to_lower + 3 * x, lower_sums);
    }
}

static void normalize_to_planes(float *to, size_t plane_stride, const uint8_t *pixels, int width,
                                const float *multiplier, const float *offset) {
    if (width < 16) {
        hr_portable_rows.normalize_to_planes(to, plane_stride, pixels, width, multiplier, offset);
        return;
    }
    const float times[] = {multiplier[0], multiplier[1], multiplier[2]};
    const float plus[] = {offset[0], offset[1], offset[2]};
    EACH_STEP (x, width, 16) {
        uint8x16x3_t channels = vld3q_u8(pixels + 3 * x);
        HR_UNROLL_WHOLLY
        for (int c = 0; c < 3; c++) {
            HR_UNROLL_WHOLLY
            for (int i = 0; i < 16; i += 4)
                vst1q_f32(to + c * plane_stride + x + i,
                          four_floats(channels.val[c], i) * times[c] + plus[c]);
        }
    }
}

static void reverse_row(uint8_t *to, const uint8_t *last_pixel, int width, int channels) {
    if (channels != 3 || width < 16) {
        hr_portable_rows.reverse_row(to, last_pixel, width, channels);
        return;
    }
    const uint8x16_t backwards = {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
    EACH_STEP (x, width, 16) {
        const uint8x16x3_t given = vld3q_u8(last_pixel - 3 * (x + 15));
        const uint8x16x3_t reversed = {{vqtbl1q_u8(given.val[0], backwards),
                                        vqtbl1q_u8(given.val[1], backwards),
                                        vqtbl1q_u8(given.val[2], backwards)}};
        vst3q_u8(to + 3 * x, reversed);
    }
}

static inline uint8x16_t round_as_pillow(int32x4_t a, int32x4_t b, int32x4_t c, int32x4_t d) {
    return vqrshrun_high_n_s16(vqrshrun_n_s16(top_halves(a, b), HR_PILLOW_BITS - 16),
                               top_halves(c, d), HR_PILLOW_BITS - 16);
}

/* Pixel `x` of each row. The fourth lane is of no use. */
ALWAYS_INLINE void filter_pillow_pixel(int32x4_t sums[HR_PILLOW_ROWS],
                                       const uint8_t *const rows[HR_PILLOW_ROWS], hr_taps taps,
                                       ptrdiff_t stride, ptrdiff_t x) {
    const int32_t *weights = (const int32_t *)taps.weights + x * stride;
    ptrdiff_t at = (ptrdiff_t)3 * taps.first[x];
    for (ptrdiff_t k = 0; k < stride; k += 2, at += 6) {
        int32x2_t pair = vld1_s32(weights + k);
        HR_UNROLL_WHOLLY
        for (int i = 0; i < HR_PILLOW_ROWS; i++) {
            uint8x16_t bytes = vld1q_u8(rows[i] + at);
            sums[i] = vmlaq_lane_s32(sums[i], widen_four(bytes, 0), pair, 0);
            sums[i] = vmlaq_lane_s32(sums[i], widen_four(bytes, 3), pair, 1);
        }
    }
}

/* Stores two pixels of each of two rows, and two more bytes after them. */
static inline void store_pixel_pairs(uint8_t *to, size_t to_stride, const int32x4_t left[2],
                                     const int32x4_t right[2]) {
    const uint8x16_t row_in_each_half = {0, 1, 2, 4, 5, 6, 0, 0, 8, 9, 10, 12, 13, 14, 0, 0};
    uint8x16_t bytes =
        vqtbl1q_u8(round_as_pillow(left[0], right[0], left[1], right[1]), row_in_each_half);
    vst1_u8(to, vget_low_u8(bytes));
    vst1_u8(to + to_stride, vget_high_u8(bytes));
}

ALWAYS_INLINE void filter_pillow_rgb(uint8_t *to, size_t to_stride,
                                     const uint8_t *const given[HR_PILLOW_ROWS], hr_taps taps,
                                     int stride, int width) {
    const uint8_t *const rows[] = {given[0], given[1], given[2], given[3]};
    EACH_STEP (x, width, 2) {
        int32x4_t left[HR_PILLOW_ROWS] = {0}, right[HR_PILLOW_ROWS] = {0};
        filter_pillow_pixel(left, rows, taps, stride, x);
        filter_pillow_pixel(right, rows, taps, stride, x + 1);
        store_pixel_pairs(to + 3 * x, to_stride, left, right);
        store_pixel_pairs(to + 2 * to_stride + 3 * x, to_stride, left + 2, right + 2);
    }
}

static void filter_pillow_columns(uint8_t *to, const uint8_t *rows, size_t row_stride,
                                  const int32_t *weights, int taps, int count) {
    for (ptrdiff_t first = 0; first < count; first += 32) {
        int32x4_t sums[8] = {0};
        const uint8_t *row = rows + first;
        for (int k = 0; k < taps; k++, row += row_stride) {
            const uint8x16_t bytes[] = {vld1q_u8(row), vld1q_u8(row + 16)};
            HR_UNROLL_WHOLLY
            for (int i = 0; i < 8; i++)
                sums[i] = vmlaq_n_s32(sums[i], widen_four(bytes[i / 4], i % 4 * 4), weights[k]);
        }
        vst1q_u8(to + first, round_as_pillow(sums[0], sums[1], sums[2], sums[3]));
        vst1q_u8(to + first + 16, round_as_pillow(sums[4], sums[5], sums[6], sums[7]));
    }
}

void hr_override_rows_neon(hr_row_functions *functions) {
    *functions = (hr_row_functions){filter_columns, filter_rows,        normalize_to_planes,
                                    reverse_row,    filter_pillow_rows, filter_pillow_columns};
}
