/* How the GPU's passes for gray or RGB bytes store a row of an image job. */
#pragma once

#include "kernels/image/image.h"
#include "kernels/map/strips.h"

/* The job's fields that storing a row needs. They are copied so that the compiler need not reload
 * them after each store. */
typedef struct row_target {
    void *output;
    uint32_t first, pixel_stride, channel_stride;
    hr_dtype dtype;
    bool keeps_bytes;
    float multiplier[3], offset[3];
} row_target;

HR_INLINE row_target target_of_row(const hr_image_job *job, int y) {
    const hr_image_view *view = &job->output;
    row_target t = {job->base.output[0],
                    (uint32_t)(y * view->row_stride),
                    (uint32_t)view->pixel_stride,
                    (uint32_t)view->channel_stride,
                    view->dtype,
                    view->dtype == HR_UINT8 && !job->normalizes};
    HR_UNROLL
    for (int c = 0; c < 3; c++) {
        t.multiplier[c] = job->normalizes ? job->multiplier[c] : 1;
        t.offset[c] = job->normalizes ? job->offset[c] : 0;
    }
    return t;
}

HR_INLINE float normalized(const row_target *t, uint32_t level, int channel) {
    return hr_float_of_byte(level) * t->multiplier[channel] + t->offset[channel];
}

/* Here and below, callers pass a constant for `channels`, so that each count gets its own code. */
HR_INLINE void store_levels(const row_target *t, int x, const uint32_t *levels, int channels) {
    uint32_t at = t->first + (uint32_t)x * t->pixel_stride;
    HR_UNROLL
    for (int c = 0; c < channels; c++, at += t->channel_stride) {
        if (t->keeps_bytes)
            ((uint8_t *)t->output)[at] = (uint8_t)levels[c];
        else
            hr_store_value(t->output, at, t->dtype, normalized(t, levels[c], c));
    }
}
