/* Equalizing each tile of a uint8 image with a clipped histogram, and blending between the tiles,
 * in OpenCV's arithmetic. */
#pragma once

#include "kernels/kernel.h"

enum { HR_LINEAR_LEVELS = 255 * 8, HR_GAMMA_STEPS = 8192 };

/* Between sRGB and CIE Lab. */
typedef struct hr_lab_tables {
    uint16_t linear[256];                     /* out of HR_LINEAR_LEVELS */
    uint16_t cube_root[HR_LINEAR_LEVELS + 8]; /* Lab's curve, with 15 fraction bits */
    uint8_t gamma[HR_GAMMA_STEPS + 1];
} hr_lab_tables;

/* The channels are interleaved. The tiles may reach past the image, which is then mirrored. */
typedef struct hr_clahe_job {
    hr_job base;
    int height, width, channels;
    int tiles_y, tiles_x, tile_height, tile_width;
    uint32_t limit; /* of a bin, or 0 for none */
    bool in_lab;    /* only the lightness of RGB changes. The constants are hr_lab_tables */
} hr_clahe_job;

#ifndef __CUDACC__
extern const hr_kernel hr_clahe_kernel;
#endif
