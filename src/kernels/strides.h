/* Walking N-dimensional arrays that are laid over each other with different strides. */
#pragma once

#include "tensor/dtype.h"

enum { HR_WALK_ARRAYS = 6 };

/* Divides numbers below 2^31 by multiplying them. */
typedef struct hr_divisor {
    uint32_t factor, shift;
} hr_divisor;

HR_INLINE uint32_t hr_divide(uint32_t value, hr_divisor divisor) {
    return (uint32_t)((uint64_t)value * divisor.factor >> divisor.shift);
}

/* Strides are in elements. One of 0 repeats an array, and a negative one reverses it. */
typedef struct hr_walk {
    int ndim;
    uint32_t extents[HR_MAX_DIMENSIONS];
    hr_divisor divisors[HR_MAX_DIMENSIONS]; /* by the extents */
    int32_t strides[HR_WALK_ARRAYS][HR_MAX_DIMENSIONS];
} hr_walk;

/* Where the walk's element `index`, in row-major order, lies in one of the arrays. */
HR_INLINE int32_t hr_walk_offset(const hr_walk *walk, int array, uint32_t index) {
    int32_t offset = 0;
    for (int d = walk->ndim - 1; d > 0; d--) {
        uint32_t outer = hr_divide(index, walk->divisors[d]);
        offset += (int32_t)(index - outer * walk->extents[d]) * walk->strides[array][d];
        index = outer;
    }
    return offset + (int32_t)index * walk->strides[array][0];
}

#ifndef __CUDACC__
hr_divisor hr_divisor_of(uint32_t value);
/* Adds an inner dimension. It is merged into the last one if every array allows that. */
void hr_walk_add(hr_walk *walk, int64_t extent, const int32_t strides[HR_WALK_ARRAYS]);
/* The stride of a dense tensor's dimension, or 0 if it has none there or its extent is 1. */
int32_t hr_broadcast_stride(const hr_tensor *tensor, int dimension);
#endif
