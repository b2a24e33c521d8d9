/* Sampling an image at one point, for the kernels that warp. */
#pragma once

#include "kernels/block.h"
#include "kernels/map/strips.h"
#include "kernels/warp/warp.h"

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

HR_INLINE int byte_channels(const hr_warp_job *job) {
    const hr_image_view *in = &job->input;
    bool has_bytes =
        in->dtype == HR_UINT8 && job->output.dtype == HR_UINT8 && job->filter != HR_FILTER_CUBIC;
    return has_bytes && in->pixel_stride == in->channels ? in->channels : 0;
}
