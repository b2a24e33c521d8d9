/* Turning a video picture's planes into pixels of three channels, in fixed point. A chroma sample
 * serves every pixel that it covers. */
#pragma once

#include "kernels/kernel.h"

/* Where a step along the output leads in the picture. */
typedef struct hr_plane_step {
    int x, y;
} hr_plane_step;

/* The three planes are the inputs, and the output points at the first pixel to write. A job without
 * planes gives the colour of its offsets. */
typedef struct hr_planes_job {
    hr_job base;
    int strides[3];       /* in samples */
    hr_plane_step shift;  /* from luma's coordinates to chroma's */
    bool is_deep;         /* the samples are uint16 */
    bool is_interleaved;  /* the two chroma planes take turns, sample by sample */
    uint8_t padding_bits; /* below each sample's own */
    hr_plane_step origin; /* the luma sample of the first pixel */
    hr_plane_step across, down;
    uint32_t rows, columns;
    size_t row_step; /* of the output, in elements */
    /* Channel c is (the sum of weights[c][p] * plane p, + offsets[c]) / 2^fraction_bits. */
    int weights[3][3], offsets[3], fraction_bits;
    float unit; /* 0 for uint8, or else the output is float32, and this is one level's worth */
} hr_planes_job;

extern const hr_kernel hr_planes_kernel;
