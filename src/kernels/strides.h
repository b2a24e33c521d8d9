/* Walking N-dimensional arrays that are laid over each other with different strides. */
#pragma once

#include "tensor/dtype.h"

enum { HR_WALK_ARRAYS = 3 };

/* Strides are in elements. One of 0 repeats an array, and a negative one reverses it. */
typedef struct hr_walk {
    int ndim;
    uint32_t extents[HR_MAX_DIMENSIONS];
    int32_t strides[HR_WALK_ARRAYS][HR_MAX_DIMENSIONS];
} hr_walk;

/* Where the walk's element `index`, in row-major order, lies in each of the first `count` arrays.
 */
HR_INLINE void hr_walk_offsets(const hr_walk *walk, uint32_t index, int count, int32_t *offsets) {
    for (int a = 0; a < count; a++)
        offsets[a] = 0;
    for (int d = walk->ndim - 1; d >= 0; d--) {
        uint32_t outer = d ? index / walk->extents[d] : 0;
        int32_t coordinate = (int32_t)(index - outer * walk->extents[d]);
        for (int a = 0; a < count; a++)
            offsets[a] += coordinate * walk->strides[a][d];
        index = outer;
    }
}

#ifndef __CUDACC__
/* Adds an inner dimension. It is merged into the last one if every array allows that. */
void hr_walk_add(hr_walk *walk, int64_t extent, const int32_t strides[HR_WALK_ARRAYS]);
/* The stride of a dense tensor's dimension, or 0 if it has none there or its extent is 1. */
int32_t hr_broadcast_stride(const hr_tensor *tensor, int dimension);
#endif
