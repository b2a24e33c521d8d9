/* The inverse DCT of jpeg_inverse_transform, in NEON. Coefficients are in their natural order, a
 * row in each vector, and nothing is ever transposed. */
#include "base/loops.h"
#include "codecs/jpeg/arm/neon.h"

#include <arm_neon.h>

/* Eight 32-bit values. */
typedef struct wide_row {
    int32x4_t left, right;
} wide_row;

/* A multiplication can take its factor from any lane, so a few registers hold all the factors. */
typedef struct factors {
    int16x8_t even, odd, common; /* for the columns */
    /* Item i has what values 2i and 2i + 1 of a row add to its first four samples. The other four
     * samples mirror them. */
    int16x8_t shares[4];
} factors;

/* The lane must be a constant, so these cannot be functions. */
#define MULTIPLY(row, vector, lane)                                                                \
    ((wide_row){vmull_laneq_s16(vget_low_s16(row), vector, lane),                                  \
                vmull_high_laneq_s16(row, vector, lane)})
#define ADD_PRODUCT(sum, row, vector, lane)                                                        \
    ((sum).left = vmlal_laneq_s16((sum).left, vget_low_s16(row), vector, lane),                    \
     (sum).right = vmlal_high_laneq_s16((sum).right, row, vector, lane))

/* Being volatile keeps compilers from building each factor anew where it is used. */
static const volatile factors all_factors = {
    .even = {10703, 4433, -10704},
    .odd = {11363 - 6437, 2260 - 9633, -2259 + 6436, -11362 - 9633, 2261 - 6437, -11363 + 6436},
    .common = {6437, 9633, -6436},
    .shares = {{8192, 8192, 8192, 8192, 11363, 9633, 6437, 2260},
               {10703, 4433, -4433, -10703, 9633, -2259, -11362, -6436},
               {8192, -8192, -8192, 8192, 6437, -11362, 2261, 9633},
               {4433, -10704, 10704, -4433, 2260, -6436, 9633, -11363}},
};

static inline wide_row times_8192(int16x8_t row) {
    return (wide_row){vshll_n_s16(vget_low_s16(row), 13), vshll_high_n_s16(row, 13)};
}

static inline wide_row add(wide_row a, wide_row b) {
    return (wide_row){a.left + b.left, a.right + b.right};
}

static inline wide_row subtract(wide_row a, wide_row b) {
    return (wide_row){a.left - b.left, a.right - b.right};
}

static inline int16x8_t round_columns(wide_row sums) {
    return vqrshrn_high_n_s32(vqrshrn_n_s32(sums.left, 11), sums.right, 11);
}

ALWAYS_INLINE void find_even_parts(wide_row even[4], const int16x8_t v[8], const factors *f) {
    wide_row sum = times_8192(vaddq_s16(v[0], v[4])),
             difference = times_8192(vsubq_s16(v[0], v[4]));
    wide_row outer = MULTIPLY(v[2], f->even, 0), inner = MULTIPLY(v[2], f->even, 1);
    ADD_PRODUCT(outer, v[6], f->even, 1);
    ADD_PRODUCT(inner, v[6], f->even, 2);
    even[0] = add(sum, outer);
    even[1] = add(difference, inner);
    even[2] = subtract(difference, inner);
    even[3] = subtract(sum, outer);
}

/* Parts 0 and 2 have two products in common, as do 1 and 3. Each then adds what its row of the
 * matrix still lacks. */
ALWAYS_INLINE void find_odd_parts(wide_row odd[4], const int16x8_t v[8], const factors *f) {
    int16x8_t one_and_five = vaddq_s16(v[1], v[5]), three_and_seven = vaddq_s16(v[3], v[7]);
    odd[0] = MULTIPLY(one_and_five, f->common, 0);
    odd[1] = MULTIPLY(one_and_five, f->common, 1);
    ADD_PRODUCT(odd[0], three_and_seven, f->common, 1);
    ADD_PRODUCT(odd[1], three_and_seven, f->common, 2);
    odd[2] = odd[0];
    odd[3] = odd[1];
    ADD_PRODUCT(odd[0], v[1], f->odd, 0);
    ADD_PRODUCT(odd[0], v[7], f->odd, 1);
    ADD_PRODUCT(odd[1], v[3], f->odd, 2);
    ADD_PRODUCT(odd[1], v[5], f->odd, 3);
    ADD_PRODUCT(odd[2], v[3], f->odd, 3);
    ADD_PRODUCT(odd[2], v[5], f->odd, 4);
    ADD_PRODUCT(odd[3], v[1], f->odd, 1);
    ADD_PRODUCT(odd[3], v[7], f->odd, 5);
}

/* Both parts rely on this: the sum of two safe values fits in 16 bits. */
ALWAYS_INLINE void transform_columns(int16x8_t v[8], const factors *f) {
    wide_row even[4], odd[4];
    find_even_parts(even, v, f);
    find_odd_parts(odd, v, f);
    HR_UNROLL_WHOLLY
    for (int i = 0; i < 4; i++) {
        v[i] = round_columns(add(even[i], odd[i]));
        v[7 - i] = round_columns(subtract(even[i], odd[i]));
    }
}

/* Gives samples 0 1 2 3 7 6 5 4, less 128, with two fraction bits. */
ALWAYS_INLINE int16x8_t transform_row(int16x8_t row, const int16x8_t shares[4]) {
    int32x4_t even = vmull_laneq_s16(vget_low_s16(shares[0]), row, 0);
    int32x4_t odd = vmull_high_laneq_s16(shares[0], row, 1);
    even = vmlal_laneq_s16(even, vget_low_s16(shares[1]), row, 2);
    odd = vmlal_high_laneq_s16(odd, shares[1], row, 3);
    even = vmlal_laneq_s16(even, vget_low_s16(shares[2]), row, 4);
    odd = vmlal_high_laneq_s16(odd, shares[2], row, 5);
    even = vmlal_laneq_s16(even, vget_low_s16(shares[3]), row, 6);
    odd = vmlal_high_laneq_s16(odd, shares[3], row, 7);
    return vsubhn_high_s32(vaddhn_s32(even, odd), even, odd);
}

/* Flipping the top bit of a signed byte adds 128. */
ALWAYS_INLINE void store_two_rows(uint8_t *to, size_t stride, int16x8_t upper, int16x8_t lower) {
    const uint8x16_t in_order = {0, 1, 2, 3, 7, 6, 5, 4, 8, 9, 10, 11, 15, 14, 13, 12};
    int8x16_t centred = vqrshrn_high_n_s16(vqrshrn_n_s16(upper, 2), lower, 2);
    uint8x16_t samples = vqtbl1q_u8(vreinterpretq_u8_s8(centred), in_order) ^ 0x80;
    vst1_u8(to, vget_low_u8(samples));
    vst1_u8(to + stride, vget_high_u8(samples));
}

static inline uint16x8_t magnitudes(int16x8_t values) {
    return vreinterpretq_u16_s16(vabsq_s16(values));
}

/* Returns zeros if all values are safe. */
ALWAYS_INLINE uint16x8_t transform_block(const int16_t *coefficients,
                                         const jpeg_quantizers *quantizers, const factors *f,
                                         uint8_t *to, size_t stride) {
    int16x8_t v[8];
    uint16x8_t excess = vdupq_n_u16(0), sizes = excess;
    HR_UNROLL_WHOLLY
    for (size_t i = 0; i < 8; i++) {
        int16x8_t row = vld1q_s16(coefficients + 8 * i);
        excess |= vqsubq_u16(magnitudes(row),
                             vreinterpretq_u16_s16(vld1q_s16(quantizers->largest_safe + 8 * i)));
        v[i] = vmulq_s16(row, vld1q_s16(quantizers->factors + 8 * i));
    }
    transform_columns(v, f);
    HR_UNROLL_WHOLLY
    for (size_t i = 0; i < 8; i += 2) {
        sizes |= magnitudes(v[i]) | magnitudes(v[i + 1]);
        store_two_rows(to + i * stride, stride, transform_row(v[i], f->shares),
                       transform_row(v[i + 1], f->shares));
    }
    return excess | vqsubq_u16(sizes, vdupq_n_u16(JPEG_LARGEST_SAFE_VALUE));
}

bool hr_jpeg_transform_blocks_neon(const jpeg_block_run *run, const jpeg_quantizers *quantizers) {
    const jpeg_block_run r = *run;
    const factors f = all_factors;
    uint16x8_t excess = vdupq_n_u16(0);
    for (size_t i = 0; i < (size_t)r.count; i++)
        excess |= transform_block(r.coefficients + i * r.coefficient_step, quantizers, &f,
                                  r.samples + i * r.sample_step, r.row_stride);
    return vmaxvq_u16(excess) == 0;
}
