/* Moving bytes into NEON's 32-bit lanes. */
#pragma once

#include "base/portable.h"

#include <arm_neon.h>

/* Four bytes from index `first` on, one in each lane. A look-up gives 0 for an index that is too
 * large, so this takes one instruction, where widening twice takes two. */
static inline int32x4_t widen_four(uint8x16_t bytes, uint32_t first) {
    const uint32_t zeros = 0xFFFFFF00;
    const uint32x4_t indices = {zeros + first, zeros + first + 1, zeros + first + 2,
                                zeros + first + 3};
    return vreinterpretq_s32_u8(vqtbl1q_u8(bytes, vreinterpretq_u8_u32(indices)));
}

static inline float32x4_t four_floats(uint8x16_t bytes, uint32_t first) {
    return vcvtq_f32_s32(widen_four(bytes, first));
}
