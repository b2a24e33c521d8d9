#include "kernels/warp/pillow_warp.h"

#include "kernels/spans.h"

/* A pixel's levels. A GPU thread takes one channel at a time, and the CPU all of them at once. */
#ifdef __CUDACC__
typedef double pixel_levels;
enum { CHANNELS_AT_ONCE = 1 };
#define LOAD_LEVELS(bytes) ((double)*(bytes))
#define LEVEL_OF(levels, channel) (levels)
#else
typedef double pixel_levels __attribute__((vector_size(32)));
typedef uint64_t pixel_bits __attribute__((vector_size(32)));
typedef uint32_t repeated_word __attribute__((vector_size(32)));
enum { CHANNELS_AT_ONCE = 3 };
/* It reads four bytes, so some may be in the slack that follows every block. */
HR_INLINE uint32_t load_word(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}
/* Each byte is put in the low bits of 2^52, which is faster than converting it. */
#define LOAD_LEVELS(bytes)                                                                         \
    ((pixel_levels)(((pixel_bits)((repeated_word){0} + load_word(bytes)) >>                        \
                         (pixel_bits){0, 8, 16, 24} &                                              \
                     255) |                                                                        \
                    0x4330000000000000) -                                                          \
     0x1p52)
#define LEVEL_OF(levels, channel) (levels)[channel]
#endif

/* Interpolates between 2 values, or between the middle two of 4, and leaves the result in the
 * first. Here and below, callers pass constants for `taps` and `channels`. */
HR_INLINE void interpolate_levels(pixel_levels *v, double part, int taps) {
    if (taps == 2) {
        v[0] = v[0] + (v[1] - v[0]) * part;
        return;
    }
    pixel_levels linear = -v[0] + v[2], square = 2 * (v[0] - v[1]) + v[2] - v[3];
    pixel_levels cube = -v[0] + v[1] - v[2] + v[3];
    v[0] = v[1] + part * (linear + part * (square + part * cube));
}

HR_INLINE void sample_like_pillow(const hr_image_view *in, const uint8_t *image, double x, double y,
                                  uint8_t *to, int taps, int channels) {
    const double left = floor(x - 0.5), top = floor(y - 0.5);
    const int first_column = (int)left + 1 - taps / 2, first_row = (int)top + 1 - taps / 2;
    int columns[4], rows[4];
    HR_UNROLL_WHOLLY
    for (int k = 0; k < taps; k++) {
        columns[k] = (first_column + k) * channels;
        rows[k] = (first_row + k) * in->row_stride;
    }
    if ((first_column | first_row | (in->width - taps - first_column) |
         (in->height - taps - first_row)) < 0) {
        HR_UNROLL_WHOLLY
        for (int k = 0; k < taps; k++) {
            columns[k] = hr_clamp(first_column + k, 0, in->width - 1) * channels;
            rows[k] = hr_clamp(first_row + k, 0, in->height - 1) * in->row_stride;
        }
    }
    HR_ROLLED
    for (int first = 0; first < channels; first += CHANNELS_AT_ONCE) {
        pixel_levels down[4], across[4];
        HR_UNROLL_WHOLLY
        for (int j = 0; j < taps; j++) {
            HR_UNROLL_WHOLLY
            for (int k = 0; k < taps; k++)
                across[k] = LOAD_LEVELS(image + rows[j] + columns[k] + first);
            interpolate_levels(across, x - 0.5 - left, taps);
            down[j] = across[0];
        }
        interpolate_levels(down, y - 0.5 - top, taps);
        for (int c = 0; c < hr_min(CHANNELS_AT_ONCE, channels); c++)
            to[first + c] = (uint8_t)hr_clamp_to_byte((int)LEVEL_OF(down[0], c));
    }
}

HR_INLINE int64_t fixed_like_pillow(double value) {
    return (int64_t)floor(value * 65536 + 0.5);
}

/* For an affine transform, Pillow finds the nearest pixel with 16 fraction bits. */
HR_INLINE void pick_in_fixed_point(const hr_pillow_warp_job *job, hr_row_span span,
                                   uint8_t *__restrict__ row, int channels) {
    const hr_image_view in = job->input;
    const uint8_t *image = (const uint8_t *)job->base.input[0];
    int64_t starts[2], slopes[2];
    for (ptrdiff_t k = 0; k < 2; k++) {
        const double *a = job->matrix + 3 * k;
        slopes[k] = fixed_like_pillow(a[0]);
        starts[k] = fixed_like_pillow(a[2] + a[0] * 0.5 + a[1] * 0.5) +
                    fixed_like_pillow(a[1]) * (int64_t)span.row;
    }
    HR_SPAN_FOR (i, span, span.begin, span.end) {
        int64_t x = (starts[0] + slopes[0] * i) >> 16, y = (starts[1] + slopes[1] * i) >> 16;
        bool is_inside = (uint64_t)x < (uint64_t)in.width && (uint64_t)y < (uint64_t)in.height;
        const uint8_t *from = is_inside ? image + y * in.row_stride + x * channels : job->fill;
        for (int c = 0; c < channels; c++)
            row[i * channels + c] = from[c];
    }
}

HR_INLINE void warp_like_pillow(const hr_pillow_warp_job *job, hr_row_span span,
                                uint8_t *__restrict__ row, int taps, int channels) {
    const hr_image_view in = job->input;
    const uint8_t *image = (const uint8_t *)job->base.input[0];
    const double *a = job->matrix, down = span.row + 0.5;
    HR_SPAN_FOR (i, span, span.begin, span.end) {
        const double along = (int)i + 0.5;
        double x = a[0] * along + a[1] * down + a[2], y = a[3] * along + a[4] * down + a[5];
        if (job->is_projective) {
            x /= a[6] * along + a[7] * down + 1;
            y /= a[6] * along + a[7] * down + 1;
        }
        const bool is_inside = x >= 0 && x < in.width && y >= 0 && y < in.height;
        if (is_inside && taps > 1) {
            sample_like_pillow(&in, image, x, y, row + i * channels, taps, channels);
            continue;
        }
        const uint8_t *from =
            is_inside ? image + ((int)y * in.row_stride + (int)x * channels) : job->fill;
        for (int c = 0; c < channels; c++)
            row[i * channels + c] = from[c];
    }
}

HR_INLINE void warp_channels(const hr_pillow_warp_job *job, hr_row_span span, int channels) {
    uint8_t *row = (uint8_t *)job->base.output[0] + (size_t)span.row * job->output.row_stride;
    if (job->filter == HR_FILTER_CUBIC)
        warp_like_pillow(job, span, row, 4, channels);
    else if (job->filter == HR_FILTER_TRIANGLE)
        warp_like_pillow(job, span, row, 2, channels);
    else if (job->is_projective)
        warp_like_pillow(job, span, row, 1, channels);
    else
        pick_in_fixed_point(job, span, row, channels);
}

HR_INLINE hr_rows pillow_warped_rows(const hr_pillow_warp_job *job) {
    return hr_rows_of((uint32_t)job->output.height, (uint32_t)job->output.width);
}

HR_INLINE void pillow_warp_span(const hr_pillow_warp_job *job, hr_row_span span) {
    if (job->input.channels == 3)
        warp_channels(job, span, 3);
    else
        warp_channels(job, span, 1);
}

HR_SPAN_PASS_WITH(hr_pillow_warp_pass, hr_pillow_warp_job, 128, pillow_warped_rows,
                  pillow_warp_span);

#ifndef __CUDACC__
const hr_kernel hr_pillow_warp_kernel = {.job_size = sizeof(hr_pillow_warp_job),
                                         .passes = {&hr_pillow_warp_pass}};
#endif
