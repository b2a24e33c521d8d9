/* Reading the box and the mask of a COCO object. The object's `image` must already be set. */
#pragma once

#include "formats/coco/coco.h"
#include "formats/json_file.h"

hr_error *hr_coco_read_box(yyjson_val *box, hr_coco_object *object);
/* A run-length mask is read only for HR_COCO_PIXELS, or if the object's box is NaN. Sets
 * `is_ragged` if a polygon has an unpaired coordinate, or too few vertices to hold a pixel. */
hr_error *hr_coco_read_mask(hr_coco *coco, yyjson_val *mask, hr_coco_object *object,
                            bool *is_ragged);
/* Gives an object the smallest box around its mask, or NaN if the mask is empty. */
void hr_coco_box_from_mask(const hr_coco *coco, hr_coco_object *object);
