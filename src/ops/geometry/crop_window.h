/* The arguments that place a crop. */
#pragma once

#include "ops/geometry/volume.h"

extern const hr_parameter hr_crop, hr_crop_h, hr_crop_w, hr_crop_d, hr_crop_pos_x, hr_crop_pos_y,
    hr_crop_pos_z, hr_crop_rounding, hr_out_of_bounds_policy, hr_fill_values;

#define HR_CROP_PARAMETERS                                                                         \
    &hr_crop, &hr_crop_h, &hr_crop_w, &hr_crop_d, &hr_crop_pos_x, &hr_crop_pos_y, &hr_crop_pos_z,  \
        &hr_crop_rounding
#define HR_PADDING_PARAMETERS &hr_out_of_bounds_policy, &hr_fill_values

hr_error *hr_check_crop(const hr_call *call);
bool hr_crop_may_pad(const hr_call *call);
/* Whether the policy continues the input past its edges, and if so how. */
bool hr_crop_extends(const hr_call *call, hr_border *border);
/* Crops, then flips, the output of a job that has no window yet. */
hr_error *hr_set_crop(const hr_call *call, hr_image_job *job, bool flip_y, bool flip_x);
/* The same for a volume's depth. It leaves an image alone. */
hr_error *hr_crop_depth(const hr_call *call, hr_depth *depth, bool flip);
/* Reads one value for all channels, or one for each. In the second case, the entries of `values`
 * past `channels` are 0. */
hr_error *hr_read_channel_values(const hr_call *call, const hr_parameter *parameter, int channels,
                                 float values[HR_IMAGE_CHANNEL_VALUES]);
