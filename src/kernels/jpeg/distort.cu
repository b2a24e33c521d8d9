/* The scratch memory holds the three planes. Their sizes are whole blocks, and the luma's is twice
 * the chroma's. */
#include "kernels/jpeg/distort.h"

#include "kernels/jpeg/arithmetic.h"
#include "kernels/spans.h"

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

typedef struct chroma_pair {
    int blue, red;
} chroma_pair;

HR_INLINE uint8_t split_pixel(const uint8_t *pixel, chroma_pair *sums) {
    int r = pixel[0], g = pixel[1], b = pixel[2];
    sums->blue += (32768 * b - 11059 * r - 21709 * g + 0x807FFF) >> 16;
    sums->red += (32768 * r - 27439 * g - 5329 * b + 0x807FFF) >> 16;
    return (uint8_t)((19595 * r + 38470 * g + 7471 * b + 32768) >> 16);
}

/* Past the image, the last column is repeated. So is the last row of luma, and that of chroma. */
HR_INLINE void split_span(const hr_distort_job *job, hr_row_span span) {
    const uint8_t *image = (const uint8_t *)job->base.input[0];
    int width = job->width, last = job->height - 1, top = hr_min(2 * (int)span.row, last & ~1);
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        chroma_pair sums[HR_STRIP_ITEMS];
        HR_STRIP_FOR (item, i, span, 0, length)
            sums[item].blue = sums[item].red = 1 + (int)((first + i) & 1);
        int whole = hr_clamp(width / 2 - first, 0, length);
        for (int k = 0; k < 2; k++) {
            const uint8_t *__restrict__ from = image + (size_t)hr_min(top + k, last) * width * 3;
            uint8_t *__restrict__ luma =
                distorted_row(job, 0, 2 * span.row + k) + 2 * (size_t)first;
            HR_STRIP_FOR (item, i, span, 0, whole)
                for (int half = 0; half < 2; half++)
                    luma[2 * i + half] =
                        split_pixel(from + 6 * (first + i) + 3 * (size_t)half, &sums[item]);
            HR_STRIP_FOR (item, i, span, whole, length)
                for (int half = 0; half < 2; half++)
                    luma[2 * i + half] = split_pixel(from + 3 * (size_t)(width - 1), &sums[item]);
        }
        if (top < 2 * (int)span.row) {
            uint8_t *luma = distorted_row(job, 0, 2 * span.row) + 2 * (size_t)first;
            HR_STRIP_FOR (item, i, span, 0, length)
                memcpy(luma + 2 * i, luma + 2 * (chroma_rows(job).length + i), 2);
        }
        uint8_t *__restrict__ blue = distorted_row(job, 1, span.row) + first;
        uint8_t *__restrict__ red = distorted_row(job, 2, span.row) + first;
        HR_STRIP_FOR (item, i, span, 0, length) {
            blue[i] = (uint8_t)(sums[item].blue >> 2);
            red[i] = (uint8_t)(sums[item].red >> 2);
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

/* The CPU takes a vector of blocks at once, and a thread of the GPU one. */
#ifdef __CUDACC__
enum { BLOCKS_AT_ONCE = 1 };
#else
enum { BLOCKS_AT_ONCE = 16 };
#endif

#define EACH_BLOCK(n) for (int n = 0; n < BLOCKS_AT_ONCE; n++) // NOLINT(*macro-parentheses)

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

/* A row for each row of blocks: the luma's, then each chroma's, of which only half are there. */
HR_INLINE hr_rows block_rows(const hr_distort_job *job) {
    return hr_rows_of(chroma_rows(job).count / 2, chroma_rows(job).length / 4);
}

HR_INLINE void distort_span(const hr_distort_job *job, hr_row_span span) {
    uint32_t luma_rows = chroma_rows(job).count / 4, is_chroma = span.row >= luma_rows;
    size_t stride = (size_t)chroma_rows(job).length / 8 * (2 - is_chroma); /* in rows of a block */
    uint8_t *top = is_chroma ? distorted_row(job, 1, 8 * (span.row - luma_rows))
                             : distorted_row(job, 0, 8 * span.row);
    int end = hr_min(span.end, (int)stride);
    for (int first = span.begin + span.lane; first < end; first += span.lanes * BLOCKS_AT_ONCE) {
        int v[64][BLOCKS_AT_ONCE], count = hr_min(end - first, BLOCKS_AT_ONCE);
        uint64_t *samples = (uint64_t *)top + first, rows[BLOCKS_AT_ONCE] = {0};
        HR_UNROLL
        for (size_t y = 0; y < 8; y++) {
            for (int n = 0; n < count; n++)
                rows[n] = samples[y * stride + n];
            HR_UNROLL
            for (size_t x = 0; x < 8; x++)
                EACH_BLOCK (n)
                    v[8 * y + x][n] = (int)(rows[n] >> 8 * x & 255) - 128;
        }
        distort_blocks(v, job->quantizers[is_chroma]);
        HR_UNROLL
        for (size_t y = 0; y < 8; y++) {
            EACH_BLOCK (n)
                rows[n] = 0;
            HR_UNROLL
            for (size_t x = 0; x < 8; x++)
                EACH_BLOCK (n)
                    rows[n] |= (uint64_t)hr_clamp(v[8 * y + x][n], 0, 255) << 8 * x;
            for (int n = 0; n < count; n++)
                samples[y * stride + n] = rows[n];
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
    int y = (int)span.row, width = job->width, last = (width - 1) / 2;
    bool smooths = last > 1; /* or else libjpeg repeats the samples */
    uint32_t beside = (uint32_t)(smooths ? jpeg_neighbour(y, (job->height - 1) / 2) : y / 2);
    const uint8_t *__restrict__ luma = distorted_row(job, 0, span.row);
    const uint8_t *__restrict__ blue = distorted_row(job, 1, span.row / 2), *__restrict__ far_blue =
                                                                                distorted_row(
                                                                                    job, 1, beside);
    const uint8_t *__restrict__ red = distorted_row(job, 2, span.row / 2), *__restrict__ far_red =
                                                                               distorted_row(
                                                                                   job, 2, beside);
    uint8_t *__restrict__ to = (uint8_t *)job->base.output[0] + (size_t)y * width * 3;
    HR_EACH_STRIP (first, length, span, hr_max(span.begin, 1), hr_min(span.end, last)) {
        int cb[2][HR_STRIP_ITEMS], cr[2][HR_STRIP_ITEMS];
        HR_STRIP_FOR (item, i, span, 0, length)
            for (int half = 0; half < 2; half++) {
                cb[half][item] =
                    smooth_chroma(blue, far_blue, first + i, first + i + 2 * half - 1, half);
                cr[half][item] =
                    smooth_chroma(red, far_red, first + i, first + i + 2 * half - 1, half);
            }
        HR_STRIP_FOR (item, i, span, 0, length)
            for (int half = 0; half < 2; half++)
                jpeg_put_ycbcr(to + 3 * (2 * (first + i) + half), HR_COLOUR_RGB,
                               luma[2 * (first + i) + half], cb[half][item], cr[half][item]);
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
