/* Seeing samples as volumes. A volume is made one slice at a time, so an operator sets up the job
 * for one image, and says separately what happens along the depth. */
#pragma once

#include "ops/geometry/image.h"

/* Images; DHWC, CDHW and DHW; CFHW, whose frames lie as a volume's slices do; and CFDHW. */
extern const hr_layouts hr_volume_layouts;

#define HR_IMAGE_OR_VOLUME                                                                         \
    { HR_DATA, &hr_volume_layouts, .takes_frames = true }

typedef struct hr_depth {
    int place;        /* of the axis in the input's shape, or -1 for an image */
    bool is_spatial;  /* the axis is D. Frames stay as they are */
    int extent, size; /* in the input and in the output */
    bool resamples, extends;
    hr_border border;
    hr_image_axis axis;
} hr_depth;

/* Starts out keeping every slice. */
hr_depth hr_depth_of(const hr_tensor *sample);
/* The elements from one slice of the sample to the next. */
int hr_slice_stride(const hr_tensor *sample);
/* hr_shape_image, for an image or a volume of `depth` slices. */
hr_error *hr_shape_volume(const hr_call *call, hr_image_view *view, const char *layout, int depth);
/* hr_shape_volume, and then a job for each slice of a volume. */
hr_error *hr_finish_image_job(const hr_call *call, hr_image_job *job, const hr_depth *depth,
                              const char *layout);
/* Gives the call a job for each slice that `depth` describes, along the first output's `axis`. */
hr_error *hr_split_image_job(const hr_call *call, hr_image_job *job, const hr_depth *depth,
                             int axis);

static inline void hr_drop_filter(hr_image_axis *axis) {
    axis->filter = HR_FILTER_NEAREST;
    axis->taps = 1;
}

static inline int hr_spatial_axes(const hr_tensor *sample) {
    return strchr(sample->layout, 'D') ? 3 : 2;
}
