/* Seeing samples as images. */
#pragma once

#include "kernels/border.h"
#include "kernels/image/image.h"
#include "op/operator.h"

/* The fields of a parameter that is a number of pixels. */
#define HR_EXTENT_RANGE .min = -HR_IMAGE_MAX_EXTENT, .max = HR_IMAGE_MAX_EXTENT

/* The choices are in hr_border's order, except that the default, "constant", comes first. */
#define HR_BORDER_MODE(help)                                                                       \
    HR_PARAMETER(STRING, "border_mode", help,                                                      \
                 .choices = HR_CHOICES("constant", "reflect_101", "reflect", "wrap", "replicate"))

static inline hr_border hr_read_border_mode(const hr_call *call, const hr_parameter *mode) {
    return hr_flag(call, mode) ? (hr_border)(hr_integer(call, mode) - 1) : HR_BORDER_CONSTANT;
}

/* HWC, CHW and HW. Without a layout, 3 dimensions are HWC and 2 are HW. */
extern const hr_layouts hr_image_layouts;

/* Descriptions of an operator's first input. */
#define HR_IMAGE                                                                                   \
    { HR_DATA, &hr_image_layouts }
#define HR_IMAGE_OR_CLIP                                                                           \
    { HR_DATA, &hr_image_layouts, .takes_frames = true }

/* For operators whose job is an hr_image_job. */
extern const hr_fusion hr_resample_fusion, hr_view_fusion, hr_store_fusion;
void hr_absorb_image_job(void *job, const void *earlier);
hr_rect hr_image_footprint(const void *job);
#define HR_IMAGE_FUSION .absorb = hr_absorb_image_job, .footprint = hr_image_footprint

/* `sample` must be an input that the operator declares as an image. */
hr_error *hr_view_image(const hr_tensor *sample, hr_image_view *view);
/* The layout that hr_view_image assumes. */
const char *hr_image_layout(const hr_tensor *sample);
/* Starts a job that copies the first input. */
hr_error *hr_begin_image_job(const hr_call *call, hr_image_job *job);
/* Gives the first output the type, height, width and channels in `view`, and sets the view's
 * strides. A NULL or empty `layout` keeps the input's layout. */
hr_error *hr_shape_image(const hr_call *call, hr_image_view *view, const char *layout);
/* The same with a layout that is known to be good. An axis D is `depth` long. */
hr_error *hr_shape_slices(const hr_call *call, hr_image_view *view, const char *layout, int depth);
/* Gives the first output the first input's type and shape. Without a layout, 3 dimensions are HWC.
 */
void hr_shape_like_image(const hr_call *call);
