/* Counter-based random numbers. Every value is a function of a key, a position and a draw number.
 * These functions fix the random streams, which stay the same between releases. */
#pragma once

#include "base/portable.h"

/* Philox needs none of these, and they would make every file ten times as long to parse. */
#define R123_USE_SSE 0
#define R123_USE_X86INTRIN_H 0
#define R123_USE_IA32INTRIN_H 0
#define R123_USE_XMMINTRIN_H 0
#define R123_USE_EMMINTRIN_H 0
#define R123_USE_SMMINTRIN_H 0
#define R123_USE_WMMINTRIN_H 0
#include <Random123/philox.h>

typedef struct hr_random {
    uint64_t key;      /* one for each random operator */
    uint64_t position; /* one for each sample that it sees */
} hr_random;

/* All four words of a draw. */
HR_INLINE philox4x32_ctr_t hr_random_words(hr_random random, uint64_t draw) {
    philox4x32_ctr_t counter = {{(uint32_t)draw, (uint32_t)(draw >> 32), (uint32_t)random.position,
                                 (uint32_t)(random.position >> 32)}};
    philox4x32_key_t key = {{(uint32_t)random.key, (uint32_t)(random.key >> 32)}};
    return philox4x32_R(10, counter, key);
}

HR_INLINE uint64_t hr_random_bits(hr_random random, uint64_t draw) {
    philox4x32_ctr_t bits = hr_random_words(random, draw);
    return (uint64_t)bits.v[1] << 32 | bits.v[0];
}

/* In [0, 1). */
HR_INLINE double hr_random_unit(hr_random random, uint64_t draw) {
    return (double)(hr_random_bits(random, draw) >> 11) * (1.0 / 9007199254740992.0);
}

/* In [0, count). */
HR_INLINE int hr_random_below(hr_random random, uint64_t draw, int count) {
    return (int)(hr_random_unit(random, draw) * count);
}
