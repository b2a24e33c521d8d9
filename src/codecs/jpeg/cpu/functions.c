#include "codecs/jpeg/cpu/functions.h"

#include "base/cpu.h"
#include "codecs/jpeg/cpu/upsample.h"

#include <stdlib.h>

static void order_coefficients(uint8_t places[64]) {
    memcpy(places, jpeg_natural_order, sizeof jpeg_natural_order);
}

static bool are_safe(const int values[64]) {
    int magnitudes = 0;
    for (int i = 0; i < 64; i++)
        magnitudes |= abs(values[i]);
    return magnitudes <= JPEG_LARGEST_SAFE_VALUE;
}

/* Transforms the columns, and transposes the result. Calling it twice therefore transforms a block,
 * with both loops going across adjacent values, which compilers vectorise. */
static inline void transform_and_transpose(int *restrict to, int *restrict from, int bias,
                                           int shift) {
    for (int column = 0; column < 8; column++)
        jpeg_inverse_transform(from + column, 8, bias, shift);
    for (int y = 0; y < 8; y++)
        for (int x = 0; x < 8; x++)
            to[8 * x + y] = from[8 * y + x];
}

static bool transform_block(const int16_t *coefficients, const jpeg_quantizers *quantizers,
                            uint8_t *to, size_t stride) {
    int values[64], transposed[64];
    int is_too_large = 0;
    for (int i = 0; i < 64; i++) {
        is_too_large |= abs(coefficients[i]) > quantizers->largest_safe[i];
        values[i] = coefficients[i] * quantizers->factors[i];
    }
    if (is_too_large)
        return false;
    transform_and_transpose(transposed, values, 1 << 10, 11);
    if (!are_safe(transposed))
        return false;
    transform_and_transpose(values, transposed, (1 << 17) + (128 << 18), 18);
    uint8_t samples[64];
    for (int i = 0; i < 64; i++)
        samples[i] = (uint8_t)hr_clamp_to_byte(values[i]);
    for (size_t y = 0; y < 8; y++)
        memcpy(to + y * stride, samples + 8 * y, 8);
    return true;
}

static bool transform_blocks(const jpeg_block_run *run, const jpeg_quantizers *quantizers) {
    for (size_t i = 0; i < (size_t)run->count; i++)
        if (!transform_block(run->coefficients + i * run->coefficient_step, quantizers,
                             run->samples + i * run->sample_step, run->row_stride))
            return false;
    return true;
}

static void convert_row(uint8_t *restrict to, const uint8_t *luma, const uint8_t *cb,
                        const uint8_t *cr, int width) {
    for (ptrdiff_t x = 0; x < width; x++)
        for (int c = 0; c < 3; c++)
            to[3 * x + c] =
                (uint8_t)hr_clamp_to_byte(jpeg_channel_of(c, luma[x], cb[x] - 128, cr[x] - 128));
}

const hr_jpeg_functions hr_portable_jpeg = {
    .decode_baseline = hr_jpeg_decode_baseline,
    .decode_progressive = hr_jpeg_decode_progressive,
    .order_coefficients = order_coefficients,
    .transform_blocks = transform_blocks,
    .blend_rows = jpeg_blend_rows,
    .double_row = jpeg_double_row,
    .convert_row = convert_row,
};

hr_jpeg_functions hr_jpeg_dispatch;

static void fill_dispatch(unsigned flags) {
    hr_jpeg_dispatch = hr_portable_jpeg;
#ifdef __x86_64__
    if (flags & HR_CPU_AVX2)
        hr_override_jpeg_avx2(&hr_jpeg_dispatch);
#elif defined(__aarch64__)
    if (flags & HR_CPU_NEON)
        hr_override_jpeg_neon(&hr_jpeg_dispatch);
#endif
}

HR_CPU_TABLE(hr_jpeg_dispatch, fill_dispatch);
