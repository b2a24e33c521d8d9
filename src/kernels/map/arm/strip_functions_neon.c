#include "kernels/map/strip_functions.h"

#include "base/loops.h"
#include "kernels/arm/lanes.h"

static inline uint8x16_t saturate_16_bytes(const int32x4_t values[4]) {
    return vqmovn_high_u16(vqmovn_u16(vqmovun_high_s32(vqmovun_s32(values[0]), values[1])),
                           vqmovun_high_s32(vqmovun_s32(values[2]), values[3]));
}

/* The conversion rounds half away from zero, saturates, and makes NaN 0. */
static inline int32x4_t round_to_levels(float32x4_t values) {
    return vcvtaq_s32_f32(values);
}

static void floats_to_bytes(uint8_t *to, const float *from, int count) {
    EACH_STEP (at, count, 16) {
        int32x4_t levels[4];
        HR_UNROLL_WHOLLY
        for (int i = 0; i < 4; i++)
            levels[i] = round_to_levels(vld1q_f32(from + at + 4 * i));
        vst1q_u8(to + at, saturate_16_bytes(levels));
    }
}

static void scale_bytes(uint8_t *to, const uint8_t *from, int count, float times, float plus) {
    EACH_STEP (at, count, 16) {
        uint8x16_t bytes = vld1q_u8(from + at);
        int32x4_t levels[4];
        HR_UNROLL_WHOLLY
        for (int i = 0; i < 4; i++)
            levels[i] = round_to_levels(plus + times * four_floats(bytes, 4 * i));
        vst1q_u8(to + at, saturate_16_bytes(levels));
    }
}

static inline void store_16_levels(int *to, uint8x16_t bytes) {
    HR_UNROLL_WHOLLY
    for (int i = 0; i < 16; i += 4)
        vst1q_s32(to + i, widen_four(bytes, i));
}

static void split_rgb(int *planes, size_t plane_stride, const uint8_t *pixels, int count) {
    EACH_STEP (at, count, 16) {
        uint8x16x3_t channels = vld3q_u8(pixels + 3 * at);
        int *red = planes + at;
        store_16_levels(red, channels.val[0]);
        store_16_levels(red + plane_stride, channels.val[1]);
        store_16_levels(red + 2 * plane_stride, channels.val[2]);
    }
}

static inline uint8x16_t load_16_levels(const int *from) {
    return saturate_16_bytes((const int32x4_t[]){vld1q_s32(from), vld1q_s32(from + 4),
                                                 vld1q_s32(from + 8), vld1q_s32(from + 12)});
}

static void merge_rgb(uint8_t *pixels, const int *planes, size_t plane_stride, int count) {
    EACH_STEP (at, count, 16) {
        const int *red = planes + at;
        const uint8x16x3_t channels = {{load_16_levels(red), load_16_levels(red + plane_stride),
                                        load_16_levels(red + 2 * plane_stride)}};
        vst3q_u8(pixels + 3 * at, channels);
    }
}

/* Compilers vectorise bytes_to_floats well enough. */
void hr_override_strips_neon(hr_strip_functions *functions) {
    functions->floats_to_bytes = floats_to_bytes;
    functions->scale_bytes = scale_bytes;
    functions->split_rgb = split_rgb;
    functions->merge_rgb = merge_rgb;
}
