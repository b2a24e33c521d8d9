/* Loading and storing strips of bytes, which compilers vectorise badly. Each function takes at
 * least HR_LEAST_WIDE_STRIP elements or pixels, and touches nothing outside them. */
#pragma once

#include "base/portable.h"

enum { HR_LEAST_WIDE_STRIP = 16 };

void hr_bytes_to_floats_avx2(float *to, const uint8_t *from, int count);
/* As hr_round_to_byte. */
void hr_floats_to_bytes_avx2(uint8_t *to, const float *from, int count);
void hr_scale_bytes_avx2(uint8_t *to, const uint8_t *from, int count, float times, float plus);
void hr_split_rgb_avx2(int *planes, size_t plane_stride, const uint8_t *pixels, int count);
/* Saturates. */
void hr_merge_rgb_avx2(uint8_t *pixels, const int *planes, size_t plane_stride, int count);
