/* Naming and changing a sample's dimensions. */
#pragma once

#include "op/operator.h"

/* The fields of a parameter that lists axes, and of one that is a shape. */
#define HR_AXES_FIELDS                                                                             \
    .max_count = HR_MAX_DIMENSIONS, .min = -HR_MAX_DIMENSIONS, .max = HR_MAX_DIMENSIONS
#define HR_SHAPE_FIELDS                                                                            \
    HR_PER_SAMPLE, .max_count = HR_MAX_DIMENSIONS, .min = 0, .max = HR_MAX_ELEMENTS

extern const hr_parameter hr_axis_names;

typedef struct hr_axes {
    int count, items[HR_MAX_DIMENSIONS];
    unsigned mask; /* a bit for each */
} hr_axes;

hr_axes hr_all_axes(const hr_tensor *tensor);
/* Reads the axes that `hr_axis_names` lists, or else those that `numbers` lists. An axis that is
 * listed twice counts once. */
hr_error *hr_read_axes(const hr_call *call, const hr_parameter *numbers, const hr_tensor *tensor,
                       hr_axes *axes);
void hr_remove_axes(hr_tensor *tensor, unsigned mask);
/* Checks that `axis` is one of `ndim` axes, and gives its index. A negative axis counts from the
 * end. */
hr_error *hr_resolve_axis(int axis, int ndim, int *resolved);
hr_error *hr_find_axis(const hr_tensor *tensor, char letter, int *axis);
/* The result has a layout only if `letter` is not 0 and the tensor had a layout or was a scalar. */
hr_error *hr_insert_axis(hr_tensor *tensor, int axis, int64_t extent, char letter);
/* `layout` is empty or has a letter for each dimension. */
hr_error *hr_set_layout(hr_tensor *tensor, const char *layout);
/* Gives the first output the shape of `like`, or of the argument `shape` if `like` is NULL, and no
 * layout. */
hr_error *hr_shape_output(const hr_call *call, const hr_tensor *like, const hr_parameter *shape,
                          hr_dtype dtype);
/* Makes output `index` a vector of `dtype` on the host, from numbers of the type `from`. */
hr_error *hr_write_numbers(const hr_call *call, int index, hr_dtype dtype, const void *numbers,
                           hr_dtype from, size_t count);
/* The same for a scalar. */
hr_error *hr_write_scalar(const hr_call *call, int index, hr_dtype dtype, double number);
