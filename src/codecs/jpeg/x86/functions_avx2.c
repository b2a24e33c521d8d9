/* Colour conversion in AVX2, and the list of what AVX2 overrides. */
#include "codecs/jpeg/cpu/upsample.h"
#include "codecs/jpeg/x86/avx2.h"

#include <immintrin.h>

/* (value * factor + 32768) >> 16 */
static inline __m256i scale(__m256i value, int16_t factor) {
    __m256i doubled = _mm256_mulhi_epi16(_mm256_add_epi16(value, value), _mm256_set1_epi16(factor));
    return _mm256_srai_epi16(_mm256_add_epi16(doubled, _mm256_set1_epi16(1)), 1);
}

static inline __m256i green_share(__m256i cb_cr) {
    __m256i sum = _mm256_madd_epi16(cb_cr, _mm256_set1_epi32(18734 << 16 | (uint16_t)-22554));
    return _mm256_srai_epi32(_mm256_add_epi32(sum, _mm256_set1_epi32(32768)), 16);
}

static inline __m256i widen(const uint8_t *bytes) {
    return _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)bytes));
}

static inline __m256i pick(__m256i bytes, __m128i indices) {
    return _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(indices));
}

/* The factors above 1 are split into a whole part and one that fits in 16 bits. */
static inline void convert_16_pixels(uint8_t *to, const uint8_t *lumas, const uint8_t *cbs,
                                     const uint8_t *crs) {
    const __m256i middle = _mm256_set1_epi16(128);
    __m256i luma = widen(lumas), cb = _mm256_sub_epi16(widen(cbs), middle),
            cr = _mm256_sub_epi16(widen(crs), middle);
    __m256i red = _mm256_add_epi16(_mm256_add_epi16(luma, cr), scale(cr, 91881 - 65536));
    __m256i blue = _mm256_add_epi16(_mm256_add_epi16(luma, _mm256_add_epi16(cb, cb)),
                                    scale(cb, 116130 - 131072));
    __m256i green = _mm256_add_epi16(
        _mm256_sub_epi16(luma, cr), _mm256_packs_epi32(green_share(_mm256_unpacklo_epi16(cb, cr)),
                                                       green_share(_mm256_unpackhi_epi16(cb, cr))));
    /* Each half now makes 8 pixels: 16 bytes in `head` and 8 in `tail`. */
    __m256i red_green = _mm256_packus_epi16(red, green), blues = _mm256_packus_epi16(blue, blue);
    __m256i head = _mm256_or_si256(
        pick(red_green, _mm_setr_epi8(0, 8, -1, 1, 9, -1, 2, 10, -1, 3, 11, -1, 4, 12, -1, 5)),
        pick(blues, _mm_setr_epi8(-1, -1, 0, -1, -1, 1, -1, -1, 2, -1, -1, 3, -1, -1, 4, -1)));
    __m256i tail = _mm256_or_si256(
        pick(red_green, _mm_setr_epi8(13, -1, 6, 14, -1, 7, 15, -1, 0, 0, 0, 0, 0, 0, 0, 0)),
        pick(blues, _mm_setr_epi8(-1, 5, -1, -1, 6, -1, -1, 7, 0, 0, 0, 0, 0, 0, 0, 0)));
    _mm256_storeu2_m128i((__m128i *)(to + 24), (__m128i *)to, head);
    _mm_storel_epi64((__m128i *)(to + 16), _mm256_castsi256_si128(tail));
    _mm_storel_epi64((__m128i *)(to + 40), _mm256_extracti128_si256(tail, 1));
}

/* A row narrower than 16 pixels reads and writes 16, which JPEG_LEAST_ROW_ROOM allows. */
static void convert_row(uint8_t *to, const uint8_t *luma, const uint8_t *cb, const uint8_t *cr,
                        int width) {
    for (int next = 0; next < width; next += 16) {
        ptrdiff_t x = hr_max(hr_min(next, width - 16), 0);
        convert_16_pixels(to + 3 * x, luma + x, cb + x, cr + x);
    }
}

void hr_override_jpeg_avx2(hr_jpeg_functions *functions) {
    functions->decode_baseline = hr_jpeg_decode_baseline_avx2;
    functions->decode_progressive = hr_jpeg_decode_progressive_avx2;
    functions->order_coefficients = hr_jpeg_order_coefficients_avx2;
    functions->transform_blocks = hr_jpeg_transform_blocks_avx2;
    functions->blend_rows = jpeg_blend_rows;
    functions->double_row = jpeg_double_row;
    functions->convert_row = convert_row;
}
