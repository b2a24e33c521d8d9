/* The arguments that cut a box out of an array. */
#pragma once

#include "op/operator.h"

/* Indices [begin, end) of each dimension. They may lie outside the array. */
typedef struct hr_box {
    int64_t begin[HR_MAX_DIMENSIONS], end[HR_MAX_DIMENSIONS];
} hr_box;

/* In each pair, the first parameter is in whole indices and the second is a share of the extent. */
typedef struct hr_box_parameters {
    hr_parameter start[2], end[2], shape[2];
} hr_box_parameters;

#define HR_BOX_PARAMETER_PAIR(name, what)                                                          \
    {                                                                                              \
        HR_PARAMETER(INT, name, what " on each axis.", HR_PER_SAMPLE,                              \
                     .max_count = HR_MAX_DIMENSIONS, .min = -INT32_MAX, .max = INT32_MAX),         \
            HR_PARAMETER(FLOAT, "rel_" name, "The same, as a share of the extent.", HR_PER_SAMPLE, \
                         .max_count = HR_MAX_DIMENSIONS)                                           \
    }
#define HR_DEFINE_BOX_PARAMETERS(prefix)                                                           \
    {                                                                                              \
        HR_BOX_PARAMETER_PAIR(prefix "start", "The first index"),                                  \
            HR_BOX_PARAMETER_PAIR(prefix "end", "The index past the last"),                        \
            HR_BOX_PARAMETER_PAIR(prefix "shape", "The length")                                    \
    }
#define HR_BOX_PARAMETERS(box)                                                                     \
    &(box).start[0], &(box).start[1], &(box).end[0], &(box).end[1], &(box).shape[0], &(box).shape[1]

hr_error *hr_check_box(const hr_call *call, const hr_box_parameters *parameters);
/* The arguments' values belong, in order, to the axes that `axes` lists, or to all axes if it lists
 * none. */
hr_error *hr_read_box(const hr_call *call, const hr_box_parameters *parameters,
                      const hr_parameter *axes, const hr_tensor *array, hr_box *box);

/* A slice takes its box from these, or from two more inputs: its start and its shape. */
extern const hr_box_parameters hr_slice_box;
extern const hr_parameter hr_slice_axes, hr_slice_axis_names, hr_normalized_anchor,
    hr_normalized_shape;

#define HR_SLICE_PARAMETERS                                                                        \
    HR_BOX_PARAMETERS(hr_slice_box), &hr_slice_axes, &hr_slice_axis_names, &hr_normalized_anchor,  \
        &hr_normalized_shape

hr_error *hr_check_slice(const hr_call *call);
hr_error *hr_read_slice(const hr_call *call, const hr_tensor *array, hr_box *box);

typedef enum hr_bounds_policy {
    HR_BOUNDS_ERROR,
    HR_BOUNDS_PAD,
    HR_BOUNDS_TRIM,
    HR_BOUNDS_EXTEND, /* plus an hr_border that continues the array */
} hr_bounds_policy;

#define HR_BORDER_SYNONYMS                                                                         \
    "101", "reflect_101", "1001", "reflect_1001", "reflect", "reflect_1001", "edge", "clamp"

/* Refuses, leaves or trims a box that reaches outside the array. */
hr_error *hr_fit_box(hr_box *box, const hr_tensor *array, hr_bounds_policy policy);
