/* The objects of a mask: sets of elements that have one label and are joined through their faces.
 */
#pragma once

#include "tensor/tensor.h"

typedef struct hr_object {
    int64_t label;
    int32_t begin[HR_MAX_DIMENSIONS], end[HR_MAX_DIMENSIONS]; /* its bounding box */
} hr_object;

/* The mask has at least one dimension, and an integer type. The objects are in the order of their
 * first elements, and the caller frees them. */
hr_error *hr_find_objects(const hr_tensor *mask, int64_t background, hr_object **objects,
                          int *count);
