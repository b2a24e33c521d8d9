/* Chroma upsampling and colour conversion in NEON, and the list of what NEON overrides. */
#include "base/loops.h"
#include "codecs/jpeg/arm/neon.h"

#include <arm_neon.h>

/* 3 * near + far, for 8 samples from index `at` on. These sums are scaled by 16, so that a result
 * is the high byte of its lane. */
static inline uint16x8_t blend(const jpeg_chroma_rows *rows, ptrdiff_t at) {
    return vmlal_u8(vshll_n_u8(vld1_u8(rows->far + at), 4), vld1_u8(rows->near + at),
                    vdup_n_u8(3 * 16));
}

static inline uint16x8_t blend_one(const jpeg_chroma_rows *rows, ptrdiff_t at) {
    return vdupq_n_u16((uint16_t)(16 * (3 * rows->near[at] + rows->far[at])));
}

/* The last lane of `before` and the first of `after` are the neighbours of the 8 sums. */
static inline void double_8_samples(uint8_t *to, const jpeg_chroma_rows *rows, uint16x8_t before,
                                    uint16x8_t sums, uint16x8_t after) {
    uint16x8_t even =
        vmlaq_n_u16(vextq_u16(before, sums, 7), sums, 3) + (uint16_t)(16 * rows->even_bias);
    uint16x8_t odd =
        vmlaq_n_u16(vextq_u16(sums, after, 1), sums, 3) + (uint16_t)(16 * rows->odd_bias);
    vst1q_u8(to, vtrn2q_u8(vreinterpretq_u8_u16(even), vreinterpretq_u8_u16(odd)));
}

/* The sums stay in registers. The last 8 samples may overlap those before them. */
static void double_row(uint8_t *to, const jpeg_chroma_rows *rows, uint16_t *scratch) {
    const jpeg_chroma_rows r = *rows;
    if (r.count <= 8) {
        hr_portable_jpeg.double_row(to, rows, scratch);
        return;
    }
    const ptrdiff_t last = r.count - 8;
    uint16x8_t before = blend_one(&r, r.before), sums = blend(&r, 0);
    ptrdiff_t at = 0;
    for (; at + 8 < last; at += 8) {
        uint16x8_t after = blend(&r, at + 8);
        double_8_samples(to + 2 * at, &r, before, sums, after);
        before = sums;
        sums = after;
    }
    double_8_samples(to + 2 * at, &r, before, sums, blend_one(&r, at + 8));
    double_8_samples(to + 2 * last, &r, blend_one(&r, last - 1), blend(&r, last),
                     blend_one(&r, r.after));
}

/* value * (1 + fraction / 32768), rounded. */
static inline int16x8_t scale(int16x8_t value, int16_t fraction) {
    return value + vqrdmulhq_n_s16(value, fraction);
}

static inline int16x8_t green_share(int16x8_t cb, int16x8_t cr) {
    enum { OF_CB = -22554 / 2, OF_CR = -46802 / 2 };
    int32x4_t low = vmlal_n_s16(vmull_n_s16(vget_low_s16(cb), OF_CB), vget_low_s16(cr), OF_CR);
    int32x4_t high = vmlal_high_n_s16(vmull_high_n_s16(cb, OF_CB), cr, OF_CR);
    return vrshrn_high_n_s32(vrshrn_n_s32(low, 15), high, 15);
}

typedef struct sixteen {
    int16x8_t low, high;
} sixteen;

static inline sixteen load_chroma(const uint8_t *from) {
    const uint8x16_t bytes = vld1q_u8(from), middle = vdupq_n_u8(128);
    return (sixteen){vreinterpretq_s16_u16(vsubl_u8(vget_low_u8(bytes), vget_low_u8(middle))),
                     vreinterpretq_s16_u16(vsubl_high_u8(bytes, middle))};
}

static inline uint8x16_t add_to_luma(uint8x16_t luma, int16x8_t low, int16x8_t high) {
    uint16x8_t first = vaddw_u8(vreinterpretq_u16_s16(low), vget_low_u8(luma));
    uint16x8_t second = vaddw_high_u8(vreinterpretq_u16_s16(high), luma);
    return vqmovun_high_s16(vqmovun_s16(vreinterpretq_s16_u16(first)),
                            vreinterpretq_s16_u16(second));
}

/* The factors of jpeg_channel_of are halved, to fit in 16 bits. Red's is odd, but its lost bit
 * changes the result for none of the 256 values. A row narrower than 16 pixels reads and writes 16,
 * which JPEG_LEAST_ROW_ROOM allows. */
static void convert_row(uint8_t *to, const uint8_t *lumas, const uint8_t *cbs, const uint8_t *crs,
                        int width) {
    enum { RED = (91881 - 65536) / 2, BLUE = (116130 - 65536) / 2 };
    EACH_STEP (x, hr_max(width, JPEG_LEAST_ROW_ROOM), 16) {
        const uint8x16_t luma = vld1q_u8(lumas + x);
        const sixteen cb = load_chroma(cbs + x), cr = load_chroma(crs + x);
        const uint8x16x3_t pixels = {{
            add_to_luma(luma, scale(cr.low, RED), scale(cr.high, RED)),
            add_to_luma(luma, green_share(cb.low, cr.low), green_share(cb.high, cr.high)),
            add_to_luma(luma, scale(cb.low, BLUE), scale(cb.high, BLUE)),
        }};
        vst3q_u8(to + 3 * x, pixels);
    }
}

void hr_override_jpeg_neon(hr_jpeg_functions *functions) {
    functions->transform_blocks = hr_jpeg_transform_blocks_neon;
    functions->double_row = double_row;
    functions->convert_row = convert_row;
}
