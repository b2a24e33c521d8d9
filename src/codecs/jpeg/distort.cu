/* The scratch memory holds the three planes. Their sizes are whole blocks, and the luma's is twice
 * the chroma's. */
#include "codecs/jpeg/distort.h"

#include "codecs/jpeg/arithmetic.h"
#include "kernels/block.h"
#include "kernels/map/strips.h"

HR_INLINE uint32_t chroma_extent(int pixels) {
    return 8 * hr_divide_up((uint32_t)pixels, 16);
}

HR_INLINE hr_rows chroma_rows(const hr_distort_job *job) {
    return hr_rows_of(chroma_extent(job->height), chroma_extent(job->width));
}

HR_INLINE uint8_t *distorted_row(const hr_distort_job *job, int component, uint32_t y) {
    hr_rows chroma = chroma_rows(job);
    size_t row = component ? (size_t)(3 + component) * chroma.count + y : 2 * (size_t)y;
    return (uint8_t *)job->base.scratch + row * chroma.length;
}

/* A place is a pair of pixels. */
typedef int pair_levels[3][HR_STRIP_ITEMS][2];

HR_INLINE void load_pairs(pair_levels v, hr_row_span span, int first, int length,
                          const uint8_t *row, int width) {
    int whole = hr_clamp(width / 2 - first, 0, length);
    if (whole)
        hr_load_rgb_strip((int *)v, span, whole, row + 6 * (size_t)first, 2);
    HR_STRIP_FOR (n, i, span, whole, length)
        for (int c = 0; c < 3; c++)
            v[c][n][0] = v[c][n][1] = row[3 * (width - 1) + c];
}

/* Past the image, the last column is repeated. So is the last row of luma, and that of chroma. */
HR_INLINE void split_span(const hr_distort_job *job, hr_row_span span) {
    span.items /= 2;
    const uint8_t *image = (const uint8_t *)job->base.input[0];
    int width = job->width, last = job->height - 1, top = hr_min(2 * (int)span.row, last & ~1);
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        int blues[HR_STRIP_ITEMS], reds[HR_STRIP_ITEMS], lumas[HR_STRIP_ITEMS];
        HR_WHOLE_STRIP_FOR (n, i, span, length)
            blues[n] = reds[n] = 1 + ((first + (int)i) & 1);
        HR_ROLLED
        for (int k = 0; k < 2; k++) {
            pair_levels v;
            load_pairs(v, span, first, length, image + (size_t)hr_min(top + k, last) * width * 3,
                       width);
            HR_STRIP_FOR (n, i, span, 0, length) {
                lumas[n] = 0;
                for (int half = 0; half < 2; half++) {
                    int r = v[0][n][half] - v[1][n][half], g = v[1][n][half], b = v[2][n][half] - g;
                    blues[n] += (32768 * b - 11059 * r + 0x807FFF) >> 16;
                    reds[n] += (32768 * r - 5329 * b + 0x807FFF) >> 16;
                    lumas[n] |= (g + ((19595 * r + 7471 * b + 32768) >> 16)) << 8 * half;
                }
            }
            for (int row = top < 2 * (int)span.row ? 0 : k; row <= k; row++) {
                uint16_t *pairs = (uint16_t *)distorted_row(job, 0, 2 * span.row + row) + first;
                HR_STRIP_FOR (n, i, span, 0, length)
                    pairs[i] = (uint16_t)lumas[n];
            }
        }
        uint8_t *__restrict__ blue = distorted_row(job, 1, span.row) + first;
        uint8_t *__restrict__ red = distorted_row(job, 2, span.row) + first;
        HR_STRIP_FOR (n, i, span, 0, length) {
            blue[i] = (uint8_t)(blues[n] >> 2);
            red[i] = (uint8_t)(reds[n] >> 2);
        }
    }
}

HR_SPAN_PASS(hr_distort_split_pass, hr_distort_job, chroma_rows, split_span);

/* The transpose of jpeg_inverse_transform. */
HR_INLINE void forward_transform(int *v, size_t step, int shift) {
    int s[4], d[4], bias = 1 << (shift - 1);
    HR_UNROLL
    for (size_t i = 0; i < 4; i++) {
        s[i] = v[i * step] + v[(7 - i) * step];
        d[i] = v[i * step] - v[(7 - i) * step];
    }
    v[0] = (8192 * (s[0] + s[3] + s[1] + s[2]) + bias) >> shift;
    v[4 * step] = (8192 * (s[0] + s[3] - s[1] - s[2]) + bias) >> shift;
    v[2 * step] = (10703 * (s[0] - s[3]) + 4433 * (s[1] - s[2]) + bias) >> shift;
    v[6 * step] = (4433 * (s[0] - s[3]) - 10704 * (s[1] - s[2]) + bias) >> shift;
    v[step] = (11363 * d[0] + 9633 * d[1] + 6437 * d[2] + 2260 * d[3] + bias) >> shift;
    v[3 * step] = (9633 * d[0] - 2259 * d[1] - 11362 * d[2] - 6436 * d[3] + bias) >> shift;
    v[5 * step] = (6437 * d[0] - 11362 * d[1] + 2261 * d[2] + 9633 * d[3] + bias) >> shift;
    v[7 * step] = (2260 * d[0] - 6436 * d[1] + 9633 * d[2] - 11363 * d[3] + bias) >> shift;
}

/* The coefficient is 8 times too large. */
HR_INLINE int requantize(int coefficient, hr_quantizer q) {
    uint32_t size = (uint32_t)(coefficient < 0 ? -coefficient : coefficient);
    size = (((size + 4 * q.step) >> 3) * q.reciprocal >> HR_QUANTIZER_BITS) * q.step;
    return coefficient < 0 ? -(int)size : (int)size;
}

/* The CPU transforms several blocks at once, one in each element of a vector; a GPU thread takes
 * one. If this loop were unrolled, GCC would vectorise the loop around it instead. */
#ifdef __CUDACC__
enum { BLOCKS_AT_ONCE = 1 };
#define EACH_BLOCK(n) for (int n = 0; n < 1; n++)
#else
enum { BLOCKS_AT_ONCE = 16 };
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define EACH_BLOCK(n) _Pragma("GCC unroll 1") for (int n = 0; n < BLOCKS_AT_ONCE; n++)
#endif

/* Sample (y, x) of block n is v[8 * y + x][n]. */
HR_INLINE void distort_blocks(int (*v)[BLOCKS_AT_ONCE], const hr_quantizer *quantizers) {
    HR_UNROLL
    for (size_t y = 0; y < 8; y++)
        EACH_BLOCK (n)
            forward_transform(&v[8 * y][n], BLOCKS_AT_ONCE, 11);
    HR_UNROLL
    for (size_t x = 0; x < 8; x++)
        EACH_BLOCK (n)
            forward_transform(&v[x][n], 8 * (size_t)BLOCKS_AT_ONCE, 15);
    HR_UNROLL
    for (size_t i = 0; i < 64; i++) {
        hr_quantizer quantizer = quantizers[i];
        EACH_BLOCK (n)
            v[i][n] = requantize(v[i][n], quantizer);
    }
    HR_UNROLL
    for (size_t x = 0; x < 8; x++)
        EACH_BLOCK (n)
            jpeg_inverse_transform(&v[x][n], 8 * (size_t)BLOCKS_AT_ONCE, 1 << 10, 11);
    HR_UNROLL
    for (size_t y = 0; y < 8; y++)
        EACH_BLOCK (n)
            jpeg_inverse_transform(&v[8 * y][n], BLOCKS_AT_ONCE, (1 << 17) + (128 << 18), 18);
}

/* One row of work for each row of blocks: first the luma's, then each chroma's, which are half as
 * long. */
HR_INLINE hr_rows block_rows(const hr_distort_job *job) {
    return hr_rows_of(chroma_rows(job).count / 2, chroma_rows(job).length / 4);
}

typedef struct __attribute__((aligned(8))) block_row {
    uint32_t halves[2];
} block_row;

HR_INLINE void distort_span(const hr_distort_job *job, hr_row_span span) {
    uint32_t luma_rows = chroma_rows(job).count / 4, is_chroma = span.row >= luma_rows;
    size_t stride = (size_t)chroma_rows(job).length / 8 * (2 - is_chroma); /* in rows of a block */
    uint8_t *top = is_chroma ? distorted_row(job, 1, 8 * (span.row - luma_rows))
                             : distorted_row(job, 0, 8 * span.row);
    int end = hr_min(span.end, (int)stride);
    for (int first = span.begin + span.thread; first < end;
         first += span.threads * BLOCKS_AT_ONCE) {
        int v[64][BLOCKS_AT_ONCE], count = hr_min(end - first, BLOCKS_AT_ONCE);
        block_row *samples = (block_row *)top + first;
        HR_UNROLL
        for (size_t y = 0; y < 8; y++)
            EACH_BLOCK (n) { /* blocks past `count` belong to another span, or lie in the slack */
                const block_row row = samples[y * stride + n];
                HR_UNROLL_BY_8
                for (size_t x = 0; x < 8; x++)
                    v[8 * y + x][n] = (int)(row.halves[x / 4] >> x % 4 * 8 & 255) - 128;
            }
        distort_blocks(v, job->quantizers[is_chroma]);
        HR_UNROLL
        for (size_t y = 0; y < 8; y++) {
            block_row rows[BLOCKS_AT_ONCE];
            EACH_BLOCK (n) {
                int row[8];
                HR_UNROLL_BY_8
                for (size_t x = 0; x < 8; x++)
                    row[x] = v[8 * y + x][n];
                rows[n].halves[0] = hr_pack_bytes(row);
                rows[n].halves[1] = hr_pack_bytes(row + 4);
            }
            if (count == BLOCKS_AT_ONCE)
                EACH_BLOCK (n)
                    samples[y * stride + n] = rows[n];
            else
                memcpy(samples + y * stride, rows, (size_t)count * sizeof(block_row));
        }
    }
}

HR_SPAN_PASS_WITH(hr_distort_blocks_pass, hr_distort_job, 128, block_rows, distort_span);

/* The chroma at pixel 2 * x + half, from two rows and the column `side` beside x. */
HR_INLINE int smooth_chroma(const uint8_t *near, const uint8_t *far, hr_place x, hr_place side,
                            int half) {
    return ((3 * (3 * near[x] + far[x]) + 3 * near[side] + far[side] + 8 - half) >> 4) - 128;
}

HR_INLINE hr_rows pixel_pair_rows(const hr_distort_job *job) {
    return hr_rows_of((uint32_t)job->height, (uint32_t)(job->width + 1) / 2);
}

HR_INLINE void merge_span(const hr_distort_job *job, hr_row_span span) {
    span.items /= 2;
    int y = (int)span.row, width = job->width, last = (width - 1) / 2;
    bool smooths = last > 1; /* or else libjpeg repeats the samples */
    uint32_t beside = (uint32_t)(smooths ? jpeg_neighbour(y, (job->height - 1) / 2) : y / 2);
    const uint8_t *luma = distorted_row(job, 0, span.row);
    const uint8_t *blue = distorted_row(job, 1, span.row / 2),
                  *far_blue = distorted_row(job, 1, beside);
    const uint8_t *red = distorted_row(job, 2, span.row / 2),
                  *far_red = distorted_row(job, 2, beside);
    uint8_t *__restrict__ to = (uint8_t *)job->base.output[0] + (size_t)y * width * 3;
    HR_EACH_STRIP (first, length, span, hr_max(span.begin, 1), hr_min(span.end, last)) {
        int16_t cb[2][HR_STRIP_ITEMS], cr[2][HR_STRIP_ITEMS];
        pair_levels v;
        HR_WHOLE_STRIP_FOR (n, i, span, length)
            for (int half = 0; half < 2; half++) {
                hr_place x = first + i, side = x + 2 * (hr_place)half - 1;
                cb[half][n] = (int16_t)smooth_chroma(blue, far_blue, x, side, half);
                cr[half][n] = (int16_t)smooth_chroma(red, far_red, x, side, half);
            }
        HR_WHOLE_STRIP_FOR (n, i, span, length) {
            int lumas = ((const uint16_t *)luma)[first + i];
            for (int c = 0; c < 3; c++)
                for (int half = 0; half < 2; half++)
                    v[c][n][half] =
                        jpeg_channel_of(c, lumas >> 8 * half & 255, cb[half][n], cr[half][n]);
        }
        hr_store_rgb_strip((int *)v, span, length, to + 6 * (size_t)first, 2);
    }
    HR_SPAN_FOR (i, span, 0, span.begin ? 0 : hr_min(width, width - 2 * last + 2)) {
        int x = i < 2 ? (int)i : 2 * last + (int)i - 2,
            side = smooths ? jpeg_neighbour(x, last) : x / 2;
        jpeg_put_ycbcr(to + 3 * (size_t)x, HR_COLOUR_RGB, luma[x],
                       smooth_chroma(blue, far_blue, x / 2, side, x % 2),
                       smooth_chroma(red, far_red, x / 2, side, x % 2));
    }
}

HR_SPAN_PASS(hr_distort_merge_pass, hr_distort_job, pixel_pair_rows, merge_span);

#ifndef __CUDACC__
static size_t distort_scratch_bytes(const void *job) {
    return 6 * (size_t)chroma_rows(job).count * chroma_rows(job).length;
}

const hr_kernel hr_distort_kernel = {
    .job_size = sizeof(hr_distort_job),
    .passes = {&hr_distort_split_pass, &hr_distort_blocks_pass, &hr_distort_merge_pass},
    .scratch_bytes = distort_scratch_bytes,
};
#endif
