/* Reading the box and the mask of one of COCO's objects, whose `image` is set. */
#pragma once

#include "formats/coco/coco.h"
#include "formats/json_file.h"

hr_error *hr_coco_read_box(yyjson_val *box, hr_coco_object *object);
/* Runs are read only for pixels, or for a box that is NaN. Sets `is_ragged` if a polygon has a
 * coordinate to spare, or too few vertices to hold a pixel. */
hr_error *hr_coco_read_mask(hr_coco *coco, yyjson_val *mask, hr_coco_object *object,
                            bool *is_ragged);
/* Gives an object the smallest box around its mask, or NaN if the mask is empty. */
void hr_coco_box_from_mask(const hr_coco *coco, hr_coco_object *object);
