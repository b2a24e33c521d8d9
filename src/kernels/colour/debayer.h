/* Making RGB of a sensor's mosaic, in which each pixel has one colour. */
#pragma once

#include "kernels/kernel.h"

typedef enum hr_demosaicing {
    HR_DEMOSAIC_BILINEAR,
    HR_DEMOSAIC_EDGE_AWARE, /* green follows the direction in which green changes less */
    HR_DEMOSAIC_GRAY,       /* the luma of the bilinear colours */
    HR_DEMOSAIC_CHROMA,     /* green follows the direction in which the pixel's own colour does */
} hr_demosaicing;

/* The mosaic is uint8 or uint16, at least 3 pixels a side. */
typedef struct hr_debayer_job {
    hr_job base;
    hr_demosaicing method;
    bool is_wide;
    int height, width;
    int blue_y, blue_x; /* the parities of the blue pixels */
} hr_debayer_job;

#ifndef __CUDACC__
extern const hr_kernel hr_debayer_kernel;
#endif
