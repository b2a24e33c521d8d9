#include "kernels/warp.h"

#include "kernels/spans.h"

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

/* Returns false if the row's `width` pixels lie too far away for that. */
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

/* How much of a place's two neighbours lies inside. */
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

/* A copy of what the usual case needs, which the byte stores cannot alias. */
typedef struct byte_warp {
    const uint8_t *input;
    uint8_t *output;
    int height, width;
    bool is_nearest, is_clamped, is_filled, blends_fill;
    float rounding;
    uint8_t fill[3];
} byte_warp;

HR_INLINE uint8_t blend_bytes(const byte_warp *w, const uint32_t taps[4], warp_place y,
                              warp_place x) {
    return (uint8_t)(int)(blend_four(hr_float_of_byte(taps[0]), hr_float_of_byte(taps[1]),
                                     hr_float_of_byte(taps[2]), hr_float_of_byte(taps[3]), x.part,
                                     y.part) +
                          w->rounding);
}

/* Here and below, the bytes are interleaved and `channels` is a constant. */
HR_INLINE void warp_bytes_inside(const byte_warp *w, warp_place y, warp_place x, uint8_t *values,
                                 int channels) {
    const uint8_t *upper = w->input + (uint32_t)((y.index * w->width + x.index) * channels);
    for (int c = 0; w->is_nearest && c < channels; c++)
        values[c] = upper[c];
    for (int c = 0; !w->is_nearest && c < channels; c++) {
        const uint8_t *lower = upper + (uint32_t)(w->width * channels);
        const uint32_t taps[] = {upper[c], upper[channels + c], lower[c], lower[channels + c]};
        values[c] = blend_bytes(w, taps, y, x);
    }
}

/* Returns false for a border that is left to warp_pixel. */
HR_INLINE bool warp_bytes_at_edge(const byte_warp *w, warp_place y, warp_place x, uint8_t *values,
                                  int channels) {
    int reach = !w->is_nearest;
    if (w->is_filled &&
        (y.index < -reach || y.index >= w->height || x.index < -reach || x.index >= w->width)) {
        for (int c = 0; c < channels; c++)
            values[c] = w->fill[c];
        return true;
    }
    if (!w->is_clamped && !w->blends_fill)
        return false;
    uint32_t taps[3][4];
    HR_UNROLL
    for (int k = 0; k < 4; k++) {
        int row = hr_clamp(y.index + k / 2, 0, w->height - 1),
            column = hr_clamp(x.index + k % 2, 0, w->width - 1);
        bool is_fill = w->is_filled && (row != y.index + k / 2 || column != x.index + k % 2);
        const uint8_t *pixel = w->input + (uint32_t)((row * w->width + column) * channels);
        for (int c = 0; c < channels; c++)
            taps[c][k] = is_fill ? w->fill[c] : pixel[c];
    }
    for (int c = 0; c < channels; c++)
        values[c] = w->is_nearest ? (uint8_t)taps[c][0] : blend_bytes(w, taps[c], y, x);
    return true;
}

/* Here and below, `channels` is that of interleaved bytes, or else 0. */
HR_INLINE void warp_point(const hr_warp_job *job, const byte_warp *w, warp_place y, warp_place x,
                          uint32_t at, int channels) {
    uint8_t values[3];
    if (channels && (uint32_t)y.index < (uint32_t)(w->height - !w->is_nearest) &&
        (uint32_t)x.index < (uint32_t)(w->width - !w->is_nearest)) {
        warp_bytes_inside(w, y, x, values, channels);
    } else if (!channels || !warp_bytes_at_edge(w, y, x, values, channels)) {
        warp_pixel(job, y, x, at);
        return;
    }
    for (int c = 0; c < channels; c++)
        (w->output + at)[c] = values[c];
}

HR_INLINE void warp_span_as(const hr_warp_job *job, hr_row_span span, int channels) {
    const byte_warp w = {(const uint8_t *)job->base.input[0],
                         (uint8_t *)job->base.output[0],
                         job->input.height,
                         job->input.width,
                         job->filter == HR_FILTER_NEAREST,
                         job->border == HR_BORDER_CLAMP,
                         job->border == HR_BORDER_CONSTANT,
                         job->border == HR_BORDER_CONSTANT && job->edge == HR_EDGE_BLENDED,
                         job->edge == HR_EDGE_PILLOW ? 0 : 0.49999997F,
                         {hr_round_to_byte(job->fill[0]), hr_round_to_byte(job->fill[1]),
                          hr_round_to_byte(job->fill[2])}};
    const uint32_t row = span.row * (uint32_t)job->output.row_stride,
                   step = (uint32_t)(channels ? channels : job->output.pixel_stride);
    double starts[3], slopes[3], shift = w.is_nearest ? 0 : 0.5;
    for (int k = 0; k < 3; k++) {
        slopes[k] = job->matrix[k][0];
        starts[k] = slopes[k] * 0.5 + job->matrix[k][1] * (span.row + 0.5) + job->matrix[k][2];
    }
    warp_line x_line, y_line;
    bool is_fixed = fix_line(starts[0] - shift, slopes[0], job->output.width, &x_line);
    is_fixed &=
        fix_line(starts[1] - shift, slopes[1], job->output.width, &y_line) && !job->is_projective;
    if (is_fixed) {
        HR_SPAN_FOR (i, span, span.begin, span.end)
            warp_point(job, &w, place_on(y_line, (int)i), place_on(x_line, (int)i),
                       row + (uint32_t)i * step, channels);
        return;
    }
    HR_SPAN_FOR (i, span, span.begin, span.end) {
        double along = (int)i, scale = job->is_projective ? 1 / (starts[2] + slopes[2] * along) : 1;
        warp_point(job, &w, place_of((starts[1] + slopes[1] * along) * scale - shift),
                   place_of((starts[0] + slopes[0] * along) * scale - shift),
                   row + (uint32_t)i * step, channels);
    }
}

HR_INLINE void warp_span(const hr_warp_job *job, hr_row_span span) {
    const hr_image_view *in = &job->input;
    bool has_bytes =
        in->dtype == HR_UINT8 && job->output.dtype == HR_UINT8 && job->filter != HR_FILTER_CUBIC;
    if (has_bytes && in->channels == 3 && in->pixel_stride == 3)
        warp_span_as(job, span, 3);
    else if (has_bytes && in->channels == 1)
        warp_span_as(job, span, 1);
    else
        warp_span_as(job, span, 0);
}

HR_INLINE hr_rows warped_rows(const hr_warp_job *job) {
    return hr_rows_of(job->output.channels ? (uint32_t)job->output.height : 0,
                      (uint32_t)job->output.width);
}

HR_SPAN_PASS(hr_warp_pass, hr_warp_job, warped_rows, warp_span);

#ifndef __CUDACC__
const hr_kernel hr_warp_kernel = {.job_size = sizeof(hr_warp_job), .passes = {&hr_warp_pass}};
#endif
