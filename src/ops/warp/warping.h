/* What the operators that warp an image, or its boxes, share. */
#pragma once

#include "kernels/warp/warp.h"
#include "op/operator.h"

extern const hr_parameter hr_warp_size, hr_keep_size, hr_rotation_angle, hr_pixel_origin;

/* Replaces an image's height and width with the canvas's, as `hr_warp_size` and `hr_keep_size` say.
 * By default the canvas is just large enough for the image turned by `hr_rotation_angle`. */
hr_error *hr_find_canvas(const hr_call *call, int *height, int *width);
/* Starts a job that keeps the size and the type. */
hr_error *hr_begin_warp(const hr_call *call, hr_warp_job *job);
hr_error *hr_read_warp_fill(const hr_call *call, hr_warp_job *job, const hr_parameter *fill);
/* Gives the output the type, height and width in job->output, and reads the fill. */
hr_error *hr_finish_warp(const hr_call *call, hr_warp_job *job, const hr_parameter *fill);

/* warping_volumes.c. The job has its filter, border and output type, and is replaced by one for
 * each slice. */

/* `matrix` leads from the output's (x, y, z, 1) to the input's (x, y, z), or the other way if
 * `inverts`. */
hr_error *hr_warp_volume(const hr_call *call, hr_warp_job *job, double matrix[3][4], bool inverts);
hr_error *hr_rotate_volume(const hr_call *call, hr_warp_job *job, const hr_parameter *axis);
