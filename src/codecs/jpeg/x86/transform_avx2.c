/* The inverse DCT of jpeg_inverse_transform, in AVX2. */
#include "codecs/jpeg/x86/avx2.h"

#include <immintrin.h>

/* Both rows and columns are stored in the order 0 4 2 6 1 3 5 7, with the rows interleaved in
 * pairs, so that every multiply-add finds its two values side by side. */
void hr_jpeg_order_coefficients_avx2(uint8_t places[64]) {
    static const uint8_t position[8] = {0, 4, 2, 5, 1, 6, 3, 7};
    for (int z = 0; z < 64; z++) {
        int row = position[jpeg_natural_order[z] / 8], column = position[jpeg_natural_order[z] % 8];
        places[z] = (uint8_t)(row / 2 * 16 + column * 2 + row % 2);
    }
}

static inline __m256i multiply_pairs(__m256i pairs, int16_t first, int16_t second) {
    return _mm256_madd_epi16(
        pairs, _mm256_set1_epi32((int)((uint16_t)first | (uint32_t)(uint16_t)second << 16)));
}

static inline __m256i odd_part(const __m256i v[4], int16_t a, int16_t b, int16_t c, int16_t d) {
    return _mm256_add_epi32(multiply_pairs(v[2], a, b), multiply_pairs(v[3], c, d));
}

/* Gives rows i and 7 - i in `pairs[i]`, each with its even columns in the low half. */
static inline void transform_columns(const __m256i v[4], __m256i pairs[4]) {
    const __m256i bias = _mm256_set1_epi32(1 << 10);
    __m256i sum = _mm256_add_epi32(multiply_pairs(v[0], 8192, 8192), bias);
    __m256i difference = _mm256_add_epi32(multiply_pairs(v[0], 8192, -8192), bias);
    __m256i outer = multiply_pairs(v[1], 10703, 4433), inner = multiply_pairs(v[1], 4433, -10704);
    __m256i even[4] = {_mm256_add_epi32(sum, outer), _mm256_add_epi32(difference, inner),
                       _mm256_sub_epi32(difference, inner), _mm256_sub_epi32(sum, outer)};
    __m256i odd[4] = {odd_part(v, 11363, 9633, 6437, 2260), odd_part(v, 9633, -2259, -11362, -6436),
                      odd_part(v, 6437, -11362, 2261, 9633),
                      odd_part(v, 2260, -6436, 9633, -11363)};
    for (int i = 0; i < 4; i++)
        pairs[i] = _mm256_packs_epi32(_mm256_srai_epi32(_mm256_add_epi32(even[i], odd[i]), 11),
                                      _mm256_srai_epi32(_mm256_sub_epi32(even[i], odd[i]), 11));
}

/* Gives one row in each half, as 16-bit samples 0 1 2 3 7 6 5 4. */
static inline __m256i transform_two_rows(__m256i pair) {
    const __m256i first = _mm256_setr_epi16(8192, 8192, 8192, -8192, 8192, -8192, 8192, 8192, 11363,
                                            9633, 9633, -2259, 6437, -11362, 2260, -6436);
    const __m256i second = _mm256_setr_epi16(10703, 4433, 4433, -10704, -4433, 10704, -10703, -4433,
                                             6437, 2260, -11362, -6436, 2261, 9633, 9633, -11363);
    __m256i a = _mm256_add_epi32(_mm256_madd_epi16(_mm256_shuffle_epi32(pair, 0x00), first),
                                 _mm256_madd_epi16(_mm256_shuffle_epi32(pair, 0x55), second));
    __m256i b = _mm256_add_epi32(_mm256_madd_epi16(_mm256_shuffle_epi32(pair, 0xAA), first),
                                 _mm256_madd_epi16(_mm256_shuffle_epi32(pair, 0xFF), second));
    __m256i even = _mm256_add_epi32(_mm256_inserti128_si256(a, _mm256_castsi256_si128(b), 1),
                                    _mm256_set1_epi32((1 << 17) + (128 << 18)));
    __m256i odd = _mm256_permute2x128_si256(a, b, 0x31);
    return _mm256_packs_epi32(_mm256_srai_epi32(_mm256_add_epi32(even, odd), 18),
                              _mm256_srai_epi32(_mm256_sub_epi32(even, odd), 18));
}

static inline void store_two_rows(__m128i samples, uint8_t *first, uint8_t *second) {
    _mm_storel_epi64((__m128i *)first, samples);
    _mm_storeh_pi((__m64 *)second, _mm_castsi128_ps(samples));
}

/* Returns zeros if all values are safe. */
static inline __m256i transform_block(const int16_t *coefficients,
                                      const jpeg_quantizers *quantizers, uint8_t *to,
                                      size_t stride) {
    const __m256i in_order = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 2, 3, 7, 6, 5, 4, 8, 9, 10, 11, 15, 14, 13, 12));
    __m256i v[4], pairs[4], excess = _mm256_setzero_si256(), sizes = excess;
    for (int i = 0; i < 4; i++) {
        __m256i rows = _mm256_loadu_si256((const __m256i *)coefficients + i);
        excess = _mm256_or_si256(excess,
                                 _mm256_subs_epu16(_mm256_abs_epi16(rows),
                                                   ((const __m256i *)quantizers->largest_safe)[i]));
        v[i] = _mm256_mullo_epi16(rows, ((const __m256i *)quantizers->factors)[i]);
    }
    transform_columns(v, pairs);
    for (int i = 0; i < 4; i++)
        sizes = _mm256_or_si256(sizes, _mm256_abs_epi16(pairs[i]));
    for (size_t i = 0; i < 4; i += 2) {
        __m256i samples = _mm256_shuffle_epi8(
            _mm256_packus_epi16(transform_two_rows(pairs[i]), transform_two_rows(pairs[i + 1])),
            in_order);
        store_two_rows(_mm256_castsi256_si128(samples), to + i * stride, to + (i + 1) * stride);
        store_two_rows(_mm256_extracti128_si256(samples, 1), to + (7 - i) * stride,
                       to + (6 - i) * stride);
    }
    return _mm256_or_si256(excess,
                           _mm256_subs_epu16(sizes, _mm256_set1_epi16(JPEG_LARGEST_SAFE_VALUE)));
}

bool hr_jpeg_transform_blocks_avx2(const jpeg_block_run *run, const jpeg_quantizers *quantizers) {
    jpeg_block_run r = *run;
    __m256i excess = _mm256_setzero_si256();
    for (size_t i = 0; i < (size_t)r.count; i++)
        excess = _mm256_or_si256(excess, transform_block(r.coefficients + i * r.coefficient_step,
                                                         quantizers, r.samples + i * r.sample_step,
                                                         r.row_stride));
    return _mm256_testz_si256(excess, excess);
}
