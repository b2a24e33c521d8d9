/* The CPU's functions for loading and storing strips of bytes, which compilers vectorise badly. */
#pragma once

#include "base/portable.h"

enum { HR_LEAST_DISPATCHED_STRIP = 16 };

/* Each takes at least HR_LEAST_DISPATCHED_STRIP elements or pixels, and touches nothing outside
 * them. */
typedef struct hr_strip_functions {
    void (*bytes_to_floats)(float *to, const uint8_t *from, int count);
    /* Rounds and saturates as hr_round_to_byte does. */
    void (*floats_to_bytes)(uint8_t *to, const float *from, int count);
    /* Writes plus + times * byte, rounded in the same way. */
    void (*scale_bytes)(uint8_t *to, const uint8_t *from, int count, float times, float plus);
    void (*split_rgb)(int *planes, size_t plane_stride, const uint8_t *pixels, int count);
    /* Saturates. */
    void (*merge_rgb)(uint8_t *pixels, const int *planes, size_t plane_stride, int count);
} hr_strip_functions;

extern hr_strip_functions hr_strip_dispatch;

void hr_override_strips_avx2(hr_strip_functions *functions);
void hr_override_strips_neon(hr_strip_functions *functions);
