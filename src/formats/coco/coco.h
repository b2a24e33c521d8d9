/* COCO's annotations. */
#pragma once

#include "base/text.h"

/* No coordinate or side is larger than this. */
#define HR_COCO_LARGEST_COORDINATE 0x1p24

typedef struct hr_coco_image {
    int64_t id;        /* INT64_MAX if it is not a whole number */
    int height, width; /* 0 if they are not given */
    size_t name;       /* in `names` */
    size_t first_object, object_count;
    size_t unboxed_count; /* of its objects, those whose box was taken from their mask */
    size_t fault;         /* why it cannot be used: a place in `faults`, plus 1. Otherwise 0 */
} hr_coco_image;

typedef struct hr_coco_object {
    size_t image; /* in `images` */
    int32_t label;
    float box[4]; /* x, y, width, height */
    /* Its mask has parts. For a polygon, `lengths` has its number of vertices. For runs, it has
     * their number and then the runs: background and object in turn, down the columns. */
    bool has_runs;
    size_t first_length, length_count, first_coordinate;
} hr_coco_object;

typedef struct hr_coco_options {
    double least_side;
    bool keeps_crowds, keeps_category_ids;
    enum { HR_COCO_BOXES, HR_COCO_POLYGONS, HR_COCO_PIXELS } use;
} hr_coco_options;

/* Starts zeroed, and must be freed even after a failure. */
typedef struct hr_coco {
    hr_coco_options options;
    hr_strings names, faults;
    hr_strings classes;    /* by label, unless the labels are the categories' ids */
    hr_coco_image *images; /* by id */
    hr_coco_object *objects;
    uint32_t *lengths;
    float *coordinates;
    size_t image_count, object_count, length_count, coordinate_count;
    size_t length_capacity, coordinate_capacity;
} hr_coco;

/* A fault that concerns only one image is kept with that image, and is no error here. */
hr_error *hr_coco_read(hr_coco *coco, const char *path, hr_coco_options options,
                       hr_strings *warnings);
void hr_coco_free(hr_coco *coco);

/* Writes each pixel's label, or 0, with the pixels that pycocotools gives an object's float32
 * vertices. The highest label wins. `scratch` has a byte for each pixel. */
hr_error *hr_coco_draw_mask(const hr_coco *coco, const hr_coco_image *image, uint8_t *scratch,
                            int32_t *mask);
