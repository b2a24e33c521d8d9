#include "kernels/strides.h"

hr_divisor hr_divisor_of(uint32_t value) {
    if (value <= 1)
        return (hr_divisor){1, 0};
    uint32_t shift = 31 + 32 - (uint32_t)__builtin_clz(value - 1);
    return (hr_divisor){(uint32_t)(((1ULL << shift) + value - 1) / value), shift};
}

void hr_walk_add(hr_walk *walk, int64_t extent, const int32_t strides[HR_WALK_ARRAYS]) {
    if (extent == 1)
        return;
    bool merges = walk->ndim > 0;
    for (int a = 0; merges && a < HR_WALK_ARRAYS; a++)
        merges = walk->strides[a][walk->ndim - 1] == extent * strides[a];
    if (!merges)
        walk->extents[walk->ndim++] = 1;
    walk->extents[walk->ndim - 1] *= (uint32_t)extent;
    if (walk->ndim > 1)
        walk->divisors[walk->ndim - 1] = hr_divisor_of(walk->extents[walk->ndim - 1]);
    for (int a = 0; a < HR_WALK_ARRAYS; a++)
        walk->strides[a][walk->ndim - 1] = strides[a];
}

int32_t hr_broadcast_stride(const hr_tensor *tensor, int dimension) {
    if (dimension < 0 || tensor->shape[dimension] == 1)
        return 0;
    int64_t stride = 1;
    for (int d = dimension + 1; d < tensor->ndim; d++)
        stride *= tensor->shape[d];
    return (int32_t)stride;
}
