/* COCO's annotations. */
#pragma once

#include "base/text.h"

typedef struct hr_coco_image {
    int64_t id;
    int height, width; /* 0 if they are not given */
    size_t name;       /* in `names` */
    size_t first_object, object_count;
} hr_coco_image;

typedef struct hr_coco_object {
    int64_t image_id, category_id;
    size_t order; /* in the file */
    int32_t label;
    float box[4]; /* x, y, width, height */
    /* Its mask is polygons, each of which has a length in vertices, or else column-major runs of
     * background and object. */
    bool has_runs;
    size_t first_length, length_count, first_coordinate;
} hr_coco_object;

typedef struct hr_coco_options {
    double least_side;
    bool keeps_crowds, keeps_masks, keeps_category_ids;
} hr_coco_options;

/* Starts zeroed, and must be freed even after a failure. */
typedef struct hr_coco {
    hr_coco_options options;
    hr_strings names;
    hr_coco_image *images; /* by id */
    hr_coco_object *objects;
    struct hr_coco_category *categories;
    uint32_t *lengths;
    float *coordinates;
    size_t image_count, object_count, category_count, length_count, coordinate_count;
    size_t image_capacity, object_capacity, category_capacity, length_capacity, coordinate_capacity;
    size_t orphans; /* objects whose image is not listed */
} hr_coco;

hr_error *hr_coco_read(hr_coco *coco, const char *path, hr_coco_options options);
void hr_coco_free(hr_coco *coco);

/* Writes each pixel's label, or 0, with the pixels that pycocotools gives an object's float32
 * vertices. The highest label wins. `scratch` has a byte for each pixel. */
hr_error *hr_coco_draw_mask(const hr_coco *coco, const hr_coco_image *image, uint8_t *scratch,
                            int32_t *mask);
