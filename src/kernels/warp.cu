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
    int height, width;
    bool is_nearest, is_clamped, is_filled;
    float rounding;
    uint8_t fill[3];
} byte_warp;

/* Interleaved bytes with a constant number of channels. Leaves the edges to warp_pixel. */
HR_INLINE bool warp_bytes(const byte_warp *w, warp_place y, warp_place x, uint8_t *__restrict__ to,
                          int channels) {
    int reach = !w->is_nearest, top = y.index, left = x.index, down = w->width * channels,
        across = channels;
    if ((uint32_t)top >= (uint32_t)(w->height - reach) ||
        (uint32_t)left >= (uint32_t)(w->width - reach)) {
        bool is_outside = top < -reach || top >= w->height || left < -reach || left >= w->width;
        for (int c = 0; is_outside && w->is_filled && c < channels; c++)
            to[c] = w->fill[c];
        if (!w->is_clamped)
            return is_outside && w->is_filled;
        down = (uint32_t)top < (uint32_t)(w->height - 1) ? down : 0;
        across = (uint32_t)left < (uint32_t)(w->width - 1) ? across : 0;
        top = hr_clamp(top, 0, w->height - 1);
        left = hr_clamp(left, 0, w->width - 1);
    }
    const uint8_t *__restrict__ p = w->input + (uint32_t)((top * w->width + left) * channels);
    uint8_t values[3];
    for (int c = 0; c < channels; c++)
        values[c] = w->is_nearest
                        ? p[c]
                        : (uint8_t)(int)(blend_four(p[c], p[across + c], p[down + c],
                                                    p[down + across + c], x.part, y.part) +
                                         w->rounding);
    for (int c = 0; c < channels; c++)
        to[c] = values[c];
    return true;
}

/* `channels` is a constant: that of interleaved bytes, or else 0. */
HR_INLINE void warp_span_as(const hr_warp_job *job, hr_row_span span, int channels) {
    const byte_warp w = {(const uint8_t *)job->base.input[0],
                         job->input.height,
                         job->input.width,
                         job->filter == HR_FILTER_NEAREST,
                         job->border == HR_BORDER_CLAMP,
                         job->border == HR_BORDER_CONSTANT,
                         job->edge == HR_EDGE_PILLOW ? 0 : 0.49999997F,
                         {hr_round_to_byte(job->fill[0]), hr_round_to_byte(job->fill[1]),
                          hr_round_to_byte(job->fill[2])}};
    const bool is_projective = job->is_projective;
    const uint32_t row = span.row * (uint32_t)job->output.row_stride,
                   step = (uint32_t)job->output.pixel_stride;
    uint8_t *output = (uint8_t *)job->base.output[0];
    double starts[3], slopes[3], shift = w.is_nearest ? 0 : 0.5;
    for (int k = 0; k < 3; k++) {
        slopes[k] = job->matrix[k][0];
        starts[k] = slopes[k] * 0.5 + job->matrix[k][1] * (span.row + 0.5) + job->matrix[k][2];
    }
    HR_SPAN_FOR (i, span, span.begin, span.end) {
        double along = (int)i, scale = is_projective ? 1 / (starts[2] + slopes[2] * along) : 1;
        warp_place x = place_of((starts[0] + slopes[0] * along) * scale - shift);
        warp_place y = place_of((starts[1] + slopes[1] * along) * scale - shift);
        uint32_t at = row + (uint32_t)i * step;
        if (!channels || !warp_bytes(&w, y, x, output + at, channels))
            warp_pixel(job, y, x, at);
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
