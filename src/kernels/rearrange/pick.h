/* Making each pixel of an image from one pixel of another, which covers turning it, resizing to the
 * nearest pixel, looking levels up in a table, and storing it in any type and layout. */
#pragma once

#include "kernels/image/image.h"

/* What the job's constants are. */
typedef enum hr_pick_method {
    HR_PICK_BYTES,   /* there are none */
    HR_PICK_INDEXED, /* int32: the input's row for each output row, then likewise the columns */
    HR_PICK_TABLE,   /* 256 output elements for each channel */
    HR_PICK_PATCH,   /* the input itself, whose elements are as large as the output's */
} hr_pick_method;

/* The images have 1 or 3 channels, and the input has bytes unless it is a patch. Its strides may be
 * zero or negative. */
typedef struct hr_pick_job {
    hr_job base;
    hr_pick_method method;
    hr_image_view input, output;
    int origin;          /* the input's element that its strides count from */
    uint8_t channels[3]; /* the input's channel for each of the output's */
    int element_size;    /* of the output: 1, 2, 4 or 8 */
    uint8_t fill[3];     /* for a negative index */
} hr_pick_job;

#ifndef __CUDACC__
extern const hr_kernel hr_pick_kernel;
#endif
