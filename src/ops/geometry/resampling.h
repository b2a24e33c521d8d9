/* The arguments that choose a resampling filter, and the size and region of a resize. */
#pragma once

#include "ops/geometry/volume.h"

extern const hr_parameter hr_interp_type, hr_min_filter, hr_mag_filter, hr_antialias,
    hr_resampled_dtype;

#define HR_FILTER_PARAMETERS                                                                       \
    &hr_interp_type, &hr_min_filter, &hr_mag_filter, &hr_antialias, &hr_resampled_dtype,           \
        HR_HINT("minibatch_size"), HR_HINT("temp_buffer_hint")

/* Input coordinates [from, to) become `size` pixels. `from` is above `to` for a flip. */
typedef struct hr_stretch {
    float from, to;
    int size;
} hr_stretch;

/* Adds resampling to a job that hr_begin_image_job has just started. */
hr_error *hr_set_resampling(const hr_call *call, hr_image_job *job, hr_stretch rows,
                            hr_stretch columns);

void hr_resample_depth(const hr_call *call, hr_depth *depth, hr_stretch slices);

extern const hr_parameter hr_size, hr_resize_x, hr_resize_y, hr_resize_z, hr_resize_shorter,
    hr_resize_longer, hr_resize_mode, hr_max_size, hr_subpixel_scale, hr_roi_start, hr_roi_end,
    hr_roi_relative;

#define HR_RESIZE_PARAMETERS                                                                       \
    &hr_size, &hr_resize_x, &hr_resize_y, &hr_resize_z, &hr_resize_shorter, &hr_resize_longer,     \
        &hr_resize_mode, &hr_max_size, &hr_subpixel_scale, &hr_roi_start, &hr_roi_end,             \
        &hr_roi_relative, HR_FILTER_PARAMETERS

hr_error *hr_check_resize(const hr_call *call);
/* hr_set_resampling, with the spans that HR_RESIZE_PARAMETERS ask for. */
hr_error *hr_set_resize(const hr_call *call, hr_image_job *job, hr_depth *depth);

/* The steps of that, for an operator that chooses its own axes. */

/* The region that value `index` of `hr_roi_start` and `hr_roi_end` give, of an axis of `extent`. */
hr_stretch hr_read_region(const hr_call *call, int index, int extent);
/* Replaces the lengths that were asked for, of which 0 is none, with the unrounded output lengths.
 * `input` has the regions' lengths. */
void hr_apply_resize_mode(const hr_call *call, int axes, const float *input, float *lengths);
/* Gives the span the size nearest to `length`, or `size` if that is not 0. With `hr_subpixel_scale`
 * it keeps the exact scale, and holds still the point that lies `alignment` of the way along. */
hr_error *hr_finish_stretch(const hr_call *call, hr_stretch *span, float length, int size,
                            double alignment);
