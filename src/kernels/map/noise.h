/* Copying a sample with noise, or with a grid of holes. */
#pragma once

#include "base/random.h"
#include "kernels/image/image.h"

/* Adds normally distributed numbers. */
typedef struct hr_gaussian_noise_job {
    hr_job base;
    hr_random random;
    uint32_t count;
    hr_dtype dtype;
    float mean, stddev;
} hr_gaussian_noise_job;

/* The data is [planes][channels][inner]. Noise replaces all channels of a pixel together. */
typedef struct hr_speckle_job {
    hr_job base;
    hr_random random;
    uint32_t planes, channels, inner;
    int element_size;
    float salt_chance, chance; /* the probability of salt, and of either salt or pepper */
    uint64_t salt, pepper;     /* elements, in their first bytes */
} hr_speckle_job;

/* Pixel (x, y) is zeroed if both of its grid coordinates have a fraction below `ratio`. */
typedef struct hr_grid_job {
    hr_job base;
    hr_image_view view;
    float cosine, sine, shift_x, shift_y; /* each is divided by the size of a tile */
    float ratio;
} hr_grid_job;

#ifndef __CUDACC__
extern const hr_kernel hr_gaussian_noise_kernel, hr_speckle_kernel, hr_grid_kernel;
#endif
