/* The upsampling and colour conversion of codecs/jpeg/gpu/pixels.cu, a row at a time. */
#include "codecs/image/codec.h"
#include "codecs/jpeg/cpu/stages.h"

#include <immintrin.h>

/* The address of sample (y, x), which lies in the needed blocks. */
static const uint8_t *sample_at(const hr_jpeg_job *job, const hr_jpeg_component *c, int y, int x) {
    return (const uint8_t *)job->base.scratch + c->plane_at +
           (size_t)(y - 8 * c->blocks.top) * jpeg_plane_stride(c) + (x - 8 * c->blocks.left);
}

/* Gives two pixels for each of `count` sums, whose neighbours on both sides exist. */
static void double_row(uint8_t *restrict to, const uint16_t *restrict sums, int count,
                       uint16_t even_bias, uint16_t odd_bias) {
    for (ptrdiff_t i = 0; i < count; i++) {
        to[2 * i] = (uint8_t)((uint16_t)(3 * sums[i] + sums[i - 1] + even_bias) >> 4);
        to[2 * i + 1] = (uint8_t)((uint16_t)(3 * sums[i] + sums[i + 1] + odd_bias) >> 4);
    }
}

/* A chroma component's values under the region's pixels in row `y`. */
static const uint8_t *chroma_row(const hr_jpeg_job *job, size_t component, int y) {
    const hr_jpeg_component *c = &job->components[component];
    int left = job->target.region.left, right = job->target.region.right;
    if (c->upsampling == HR_JPEG_FULL_SIZE)
        return sample_at(job, c, y, left);
    int near_y = y / c->y_ratio, far_y = c->y_ratio == 2 ? jpeg_neighbour(y, c->height - 1) : y;
    uint8_t *to = jpeg_row_buffer(job, component - 1);
    if (c->upsampling == HR_JPEG_SMOOTH_Y) {
        const uint8_t *near = sample_at(job, c, near_y, left),
                      *far = sample_at(job, c, far_y, left);
        for (int x = 0; x < right - left; x++)
            to[x] = (uint8_t)((3 * near[x] + far[x] + 1 + (y & 1)) >> 2);
        return to;
    }
    /* An outer neighbour that no wanted pixel reads may lie outside the blocks: any will do. */
    int first = left / 2, count = (right - 1) / 2 - first + 1;
    int before = left & 1 ? 0 : jpeg_neighbour(left, c->width - 1) - first;
    int after = right & 1 ? 0 : jpeg_neighbour(right - 1, c->width - 1) - first;
    const uint8_t *restrict near = sample_at(job, c, near_y, first), *restrict far = sample_at(
                                                                         job, c, far_y, first);
    uint16_t *restrict sums = (uint16_t *)jpeg_row_buffer(job, 2) + 1;
    for (int i = 0; i < count; i++)
        sums[i] = (uint16_t)(3 * near[i] + far[i]);
    sums[-1] = (uint16_t)(3 * near[before] + far[before]);
    sums[count] = (uint16_t)(3 * near[after] + far[after]);
    bool both_ways = c->upsampling == HR_JPEG_SMOOTH_XY;
    double_row(to, sums, count, both_ways ? 8 : 4, both_ways ? 7 : 8);
    return to + (left & 1);
}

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

/* A row narrower than 16 pixels reads and writes 16, which the scratch memory allows for. */
static void convert_row(uint8_t *to, const uint8_t *luma, const uint8_t *cb, const uint8_t *cr,
                        int width) {
    for (int next = 0; next < width; next += 16) {
        ptrdiff_t x = hr_max(hr_min(next, width - 16), 0);
        convert_16_pixels(to + 3 * x, luma + x, cb + x, cr + x);
    }
}

void hr_jpeg_write_pixels_avx2(const hr_jpeg_job *job) {
    const hr_decode_target *target = &job->target;
    void *output = job->base.output[0];
    const hr_decoding decoding = {.target = target, .output = output, .dtype = HR_UINT8};
    int left = target->region.left, width = target->region.right - left;
    bool in_place = target->colour == HR_COLOUR_RGB && target->pixel_step == 3 && width >= 16;
    for (int y = target->region.top; y < target->region.bottom; y++) {
        const uint8_t *luma = sample_at(job, &job->components[0], y, left);
        if (job->output_components == 1) {
            hr_write_row(&decoding, y, (hr_row){luma, 1, HR_UINT8, left});
            continue;
        }
        uint8_t *row =
            in_place ? hr_target_pixel(target, output, y, left) : jpeg_row_buffer(job, 3);
        convert_row(row, luma, chroma_row(job, 1, y), chroma_row(job, 2, y), width);
        if (!in_place)
            hr_write_row(&decoding, y, (hr_row){row, 3, HR_UINT8, left});
    }
}
