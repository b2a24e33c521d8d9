/* Pillow's box blur of interleaved bytes. Its Gaussian blur is three of these along each axis. */
#pragma once

#include "kernels/kernel.h"

/* With a radius up to this, the sum of a box fits in 16 bits. */
enum { HR_MAX_BOX_RADIUS = 127, HR_MAX_BOX_SWEEPS = 6 };

/* One blur along one axis, which repeats the edge pixels. The weights have 24 fraction bits. */
typedef struct hr_box_sweep {
    bool is_vertical;
    int radius;
    uint32_t weight, end_weight; /* of the pixels within the radius, and of the next two */
} hr_box_sweep;

typedef struct hr_box_blur_job {
    hr_job base;
    int height, width, channels;
    int sweep_count; /* at least 1 */
    hr_box_sweep sweeps[HR_MAX_BOX_SWEEPS];
} hr_box_blur_job;

#ifndef __CUDACC__
extern const hr_kernel hr_box_blur_kernel;

static inline hr_box_sweep hr_box_sweep_of(float radius, bool is_vertical) {
    hr_box_sweep sweep = {is_vertical, (int)radius, (uint32_t)(0x1p24F / (radius * 2 + 1))};
    sweep.end_weight = ((1U << 24) - (uint32_t)(2 * sweep.radius + 1) * sweep.weight) / 2;
    return sweep;
}
#endif
