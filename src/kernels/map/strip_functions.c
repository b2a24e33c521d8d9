#include "kernels/map/strip_functions.h"

#include "base/cpu.h"
#include "kernels/convert.h"

static void bytes_to_floats(float *restrict to, const uint8_t *restrict from, int count) {
    for (int i = 0; i < count; i++)
        to[i] = hr_float_of_byte(from[i]);
}

static void floats_to_bytes(uint8_t *restrict to, const float *restrict from, int count) {
    for (int i = 0; i < count; i++)
        to[i] = hr_round_to_byte(from[i]);
}

static void scale_bytes(uint8_t *to, const uint8_t *from, int count, float times, float plus) {
    for (int i = 0; i < count; i++)
        to[i] = hr_round_to_byte(plus + times * hr_float_of_byte(from[i]));
}

static void split_rgb(int *restrict planes, size_t plane_stride, const uint8_t *restrict pixels,
                      int count) {
    for (size_t i = 0; i < (size_t)count; i++)
        for (size_t c = 0; c < 3; c++)
            planes[c * plane_stride + i] = pixels[3 * i + c];
}

static void merge_rgb(uint8_t *restrict pixels, const int *restrict planes, size_t plane_stride,
                      int count) {
    for (size_t i = 0; i < (size_t)count; i++)
        for (size_t c = 0; c < 3; c++)
            pixels[3 * i + c] = (uint8_t)hr_clamp_to_byte(planes[c * plane_stride + i]);
}

hr_strip_functions hr_strip_dispatch;

static void fill_dispatch(unsigned flags) {
    hr_strip_dispatch =
        (hr_strip_functions){bytes_to_floats, floats_to_bytes, scale_bytes, split_rgb, merge_rgb};
#ifdef __x86_64__
    if (flags & HR_CPU_AVX2)
        hr_override_strips_avx2(&hr_strip_dispatch);
#elif defined(__aarch64__)
    if (flags & HR_CPU_NEON)
        hr_override_strips_neon(&hr_strip_dispatch);
#endif
}

HR_CPU_TABLE(hr_strip_dispatch, fill_dispatch);
