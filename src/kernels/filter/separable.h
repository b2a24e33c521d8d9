/* One slice of a sum of separable filters over a volume, in float. The volume is mirrored about its
 * edges, and an image is a volume of one slice. */
#pragma once

#include "kernels/kernel.h"
#include "tensor/dtype.h"

enum { HR_MAX_TERMS = 3 };

/* A window of weights, which lie in the job's constants, as float. Its size is odd. */
typedef struct hr_window {
    int first, size;
} hr_window;

/* The data is [planes][depth][height][width][channels]. */
typedef struct hr_separable_job {
    hr_job base;
    hr_dtype from, to;
    int planes, depth, height, width, channels;
    int slice, terms;
    int margin;                         /* half of the widest window along x */
    hr_window windows[HR_MAX_TERMS][3]; /* along z, y and x */
} hr_separable_job;

#ifndef __CUDACC__
extern const hr_kernel hr_separable_kernel;
#endif
