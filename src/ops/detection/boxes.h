/* Bounding boxes on the host, with their labels. */
#pragma once

#include "op/operator.h"

/* A box's bounds on x, y and z. A 2-D box runs from 0 to 1 on z. */
typedef struct hr_bounds {
    float low[3], high[3];
} hr_bounds;

/* The boxes of the first input, and the labels of the second, if there is one. */
typedef struct hr_boxes {
    hr_bounds *items;
    int *indices; /* in the input */
    int count, ndim;
    char layout[7];
} hr_boxes;

/* A layout has x, y and z for the starts, and X, Y and Z for the ends or W, H and D for the
 * lengths. An empty layout means the starts and then the ends, or with `has_lengths` the starts and
 * then the lengths. */
hr_error *hr_read_boxes(const hr_call *call, const char *layout, bool has_lengths, hr_boxes *boxes);
/* Writes the boxes to output `first`, and their labels, if there are any, to the next. */
hr_error *hr_write_boxes(const hr_call *call, const hr_boxes *boxes, int first);
/* Reads the width, height and depth from a shape whose letters are in `layout`, or are "WHD". */
hr_error *hr_read_image_shape(const hr_call *call, const hr_parameter *shape, const char *layout,
                              int ndim, float sides[3]);

float hr_bounds_volume(hr_bounds box);
/* The part of `box` that lies in `window`. It may have no volume. */
hr_bounds hr_bounds_within(hr_bounds box, hr_bounds window);
