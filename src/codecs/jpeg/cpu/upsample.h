/* Chroma upsampling, in loops that compilers vectorise well. Each variant includes this file, to
 * compile them for its own instruction set. */
#pragma once

#include "codecs/jpeg/cpu/functions.h"

static inline void jpeg_blend_rows(uint8_t *restrict to, const uint8_t *near, const uint8_t *far,
                                   int count, int bias) {
    for (int x = 0; x < count; x++)
        to[x] = (uint8_t)((uint16_t)(3 * near[x] + far[x] + bias) >> 2);
}

static inline void jpeg_double_row(uint8_t *restrict to, const jpeg_chroma_rows *rows,
                                   uint16_t *restrict sums) {
    const jpeg_chroma_rows r = *rows;
    sums[0] = (uint16_t)(3 * r.near[r.before] + r.far[r.before]);
    for (ptrdiff_t i = 0; i < r.count; i++)
        sums[i + 1] = (uint16_t)(3 * r.near[i] + r.far[i]);
    sums[r.count + 1] = (uint16_t)(3 * r.near[r.after] + r.far[r.after]);
    for (ptrdiff_t i = 0; i < r.count; i++) {
        to[2 * i] = (uint8_t)((uint16_t)(3 * sums[i + 1] + sums[i] + r.even_bias) >> 4);
        to[2 * i + 1] = (uint8_t)((uint16_t)(3 * sums[i + 1] + sums[i + 2] + r.odd_bias) >> 4);
    }
}
