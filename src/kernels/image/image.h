/* The kernel behind every geometric image operator: resample, take a window, flip, normalise, then
 * store in any type and layout. Each part is optional, so the jobs of a chain merge into one. */
#pragma once

#include "kernels/border.h"
#include "kernels/kernel.h"
#include "tensor/dtype.h"

enum {
    HR_IMAGE_MAX_EXTENT = 1 << 24,
    /* Per-channel values. Later channels use the last. */
    HR_IMAGE_CHANNEL_VALUES = 16,
};

typedef enum hr_filter {
    HR_FILTER_NEAREST,
    HR_FILTER_TRIANGLE,
    HR_FILTER_CUBIC,
    HR_FILTER_LANCZOS3,
    HR_FILTER_GAUSSIAN,
    HR_FILTER_BOX, /* this and the next exist only in Pillow's arithmetic */
    HR_FILTER_HAMMING,
} hr_filter;

/* Strides are in elements. */
typedef struct hr_image_view {
    hr_dtype dtype;
    int height, width, channels;
    int row_stride, pixel_stride, channel_stride;
} hr_image_view;

typedef struct hr_image_axis {
    /* Output index i in [begin, end) shows index start + step * i of the resampled image. The rest
     * is padding. */
    int start, step, begin, end;
    /* Resampled index j is centred on input coordinate origin + (j + 0.5) * scale. */
    float origin, scale;
    hr_filter filter;
    float radius;
    int taps; /* input samples for each output one */
    /* Unless this range of input indices is empty, the filter is cut off outside it, as Pillow's
     * is. */
    int kept_begin, kept_end;
    int size; /* of the resampled image */
    /* For Pillow's arithmetic, where `origin` counts from `kept_begin`. */
    int weight_bits;
    double exact_scale;
} hr_image_axis;

typedef struct hr_image_job {
    hr_job base;
    hr_image_view input, output; /* channels that only the output has are padding */
    hr_image_axis y, x;
    bool resamples, normalizes;
    bool is_pillows; /* bytes are resampled with Pillow's very arithmetic */
    bool gives_size; /* the input's extents go to the second output, as int32 */
    bool extends;    /* `border` takes the place of padding. Such a job does not resample */
    hr_border border;
    /* For a slice of a volume. If `slice_taps` is not 0, so many input slices are first blended
     * into one of floats, with the weights in the job's constants. */
    int input_depth, slice_taps, slice_stride;
    /* Values are rounded to this, as they would be without fusion: float32, or else the input's
     * type, which is then uint8, int16 or uint16. */
    hr_dtype resampled_dtype;
    float multiplier[HR_IMAGE_CHANNEL_VALUES], offset[HR_IMAGE_CHANNEL_VALUES];
    float fill[HR_IMAGE_CHANNEL_VALUES];
} hr_image_job;

#ifndef __CUDACC__
extern const hr_kernel hr_image_kernel;

/* The job that copies `view`. */
void hr_image_job_init(hr_image_job *job, hr_image_view view);
/* Shows `size` indices from `start` on, of an axis that has `extent`; backwards if `flip`. */
void hr_image_axis_set_window(hr_image_axis *axis, int extent, int start, int size, bool flip);
/* The same for an axis that is still shown whole, and stays so. */
void hr_image_axis_flip(hr_image_axis *axis, bool flip);
/* Resamples input coordinates [from, to) of an axis that has `extent` to `size` indices. */
void hr_image_axis_set_resampling(hr_image_axis *axis, int extent, float from, float to, int size,
                                  hr_filter filter, bool antialias);
/* The same in Pillow's arithmetic. `kept_begin` and `kept_end` must be set, and [from, to) lies
 * between them and counts from the first. */
void hr_image_axis_set_pillow_resampling(hr_image_axis *axis, int extent, float from, float to,
                                         int size, hr_filter filter);
/* Rounds those weights as PyTorch does, so that the largest fits in 15 bits. */
void hr_image_axis_round_as_torch(hr_image_axis *axis);
/* Makes `job` do the work of `next` too. `job` neither pads, normalises nor changes the layout, and
 * converts only by resampling. `next` does not resample. */
void hr_image_job_append(hr_image_job *job, const hr_image_job *next);
/* The input pixels that the job reads. */
hr_rect hr_image_job_footprint(const hr_image_job *job);
#endif
