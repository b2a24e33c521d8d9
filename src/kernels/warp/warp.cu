#include "kernels/warp/warp.h"

#include "kernels/block.h"
#include "kernels/map/strips.h"

/* A coordinate: the index at or before it, and how far it is on to the next. */
typedef struct warp_place {
    int index;
    float part;
} warp_place;

HR_INLINE warp_place place_of(double coordinate) {
    const double far = 1 << 30;
    coordinate = coordinate > -far ? coordinate : -far; /* NaN too */
    coordinate = coordinate < far ? coordinate : far;
    double whole = floor(coordinate);
    warp_place place = {(int)whole, (float)(coordinate - whole)};
    return place;
}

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

HR_INLINE float blend_four(float top_left, float top_right, float bottom_left, float bottom_right,
                           float x, float y) {
    float top = top_left + (top_right - top_left) * x;
    return top + (bottom_left + (bottom_right - bottom_left) * x - top) * y;
}

HR_INLINE float cubic_weight(float distance) {
    float d = fabsf(distance);
    return d <= 1 ? (1.25F * d - 2.25F) * d * d + 1 : ((-0.75F * d + 3.75F) * d - 6) * d + 3;
}

/* Gives `fill` if `y` or `x` is negative. */
HR_INLINE float warp_tap(const hr_warp_job *job, int y, int x, int channel, float fill) {
    const hr_image_view *in = &job->input;
    if ((y | x) < 0)
        return fill;
    return hr_load_value(
        job->base.input[0],
        (uint32_t)(y * in->row_stride + x * in->pixel_stride + channel * in->channel_stride),
        in->dtype);
}

HR_CALLED float sample_cubic(const hr_warp_job *job, warp_place y, warp_place x, int channel,
                             float fill) {
    float sum = 0;
    for (int j = -1; j < 3; j++)
        for (int k = -1; k < 3; k++)
            sum += cubic_weight((float)j - y.part) * cubic_weight((float)k - x.part) *
                   warp_tap(job, hr_border_index(y.index + j, job->input.height, job->border),
                            hr_border_index(x.index + k, job->input.width, job->border), channel,
                            fill);
    return sum;
}

/* The share of a coordinate's two interpolation weights that falls inside the image. */
HR_INLINE float coverage_of(warp_place p, int extent) {
    return p.index == -1                          ? p.part
           : p.index == extent - 1                ? 1 - p.part
           : (uint32_t)p.index < (uint32_t)extent ? 1.0F
                                                  : 0.0F;
}

HR_INLINE bool is_on_image(warp_place p, int extent) {
    return (uint32_t)(p.index + (p.part >= 0.5F)) < (uint32_t)extent;
}

/* One pixel of any type, anywhere. `at` is its first element in the output. */
HR_CALLED void warp_pixel(const hr_warp_job *job, warp_place y, warp_place x, uint32_t at) {
    const hr_image_view *in = &job->input;
    bool is_nearest = job->filter == HR_FILTER_NEAREST,
         is_pillows = job->edge == HR_EDGE_PILLOW && !is_nearest;
    hr_border border = is_pillows && is_on_image(y, in->height) && is_on_image(x, in->width)
                           ? HR_BORDER_CLAMP
                           : job->border;
    int top = hr_border_index(y.index, in->height, border),
        left = hr_border_index(x.index, in->width, border);
    int bottom = hr_border_index(y.index + 1, in->height, border),
        right = hr_border_index(x.index + 1, in->width, border);
    for (int c = 0; c < in->channels; c++, at += (uint32_t)job->output.channel_stride) {
        float fill = job->fill[hr_min(c, HR_IMAGE_CHANNEL_VALUES - 1)], value = fill;
        if (is_nearest && (top | left) >= 0) {
            hr_convert_any(
                job->base.output[0], at, job->output.dtype, job->base.input[0],
                (uint32_t)(top * in->row_stride + left * in->pixel_stride + c * in->channel_stride),
                in->dtype);
            continue;
        }
        if (job->filter == HR_FILTER_CUBIC) {
            value = sample_cubic(job, y, x, c, fill);
        } else if (!is_nearest && (!is_pillows || border == HR_BORDER_CLAMP)) {
            float outside = job->edge == HR_EDGE_TORCH ? 0 : fill;
            value = blend_four(warp_tap(job, top, left, c, outside),
                               warp_tap(job, top, right, c, outside),
                               warp_tap(job, bottom, left, c, outside),
                               warp_tap(job, bottom, right, c, outside), x.part, y.part);
        }
        if (job->edge == HR_EDGE_TORCH && !is_nearest)
            value =
                fill + (value - fill) * (coverage_of(y, in->height) * coverage_of(x, in->width));
        hr_store_value(job->base.output[0], at, job->output.dtype,
                       is_pillows ? truncf(value) : value);
    }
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

/* The job's fields that the path for interleaved bytes needs. They are copied so that the compiler
 * need not reload them after each byte store. */
typedef struct byte_warp {
    const uint8_t *input;
    uint8_t *output;
    int height, width;
    hr_border border;
    float rounding;
    uint32_t fill; /* a byte for each channel */
} byte_warp;

HR_INLINE byte_warp byte_warp_of(const hr_warp_job *job) {
    byte_warp w = {(const uint8_t *)job->base.input[0],
                   (uint8_t *)job->base.output[0],
                   job->input.height,
                   job->input.width,
                   job->border,
                   job->edge == HR_EDGE_PILLOW ? 0 : 0.49999997F,
                   0};
    for (int c = 0; c < 3; c++)
        w.fill |= (uint32_t)hr_round_to_byte(job->fill[c]) << 8 * c;
    return w;
}

/* Each tap holds a pixel in its low bytes. Here and below, callers pass constants for `channels`
 * and `blends` in the common cases, so that each gets its own loop. */
HR_INLINE void store_blend(const byte_warp *w, const uint32_t taps[4], warp_place y, warp_place x,
                           uint32_t at, int channels) {
    for (int c = 0; c < channels; c++)
        (w->output + at)[c] =
            (uint8_t)(int)(blend_four(hr_float_of_byte_in(taps[0], c),
                                      hr_float_of_byte_in(taps[1], c),
                                      hr_float_of_byte_in(taps[2], c),
                                      hr_float_of_byte_in(taps[3], c), x.part, y.part) +
                           w->rounding);
}

/* Returns false for a point near the edge whose border rule needs more than the fill value or the
 * nearest pixel. */
HR_INLINE bool warp_bytes(const byte_warp *w, warp_place y, warp_place x, uint32_t at, int channels,
                          int blends) {
    int top = y.index, left = x.index, down = w->width * channels;
    if ((uint32_t)top >= (uint32_t)(w->height - blends) ||
        (uint32_t)left >= (uint32_t)(w->width - blends)) {
        bool is_fill = w->border == HR_BORDER_CONSTANT &&
                       (top < -blends || top >= w->height || left < -blends || left >= w->width);
        for (int c = 0; is_fill && c < channels; c++)
            (w->output + at)[c] = (uint8_t)(w->fill >> 8 * c);
        if (w->border != HR_BORDER_CLAMP)
            return is_fill;
        down = (uint32_t)top < (uint32_t)(w->height - 1) ? down : 0;
        x.part = (uint32_t)left < (uint32_t)(w->width - 1) ? x.part : 0;
        top = hr_clamp(top, 0, w->height - 1);
        left = hr_clamp(left, 0, w->width - 1);
    }
    const uint8_t *pixel = w->input + (uint32_t)((top * w->width + left) * channels);
    if (blends) {
        uint64_t upper = hr_load_unaligned(pixel),
                 lower = hr_load_unaligned(pixel + (uint32_t)down);
        const uint32_t taps[] = {(uint32_t)upper, (uint32_t)(upper >> 8 * channels),
                                 (uint32_t)lower, (uint32_t)(lower >> 8 * channels)};
        store_blend(w, taps, y, x, at, channels);
        return true;
    }
    uint8_t values[3];
    for (int c = 0; c < channels; c++)
        values[c] = pixel[c];
    for (int c = 0; c < channels; c++)
        (w->output + at)[c] = values[c];
    return true;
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

HR_INLINE int byte_channels(const hr_warp_job *job) {
    const hr_image_view *in = &job->input;
    bool has_bytes =
        in->dtype == HR_UINT8 && job->output.dtype == HR_UINT8 && job->filter != HR_FILTER_CUBIC;
    return has_bytes && in->pixel_stride == in->channels ? in->channels : 0;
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
