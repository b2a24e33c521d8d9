/* Sampling an image where a matrix says. */
#pragma once

#include "kernels/border.h"
#include "kernels/image/image.h"

/* How the constant border meets the image. */
typedef enum hr_warp_edge {
    HR_EDGE_BLENDED,
    HR_EDGE_PILLOW, /* a point is inside or outside; and bytes are truncated */
    HR_EDGE_TORCH,  /* what blends with black is blended with the fill again */
} hr_warp_edge;

/* The input is not empty, and the output has its layout. */
typedef struct hr_warp_job {
    hr_job base;
    hr_image_view input, output;
    /* From the output's (x, y, 1) to the input's. The first pixel is centred on (0.5, 0.5). */
    double matrix[3][3];
    bool is_projective; /* or else the last row is not read */
    hr_filter filter;   /* nearest, triangle, or OpenCV's cubic */
    hr_border border;
    hr_warp_edge edge;
    float fill[HR_IMAGE_CHANNEL_VALUES];
} hr_warp_job;

#ifndef __CUDACC__
extern const hr_kernel hr_warp_kernel;
#endif
