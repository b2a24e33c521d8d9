#include "kernels/warp/sampling.h"

/* A coordinate that moves along a row, with 32 fraction bits. */
typedef struct warp_line {
    int64_t start, slope;
} warp_line;

/* Converts a line to fixed point. Returns false if its coordinates over `width` pixels are too
 * large for that. */
HR_INLINE bool fix_line(double start, double slope, int width, warp_line *line) {
    bool is_near = fabs(start) + fabs(slope) * width < 0x1p30;
    line->start = is_near ? (int64_t)rint(start * 0x1p32) : 0;
    line->slope = is_near ? (int64_t)rint(slope * 0x1p32) : 0;
    return is_near;
}

HR_INLINE warp_place place_on(warp_line line, int along) {
    int64_t fixed = line.start + line.slope * along;
    warp_place place = {(int)(fixed >> 32),
                        hr_float_from_bits(0x3F800000 | (uint32_t)fixed >> 9) - 1};
    return place;
}

/* The input's coordinates along a row of the output: x, y and the divisor. */
typedef struct warp_row {
    double starts[3], slopes[3];
    double shift; /* a blend's coordinates count from the first pixel's centre */
} warp_row;

HR_INLINE warp_row warp_row_at(const hr_warp_job *job, uint32_t y) {
    warp_row row;
    for (int k = 0; k < 3; k++) {
        row.slopes[k] = job->matrix[k][0];
        row.starts[k] = row.slopes[k] * 0.5 + job->matrix[k][1] * (y + 0.5) + job->matrix[k][2];
    }
    row.shift = job->filter == HR_FILTER_NEAREST ? 0 : 0.5;
    return row;
}

HR_INLINE void blend_with_fill(const byte_warp *w, warp_place y, warp_place x, uint32_t at,
                               int channels) {
    uint32_t taps[4];
    HR_UNROLL
    for (int k = 0; k < 4; k++) {
        uint32_t row = (uint32_t)(y.index + k / 2), column = (uint32_t)(x.index + k % 2);
        taps[k] = row < (uint32_t)w->height && column < (uint32_t)w->width
                      ? (uint32_t)hr_load_unaligned(w->input +
                                                    (size_t)((row * w->width + column) * channels))
                      : w->fill;
    }
    store_blend(w, taps, y, x, at, channels);
}

/* `waiting` has a bit for each of the thread's places from span.begin on. */
HR_CALLED void warp_edge_points(const hr_warp_job *job, hr_row_span span, warp_line ys,
                                warp_line xs, uint32_t waiting) {
    const byte_warp w = byte_warp_of(job);
    const int channels = job->input.channels;
    for (; waiting; waiting &= waiting - 1) {
        int i = span.begin + span.thread + (int)hr_lowest_bit(waiting) * span.threads;
        uint32_t at = span.row * (uint32_t)job->output.row_stride + (uint32_t)(i * channels);
        if (channels == 3 && w.border == HR_BORDER_CONSTANT && job->edge == HR_EDGE_BLENDED)
            blend_with_fill(&w, place_on(ys, i), place_on(xs, i), at, 3);
        else
            warp_pixel(job, place_on(ys, i), place_on(xs, i), at);
    }
}

/* A GPU warp is as slow as its slowest thread, so the slow points at the image's edge are put off
 * and then done together. */
HR_INLINE void warp_bytes_along(const hr_warp_job *job, hr_row_span span, warp_line ys,
                                warp_line xs, int channels, int blends) {
    for (; span.begin < span.end; span.begin += 32 * span.threads) {
        const byte_warp w = byte_warp_of(job);
        const uint32_t row = span.row * (uint32_t)job->output.row_stride;
        uint32_t waiting = 0, bit = 1;
        HR_ROLLED
        HR_SPAN_FOR (i, span, span.begin, hr_min(span.end, span.begin + 32 * span.threads)) {
            if (!warp_bytes(&w, place_on(ys, (int)i), place_on(xs, (int)i),
                            row + (uint32_t)(i * channels), channels, blends))
                waiting |= bit;
            bit *= 2;
        }
        if (waiting)
            warp_edge_points(job, span, ys, xs, waiting);
    }
}

HR_CALLED void warp_any_span(const hr_warp_job *job, hr_row_span span, warp_line ys, warp_line xs,
                             bool is_fixed) {
    const warp_row row = warp_row_at(job, span.row);
    const byte_warp w = byte_warp_of(job);
    const bool blends_rgb = byte_channels(job) == 3 && job->filter != HR_FILTER_NEAREST;
    HR_SPAN_FOR (i, span, span.begin, span.end) {
        double along = (int)i,
               scale = job->is_projective ? 1 / (row.starts[2] + row.slopes[2] * along) : 1;
        warp_place x = is_fixed
                           ? place_on(xs, (int)i)
                           : place_of((row.starts[0] + row.slopes[0] * along) * scale - row.shift);
        warp_place y = is_fixed
                           ? place_on(ys, (int)i)
                           : place_of((row.starts[1] + row.slopes[1] * along) * scale - row.shift);
        uint32_t at =
            span.row * (uint32_t)job->output.row_stride + (uint32_t)(i * job->output.pixel_stride);
        if (!blends_rgb || !warp_bytes(&w, y, x, at, 3, 1))
            warp_pixel(job, y, x, at);
    }
}

HR_INLINE void warp_span(const hr_warp_job *job, hr_row_span span) {
    const warp_row row = warp_row_at(job, span.row);
    warp_line xs, ys;
    bool is_fixed = fix_line(row.starts[0] - row.shift, row.slopes[0], job->output.width, &xs);
    is_fixed &= fix_line(row.starts[1] - row.shift, row.slopes[1], job->output.width, &ys) &&
                !job->is_projective;
    int channels = is_fixed ? byte_channels(job) : 0;
    bool blends = job->filter != HR_FILTER_NEAREST;
    if (channels == 3 && blends)
        warp_bytes_along(job, span, ys, xs, 3, 1);
    else if (channels == 3)
        warp_bytes_along(job, span, ys, xs, 3, 0);
    else if (channels == 1)
        warp_bytes_along(job, span, ys, xs, 1, blends);
    else
        warp_any_span(job, span, ys, xs, is_fixed);
}

HR_INLINE hr_rows warped_rows(const hr_warp_job *job) {
    return hr_rows_of(job->output.channels ? (uint32_t)job->output.height : 0,
                      (uint32_t)job->output.width);
}

HR_SPAN_PASS(hr_warp_pass, hr_warp_job, warped_rows, warp_span);

#ifndef __CUDACC__
const hr_kernel hr_warp_kernel = {.job_size = sizeof(hr_warp_job), .passes = {&hr_warp_pass}};
#endif
