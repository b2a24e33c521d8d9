/* Matching boxes to anchors, as SSD does. */
#pragma once

#include "kernels/kernel.h"
#include "tensor/dtype.h"

/* The inputs are boxes, as float32 left, top, right and bottom, and their labels. The job's
 * constants are the anchors, like the boxes. The outputs have a box and an int32 label for each
 * anchor. */
typedef struct hr_match_job {
    hr_job base;
    uint32_t count, boxes; /* of anchors, and of boxes */
    hr_dtype label_type;
    float least_overlap;
    bool gives_offsets;
    float means[4], stds[4];
} hr_match_job;

extern const hr_kernel hr_match_kernel;
