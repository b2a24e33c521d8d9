#include "kernels/image/row_variant.h"

#include "kernels/image/pillow_resample.h"

#include <immintrin.h>

static inline __m256i broadcast_pair(const int16_t *weights) {
    int32_t pair;
    memcpy(&pair, weights, sizeof pair);
    return _mm256_set1_epi32(pair);
}

static inline __m256i load_halves(const void *low, const void *high) {
    return _mm256_loadu2_m128i(high, low);
}

/* Taps are taken in pairs. With an odd count, the last pair reads one row twice, with a second
 * weight of zero. */
ALWAYS_INLINE void filter_32_columns(int16_t *to, const uint8_t *rows, size_t row_stride,
                                     const int16_t *weights, int taps) {
    const __m256i zero = _mm256_setzero_si256();
    __m256i sums[4];
    for (int i = 0; i < 4; i++)
        sums[i] = _mm256_set1_epi32(1 << (HR_COLUMN_SHIFT - 1));
    for (int k = 0; k < taps; k += 2, rows += 2 * row_stride) {
        __m256i upper = _mm256_loadu_si256((const __m256i *)rows);
        __m256i lower =
            _mm256_loadu_si256((const __m256i *)(k + 1 < taps ? rows + row_stride : rows));
        __m256i pair = broadcast_pair(weights + k);
        __m256i bytes[2] = {_mm256_unpacklo_epi8(upper, lower), _mm256_unpackhi_epi8(upper, lower)};
        for (int i = 0; i < 4; i++) {
            __m256i words = i % 2 ? _mm256_unpackhi_epi8(bytes[i / 2], zero)
                                  : _mm256_unpacklo_epi8(bytes[i / 2], zero);
            sums[i] = _mm256_add_epi32(sums[i], _mm256_madd_epi16(words, pair));
        }
    }
    for (int i = 0; i < 4; i++)
        sums[i] = _mm256_srai_epi32(sums[i], HR_COLUMN_SHIFT);
    _mm256_storeu2_m128i((__m128i *)(to + 16), (__m128i *)to, _mm256_packs_epi32(sums[0], sums[1]));
    _mm256_storeu2_m128i((__m128i *)(to + 24), (__m128i *)(to + 8),
                         _mm256_packs_epi32(sums[2], sums[3]));
}

/* Pixel `x` of each row, one in each half, as R G B 0 in 32 bits. */
static inline __m256i filter_pixel(const int16_t *upper, const int16_t *lower, hr_taps taps,
                                   ptrdiff_t stride, ptrdiff_t x) {
    const __m256i pair_channels = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11, -1, -1, -1, -1));
    const int16_t *weights = (const int16_t *)taps.weights + x * stride;
    ptrdiff_t at = (ptrdiff_t)3 * taps.first[x];
    __m256i sum = _mm256_set1_epi32(1 << (HR_ROW_SHIFT - 1));
    for (ptrdiff_t k = 0; k < stride; k += 2) {
        __m256i pairs =
            _mm256_shuffle_epi8(load_halves(upper + at + 3 * k, lower + at + 3 * k), pair_channels);
        sum = _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, broadcast_pair(weights + k)));
    }
    return _mm256_srai_epi32(sum, HR_ROW_SHIFT);
}

ALWAYS_INLINE void filter_rgb_rows(uint8_t *const to[2], int16_t *const rows[2], int left,
                                   hr_taps taps, int stride, int width) {
    const __m256i drop_fourth = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1));
    const int16_t *upper = rows[0] - (ptrdiff_t)3 * left, *lower = rows[1] - (ptrdiff_t)3 * left;
    uint8_t *to_upper = to[0], *to_lower = to[1];
    for (int next = 0; next < width; next += 4) {
        ptrdiff_t x = hr_min(next, width - 4);
        __m256i pixels[4];
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            pixels[i] = filter_pixel(upper, lower, taps, stride, x + i);
        __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(pixels[0], pixels[1]),
                                            _mm256_packs_epi32(pixels[2], pixels[3]));
        _mm256_storeu2_m128i((__m128i *)(to_lower + 3 * x), (__m128i *)(to_upper + 3 * x),
                             _mm256_shuffle_epi8(bytes, drop_fourth));
    }
}

static void normalize_to_planes(float *to, size_t plane_stride, const uint8_t *pixels, int width,
                                const float *multiplier, const float *offset) {
    if (width < 8) {
        hr_portable_rows.normalize_to_planes(to, plane_stride, pixels, width, multiplier, offset);
        return;
    }
    /* Picks the red bytes of pixels 0 to 3 from byte 0 on, and of 4 to 7 from byte 8 on. */
    const __m256i red = _mm256_or_si256(_mm256_setr_epi32(0, 3, 6, 9, 4, 7, 10, 13),
                                        _mm256_set1_epi32((int)0x80808000));
    for (int c = 0; c < 3; c++, to += plane_stride) {
        __m256i pick = _mm256_add_epi32(red, _mm256_set1_epi32(c));
        __m256 times = _mm256_set1_ps(multiplier[c]), plus = _mm256_set1_ps(offset[c]);
        for (int next = 0; next < width; next += 8) {
            ptrdiff_t x = hr_min(next, width - 8);
            __m256i bytes = load_halves(pixels + 3 * x, pixels + 3 * x + 8);
            __m256 values = _mm256_cvtepi32_ps(_mm256_shuffle_epi8(bytes, pick));
            _mm256_storeu_ps(to + x, _mm256_add_ps(_mm256_mul_ps(values, times), plus));
        }
    }
}

/* Five pixels at a time, from 16 bytes that end with the first of them. */
static void reverse_row(uint8_t *to, const uint8_t *last, int width, int channels) {
    const __m128i backwards = _mm_setr_epi8(13, 14, 15, 10, 11, 12, 7, 8, 9, 4, 5, 6, 1, 2, 3, 0);
    ptrdiff_t x = 0;
    for (; channels == 3 && x + 5 < width; x += 5)
        _mm_storeu_si128(
            (__m128i *)(to + 3 * x),
            _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)(last - 3 * x - 13)), backwards));
    hr_portable_rows.reverse_row(to + 3 * x, last - 3 * x, width - (int)x, channels);
}

/* Pillow's weights are too wide for a 16-bit multiplication, so a sum is made in two parts: with
 * each weight's low byte, and with the rest. */
typedef struct split {
    __m256i high, low;
} split;

static inline split split_pair(const int32_t *weights) {
    int64_t pair;
    memcpy(&pair, weights, sizeof pair);
    __m256i both = _mm256_set1_epi64x(pair);
    return (split){_mm256_shuffle_epi8(both, _mm256_set1_epi32(0x06050201)),
                   _mm256_shuffle_epi8(both, _mm256_set1_epi32((int)0x80048000))};
}

static inline split start_split_sum(void) {
    return (split){_mm256_setzero_si256(), _mm256_set1_epi32(HR_PILLOW_HALF)};
}

static inline split add_split(split sum, __m256i pairs, split weights) {
    return (split){_mm256_add_epi32(sum.high, _mm256_madd_epi16(pairs, weights.high)),
                   _mm256_add_epi32(sum.low, _mm256_madd_epi16(pairs, weights.low))};
}

static inline __m256i end_split_sum(split sum) {
    return _mm256_srai_epi32(_mm256_add_epi32(_mm256_slli_epi32(sum.high, 8), sum.low),
                             HR_PILLOW_BITS);
}

/* Pixel `x` of rows 0 and 1, and of rows 2 and 3, a row in each half, as R G B 0 in 32 bits. */
ALWAYS_INLINE void filter_pillow_pixel(__m256i pixels[2], const uint8_t *const rows[HR_PILLOW_ROWS],
                                       hr_taps taps, ptrdiff_t stride, ptrdiff_t x) {
    const __m256i first_pair = _mm256_broadcastsi128_si256(
        _mm_setr_epi16(-0x8000, -0x7FFD, -0x7FFF, -0x7FFC, -0x7FFE, -0x7FFB, -0x7F80, -0x7F80));
    const __m256i second_pair = _mm256_add_epi16(first_pair, _mm256_set1_epi16(6));
    const int32_t *weights = (const int32_t *)taps.weights + x * stride;
    ptrdiff_t at = (ptrdiff_t)3 * taps.first[x];
    split sums[2] = {start_split_sum(), start_split_sum()};
    for (ptrdiff_t k = 0; k < stride; k += 4, at += 12) {
        const __m256i bytes[2] = {load_halves(rows[0] + at, rows[1] + at),
                                  load_halves(rows[2] + at, rows[3] + at)};
        split pair = split_pair(weights + k);
        for (int i = 0; i < 2; i++)
            sums[i] = add_split(sums[i], _mm256_shuffle_epi8(bytes[i], first_pair), pair);
        if (k + 2 == stride)
            break;
        pair = split_pair(weights + k + 2);
        for (int i = 0; i < 2; i++)
            sums[i] = add_split(sums[i], _mm256_shuffle_epi8(bytes[i], second_pair), pair);
    }
    for (int i = 0; i < 2; i++)
        pixels[i] = end_split_sum(sums[i]);
}

ALWAYS_INLINE void filter_pillow_rgb(uint8_t *to, size_t to_stride,
                                     const uint8_t *const given[HR_PILLOW_ROWS], hr_taps taps,
                                     int stride, int width) {
    const __m256i drop_fourth = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1));
    const uint8_t *const rows[] = {given[0], given[1], given[2], given[3]};
    for (int next = 0; next < width; next += 2) {
        ptrdiff_t x = hr_min(next, width - 2);
        __m256i left[2], right[2];
        filter_pillow_pixel(left, rows, taps, stride, x);
        filter_pillow_pixel(right, rows, taps, stride, x + 1);
        __m256i bytes =
            _mm256_shuffle_epi8(_mm256_packus_epi16(_mm256_packs_epi32(left[0], right[0]),
                                                    _mm256_packs_epi32(left[1], right[1])),
                                drop_fourth);
        for (int half = 0; half < 2; half++) {
            __m128i part =
                half ? _mm256_extracti128_si256(bytes, 1) : _mm256_castsi256_si128(bytes);
            _mm_storel_epi64((__m128i *)(to + half * to_stride + 3 * x), part);
            _mm_storel_epi64((__m128i *)(to + (2 + half) * to_stride + 3 * x),
                             _mm_srli_si128(part, 6));
        }
    }
}

static void filter_pillow_columns(uint8_t *to, const uint8_t *rows, size_t row_stride,
                                  const int32_t *weights, int taps, int count) {
    const __m256i zero = _mm256_setzero_si256();
    for (int first = 0; first < count; first += 32) {
        split sums[4] = {start_split_sum(), start_split_sum(), start_split_sum(),
                         start_split_sum()};
        const uint8_t *row = rows + first;
        for (int k = 0; k < taps; k += 2, row += 2 * row_stride) {
            __m256i upper = _mm256_loadu_si256((const __m256i *)row);
            __m256i lower = _mm256_loadu_si256((const __m256i *)(row + row_stride));
            __m256i low = _mm256_unpacklo_epi8(upper, lower);
            __m256i high = _mm256_unpackhi_epi8(upper, lower);
            split pair = split_pair(weights + k);
            sums[0] = add_split(sums[0], _mm256_unpacklo_epi8(low, zero), pair);
            sums[1] = add_split(sums[1], _mm256_unpackhi_epi8(low, zero), pair);
            sums[2] = add_split(sums[2], _mm256_unpacklo_epi8(high, zero), pair);
            sums[3] = add_split(sums[3], _mm256_unpackhi_epi8(high, zero), pair);
        }
        _mm256_storeu_si256(
            (__m256i *)(to + first),
            _mm256_packus_epi16(
                _mm256_packs_epi32(end_split_sum(sums[0]), end_split_sum(sums[1])),
                _mm256_packs_epi32(end_split_sum(sums[2]), end_split_sum(sums[3]))));
    }
}

void hr_override_rows_avx2(hr_row_functions *functions) {
    functions->filter_columns = filter_columns;
    functions->filter_rows = filter_rows;
    functions->normalize_to_planes = normalize_to_planes;
    functions->reverse_row = reverse_row;
    functions->filter_pillow_rows = filter_pillow_rows;
    functions->filter_pillow_columns = filter_pillow_columns;
}
