/* Seeing samples as images. */
#pragma once

#include "kernels/image/image.h"
#include "op/operator.h"

/* The fields of a parameter that is a number of pixels. */
#define HR_EXTENT_RANGE .min = -HR_IMAGE_MAX_EXTENT, .max = HR_IMAGE_MAX_EXTENT

/* Takes HWC, CHW and HW. Without a layout, 3 dimensions are HWC and 2 are HW. */
hr_error *hr_view_image(const hr_tensor *sample, hr_image_view *view);
/* The layout that hr_view_image assumes. */
const char *hr_image_layout(const hr_tensor *sample);
/* Starts a job that copies the first input. */
hr_error *hr_begin_image_job(const hr_call *call, hr_image_job *job);
/* Shapes the first output after the type, height, width and channels in `view`, and sets its
 * strides. A NULL or empty `layout` keeps the input's. */
hr_error *hr_shape_image(const hr_call *call, hr_image_view *view, const char *layout);
