/* Naming and changing a sample's dimensions. */
#pragma once

#include "op/operator.h"

/* Checks an axis among `ndim`, where negative ones count from the end. */
hr_error *hr_resolve_axis(int axis, int ndim, int *resolved);
hr_error *hr_find_axis(const hr_tensor *tensor, char letter, int *axis);
/* The layout is kept only if the tensor has one, or no dimensions, and `letter` is not 0. */
hr_error *hr_insert_axis(hr_tensor *tensor, int axis, int64_t extent, char letter);
/* `layout` is empty or has a letter for each dimension. */
hr_error *hr_set_layout(hr_tensor *tensor, const char *layout);
/* The product of the extents of dimensions [begin, end). */
int64_t hr_extent_of(const hr_tensor *tensor, int begin, int end);
/* Makes a prepared output's data, on the host, from numbers. */
hr_error *hr_write_numbers(const hr_call *call, hr_dtype dtype, const int64_t *numbers, int count);
