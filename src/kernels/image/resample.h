/* The arithmetic of resampling, which fixes its result on every device.
 *
 * Columns are filtered first, then rows. Bytes that stay bytes use fixed point: weights have 14
 * fraction bits, and the value between the two passes has 6. All else uses float, summed in tap
 * order. Filters use only + - * /, which round alike everywhere while contraction is off. */
#pragma once

#include "kernels/image/image.h"

enum {
    HR_WEIGHT_BITS = 14,
    HR_COLUMN_SHIFT = 8,
    HR_ROW_SHIFT = 2 * HR_WEIGHT_BITS - HR_COLUMN_SHIFT,
};

HR_INLINE int hr_round_column_sum(int sum) {
    return hr_clamp((sum + (1 << (HR_COLUMN_SHIFT - 1))) >> HR_COLUMN_SHIFT, INT16_MIN, INT16_MAX);
}

HR_INLINE int hr_round_row_sum(int sum) {
    return hr_clamp_to_byte((sum + (1 << (HR_ROW_SHIFT - 1))) >> HR_ROW_SHIFT);
}

HR_INLINE bool hr_resamples_in_fixed_point(const hr_image_job *job) {
    return job->input.dtype == HR_UINT8 && job->resampled_dtype == HR_UINT8 && !job->is_pillows &&
           !job->slice_taps;
}

/* For each output index of an axis: the first input index that it reads, and `stride` weights
 * (int16 or float), of which those past the taps are zero. Taps never leave the image. */
typedef struct hr_taps {
    int32_t *first;
    void *weights;
    int stride;
} hr_taps;

HR_INLINE int hr_taps_stride(const hr_image_axis *axis) {
    return (axis->taps + 1) & ~1;
}

HR_INLINE size_t hr_taps_bytes(const hr_image_axis *axis, int size) {
    return hr_align((size_t)size * 4 * (size_t)(1 + hr_taps_stride(axis)), 32);
}

HR_INLINE hr_taps hr_taps_at(char *memory, const hr_image_axis *axis, int size) {
    hr_taps taps = {(int32_t *)memory, memory + (size_t)size * 4, hr_taps_stride(axis)};
    return taps;
}

HR_INLINE hr_taps hr_y_taps(const hr_image_job *job) {
    return hr_taps_at(job->base.scratch, &job->y, job->output.height);
}

HR_INLINE hr_taps hr_x_taps(const hr_image_job *job) {
    return hr_taps_at(job->base.scratch + hr_taps_bytes(&job->y, job->output.height), &job->x,
                      job->output.width);
}

HR_INLINE size_t hr_all_taps_bytes(const hr_image_job *job) {
    if (!job->resamples)
        return 0;
    return hr_taps_bytes(&job->y, job->output.height) + hr_taps_bytes(&job->x, job->output.width);
}

/* The image that a job resamples: its input, or the slice that it has blended after its taps. */
typedef struct hr_image_source {
    const void *data;
    hr_image_view view;
} hr_image_source;

HR_INLINE hr_image_source hr_source_of(const hr_image_job *job) {
    hr_image_source source = {job->base.input[0], job->input};
    if (job->slice_taps) {
        source.data = job->base.scratch + hr_all_taps_bytes(job);
        source.view.dtype = HR_FLOAT32;
        source.view.channel_stride =
            hr_min(job->input.channel_stride, job->input.height * job->input.width);
    }
    return source;
}

HR_INLINE size_t hr_blended_slice_bytes(const hr_image_job *job) {
    const hr_image_view *in = &job->input;
    return job->slice_taps ? hr_align((size_t)in->height * in->width * in->channels * 4, 32) : 0;
}

/* Rounds a float sum as the job's `resampled_dtype` would hold it. */
HR_INLINE float hr_round_resampled(hr_dtype dtype, float sum) {
    if (dtype == HR_FLOAT32)
        return sum;
    float lowest = dtype == HR_INT16 ? INT16_MIN : 0;
    float highest = dtype == HR_UINT8 ? UINT8_MAX : lowest + UINT16_MAX;
    return fminf(fmaxf(roundf(sum), lowest), highest) + 0.0F; /* never -0 */
}

/* sin(pi x) / (pi x), within 1e-6, for x in [0, 3]. */
HR_INLINE float hr_sinc(float x) {
    int turns = (int)(x + 0.5F);
    float angle = (x - (float)turns) * 3.14159265F, square = angle * angle, series = 1;
    for (int n = 10; n > 0; n -= 2)
        series = 1 - series * square / (float)(n * (n + 1));
    if (turns == 0)
        return series;
    return (turns & 1 ? -series : series) * angle / (x * 3.14159265F);
}

/* exp(-x), within 1e-5, for x in [0, 4]. */
HR_INLINE float hr_decay(float x) {
    float value = 1;
    for (int n = 7; n > 0; n--)
        value = 1 - value * x / (float)(8 * n);
    value *= value;
    value *= value;
    return value * value;
}

/* `reach` is the distance from the centre as a share of the radius. */
HR_INLINE float hr_filter_value(hr_filter filter, float reach) {
    if (filter == HR_FILTER_TRIANGLE)
        return reach < 1 ? 1 - reach : 0;
    if (filter == HR_FILTER_GAUSSIAN) /* past the radius it fades out, as DALI's table does */
        return reach < 1 ? hr_decay(4 * reach * reach) : hr_decay(4) * fmaxf(33 - 32 * reach, 0);
    if (filter == HR_FILTER_NEAREST)
        return 1;
    if (reach >= 1)
        return 0;
    if (filter == HR_FILTER_LANCZOS3)
        return hr_sinc(3 * reach) * hr_sinc(reach);
    float x = 2 * reach; /* Keys' cubic with a = -0.5 */
    return x < 1 ? (1.5F * x - 2.5F) * x * x + 1 : ((-0.5F * x + 2.5F) * x - 4) * x + 2;
}

/* How many input indices the filter covers, some of which may be outside the image. */
HR_INLINE int hr_filter_support(const hr_image_axis *axis) {
    return axis->filter == HR_FILTER_NEAREST ? 1 : (int)ceilf(2 * axis->radius);
}

/* The first input index under the filter of an output index, and its distance from the centre. */
HR_INLINE int hr_filter_start(const hr_image_axis *axis, int index, float *distance) {
    float resampled = (float)(axis->start + axis->step * index);
    if (axis->filter == HR_FILTER_NEAREST) {
        *distance = 0;
        return (int)floorf(axis->origin + (resampled + 0.5F) * axis->scale);
    }
    float edge =
        resampled * axis->scale + (axis->origin + (0.5F * axis->scale - 0.5F - axis->radius));
    *distance = ceilf(edge) - edge - axis->radius;
    return (int)ceilf(edge);
}

HR_INLINE int hr_first_tap(const hr_image_axis *axis, int extent, int filter_start) {
    return hr_clamp(filter_start, 0, extent - axis->taps);
}

/* The filter's value at the `k`th input index under it. */
HR_INLINE float hr_tap_value(const hr_image_axis *axis, int start, float distance, float per_radius,
                             int k) {
    if (axis->kept_end && (start + k < axis->kept_begin || start + k >= axis->kept_end))
        return 0;
    return hr_filter_value(axis->filter, fabsf(distance + (float)k) * per_radius);
}

/* Fills in the taps of one output index. Weight outside the image goes to the edge pixel. Fixed
 * point rounds the running sum, so that the weights add up to exactly one. */
HR_INLINE void hr_compute_taps(const hr_image_axis *axis, int extent, int index, bool fixed_point,
                               hr_taps taps) {
    float distance, per_radius = 1 / axis->radius, total = 0, running = 0;
    int start = hr_filter_start(axis, index, &distance), support = hr_filter_support(axis);
    int first = hr_first_tap(axis, extent, start), assigned = 0;
    int16_t *fixed = (int16_t *)taps.weights + (size_t)index * (size_t)taps.stride;
    float *real = (float *)taps.weights + (size_t)index * (size_t)taps.stride;
    taps.first[index] = first;
    for (int k = 0; k < taps.stride; k++) {
        if (fixed_point)
            fixed[k] = 0;
        else
            real[k] = 0;
    }
    for (int k = 0; k < support; k++)
        total += hr_tap_value(axis, start, distance, per_radius, k);
    float per_total = 1 / total;
    for (int k = 0; k < support; k++) {
        float value = hr_tap_value(axis, start, distance, per_radius, k);
        int tap = hr_clamp(start + k, 0, extent - 1) - first;
        if (fixed_point) {
            running += value;
            /* The bias makes truncation round a negative sum too. */
            int rounded = (int)(running * per_total * (1 << HR_WEIGHT_BITS) + 16384.5F) - 16384;
            fixed[tap] = (int16_t)(fixed[tap] + rounded - assigned);
            assigned = rounded;
        } else {
            real[tap] += value * per_total;
        }
    }
}

/* Which of the GPU's passes makes a job's pixels. */
typedef enum hr_image_method {
    HR_IMAGE_ANY_PIXELS,
    HR_IMAGE_BYTE_WINDOW,
    HR_IMAGE_BYTE_BANDS,
    HR_IMAGE_PILLOW_BYTES,
} hr_image_method;

enum { HR_IMAGE_BAND_SUMS = 2048 };

/* The most output columns whose column sums fit in a row of a band. Far from the origin, float
 * coordinates move a filter by a few pixels. */
HR_INLINE int hr_image_band_width(const hr_image_job *job) {
    int spare =
        (job->input.channels == 1 ? HR_IMAGE_BAND_SUMS : HR_IMAGE_BAND_SUMS / 3) - job->x.taps - 16;
    return (int)fmaxf((float)spare / fmaxf(fabsf(job->x.scale), 1), 0);
}

HR_INLINE hr_image_method hr_image_method_of(const hr_image_job *job) {
    const hr_image_view *in = &job->input, *out = &job->output;
    if (in->dtype != HR_UINT8 || job->slice_taps || (in->channels != 1 && in->channels != 3) ||
        in->pixel_stride != in->channels || out->channels != in->channels ||
        job->y.end - job->y.begin != out->height || job->x.end - job->x.begin != out->width)
        return HR_IMAGE_ANY_PIXELS;
    if (!job->resamples)
        return HR_IMAGE_BYTE_WINDOW;
    if (job->is_pillows)
        return HR_IMAGE_PILLOW_BYTES;
    return hr_resamples_in_fixed_point(job) && hr_image_band_width(job) ? HR_IMAGE_BYTE_BANDS
                                                                        : HR_IMAGE_ANY_PIXELS;
}
