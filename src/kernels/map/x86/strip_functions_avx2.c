#include "kernels/map/strip_functions.h"

#include "base/loops.h"

#include <immintrin.h>

/* Prefetches for a later strip, so that memory stays busy while the kernel computes on this one. */
static inline void fetch_ahead(const void *address) {
    _mm_prefetch((const char *)address + 1536, _MM_HINT_T0);
}

static inline __m256 widen(const uint8_t *bytes) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)bytes)));
}

static void bytes_to_floats(float *to, const uint8_t *from, int count) {
    EACH_STEP (at, count, 16) {
        fetch_ahead(from + at);
        fetch_ahead(to + at);
        _mm256_storeu_ps(to + at, widen(from + at));
        _mm256_storeu_ps(to + at + 8, widen(from + at + 8));
    }
}

/* NaN and what is far below 0 become INT_MIN, which packs to 0. */
static inline __m256i round_to_levels(__m256 values) {
    __m256 capped = _mm256_min_ps(_mm256_set1_ps(255), values);
    return _mm256_cvttps_epi32(_mm256_add_ps(capped, _mm256_set1_ps(0.49999997F)));
}

static inline void store_16_bytes(uint8_t *to, __m256 first, __m256 second) {
    __m256i shorts = _mm256_packs_epi32(round_to_levels(first), round_to_levels(second));
    __m256i bytes = _mm256_permutevar8x32_epi32(_mm256_packus_epi16(shorts, shorts),
                                                _mm256_setr_epi32(0, 4, 1, 5, 0, 0, 0, 0));
    fetch_ahead(to);
    _mm_storeu_si128((__m128i *)to, _mm256_castsi256_si128(bytes));
}

static void floats_to_bytes(uint8_t *to, const float *from, int count) {
    EACH_STEP (at, count, 16)
        store_16_bytes(to + at, _mm256_loadu_ps(from + at), _mm256_loadu_ps(from + at + 8));
}

static void scale_bytes(uint8_t *to, const uint8_t *from, int count, float times, float plus) {
    EACH_STEP (at, count, 16) {
        fetch_ahead(from + at);
        store_16_bytes(to + at, plus + times * widen(from + at),
                       plus + times * widen(from + at + 8));
    }
}

static void split_rgb(int *planes, size_t plane_stride, const uint8_t *pixels, int count) {
    /* Picks the red bytes of pixels 0 to 3 from byte 0 on, and of 4 to 7 from byte 8 on. */
    const __m256i red = _mm256_or_si256(_mm256_setr_epi32(0, 3, 6, 9, 4, 7, 10, 13),
                                        _mm256_set1_epi32((int)0x80808000));
    EACH_STEP (at, count, 8) {
        fetch_ahead(pixels + 3 * at);
        __m256i bytes = _mm256_loadu2_m128i((const __m128i *)(pixels + 3 * at + 8),
                                            (const __m128i *)(pixels + 3 * at));
        for (int c = 0; c < 3; c++)
            _mm256_storeu_si256(
                (__m256i *)(planes + c * plane_stride + at),
                _mm256_shuffle_epi8(bytes, _mm256_add_epi32(red, _mm256_set1_epi32(c))));
    }
}

static void merge_rgb(uint8_t *pixels, const int *planes, size_t plane_stride, int count) {
    const __m256i interleave = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, 0, 0, 0, 0));
    EACH_STEP (at, count, 8) {
        __m256i v[3];
        fetch_ahead(pixels + 3 * at);
        for (int c = 0; c < 3; c++)
            v[c] = _mm256_loadu_si256((const __m256i *)(planes + c * plane_stride + at));
        __m256i bytes =
            _mm256_packus_epi16(_mm256_packs_epi32(v[0], v[1]), _mm256_packs_epi32(v[2], v[2]));
        bytes = _mm256_permutevar8x32_epi32(_mm256_shuffle_epi8(bytes, interleave),
                                            _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0));
        _mm_storeu_si128((__m128i *)(pixels + 3 * at), _mm256_castsi256_si128(bytes));
        _mm_storel_epi64((__m128i *)(pixels + 3 * at + 16), _mm256_extracti128_si256(bytes, 1));
    }
}

void hr_override_strips_avx2(hr_strip_functions *functions) {
    functions->bytes_to_floats = bytes_to_floats;
    functions->floats_to_bytes = floats_to_bytes;
    functions->scale_bytes = scale_bytes;
    functions->split_rgb = split_rgb;
    functions->merge_rgb = merge_rgb;
}
