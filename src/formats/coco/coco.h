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
    size_t unboxed_count; /* how many of its objects took their box from their mask */
    size_t fault; /* why the image cannot be used, as an index in `faults` plus 1; or else 0 */
} hr_coco_image;

typedef struct hr_coco_object {
    size_t image; /* in `images` */
    int32_t label;
    float box[4]; /* x, y, width, height */
    /* The mask is a list of parts. For each polygon, `lengths` has the number of vertices. For each
     * run-length part, it has the number of runs and then the runs, which alternate between
     * background and object down the columns. */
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

/* Writes each pixel's label, or 0 for the background. An object covers the same pixels as
 * pycocotools draws for its float32 vertices. Where objects overlap, the highest label wins.
 * `scratch` has a byte for each pixel. */
hr_error *hr_coco_draw_mask(const hr_coco *coco, const hr_coco_image *image, uint8_t *scratch,
                            int32_t *mask);
