/* output = matrix * input + offset, for pixels, points and boxes. */
#pragma once

#include "kernels/kernel.h"
#include "tensor/dtype.h"

enum { HR_MAX_COMPONENTS = 6 };

typedef struct hr_linear_job {
    hr_job base;
    uint32_t count;    /* of vectors */
    int rows, columns; /* the components of an output vector, and of an input one */
    hr_dtype from, to;
    float matrix[HR_MAX_COMPONENTS][HR_MAX_COMPONENTS], offset[HR_MAX_COMPONENTS];
} hr_linear_job;

#ifndef __CUDACC__
extern const hr_kernel hr_linear_kernel;
#endif
