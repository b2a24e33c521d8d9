#include "io/coco.h"

#include "base/sizes.h"
#include "io/json_walk.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* No coordinate or side is larger than this. */
#define LARGEST_COORDINATE 0x1p24

typedef struct hr_coco_category {
    int64_t id;
    int32_t label;
} hr_coco_category;

/* Tools write whole numbers as 3, 3.0 and "3". */
static hr_error *read_integer(const json_t *item, const char *key, int64_t *integer) {
    const json_t *value = json_object_get(item, key);
    const char *text = json_string_value(value);
    double real = json_real_value(value);
    char *end = NULL;
    *integer = text                  ? strtoll(text, &end, 10)
               : fabs(real) > 0x1p62 ? 0
                                     : (int64_t)real + json_integer_value(value);
    if (json_is_integer(value) || (json_is_real(value) && real == (double)*integer) ||
        (text && *text && !*end))
        return NULL;
    return hr_fail(HR_ERROR_DATA, "\"%s\" must be a whole number", key);
}

static hr_error *read_side(const json_t *item, const char *key, int *side) {
    const json_t *value = json_object_get(item, key);
    int64_t number = 0;
    if (value && !json_is_null(value))
        HR_TRY(read_integer(item, key, &number));
    if (number < 0 || (double)number > LARGEST_COORDINATE)
        return hr_fail(HR_ERROR_DATA, "\"%s\" must be from 0 to 2^24", key);
    *side = (int)number;
    return NULL;
}

static hr_error *read_coordinates(const json_t *array, float *to) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *value = json_array_get(array, i);
        if (!json_is_number(value) || fabs(json_number_value(value)) > LARGEST_COORDINATE)
            return hr_fail(HR_ERROR_DATA, "a coordinate must be a number of at most 2^24");
        to[i] = (float)json_number_value(value);
    }
    return NULL;
}

static hr_error *add_image(hr_coco *coco, const json_t *item) {
    const char *name = json_string_value(json_object_get(item, "file_name"));
    hr_coco_image image = {.name = coco->names.count};
    if (!name)
        return hr_fail(HR_ERROR_DATA, "it has no \"file_name\"");
    HR_TRY(read_integer(item, "id", &image.id));
    HR_TRY(read_side(item, "height", &image.height));
    HR_TRY(read_side(item, "width", &image.width));
    if (!hr_reserve(&coco->images, &coco->image_capacity, coco->image_count + 1, sizeof image))
        return hr_out_of_memory();
    coco->images[coco->image_count++] = image;
    return hr_strings_add(&coco->names, "%s", name);
}

static hr_error *add_category(hr_coco *coco, const json_t *item) {
    hr_coco_category category = {.label = (int32_t)coco->category_count + 1};
    HR_TRY(read_integer(item, "id", &category.id));
    if (!hr_reserve(&coco->categories, &coco->category_capacity, coco->category_count + 1,
                    sizeof category))
        return hr_out_of_memory();
    coco->categories[coco->category_count++] = category;
    return NULL;
}

static hr_error *add_length(hr_coco *coco, int64_t length) {
    if (length < 0 || length > INT32_MAX)
        return hr_fail(HR_ERROR_DATA, "its mask has a run of %" PRId64 " pixels", length);
    if (!hr_reserve(&coco->lengths, &coco->length_capacity, coco->length_count + 1,
                    sizeof(uint32_t)))
        return hr_out_of_memory();
    coco->lengths[coco->length_count++] = (uint32_t)length;
    return NULL;
}

static hr_error *add_polygon(hr_coco *coco, const json_t *polygon) {
    size_t count = json_array_size(polygon);
    if (!json_is_array(polygon) || count % 2)
        return hr_fail(HR_ERROR_DATA, "a polygon must be a list of x and y in turn");
    if (!hr_reserve(&coco->coordinates, &coco->coordinate_capacity,
                    coco->coordinate_count + count + 1, sizeof(float)))
        return hr_out_of_memory();
    HR_TRY(read_coordinates(polygon, coco->coordinates + coco->coordinate_count));
    coco->coordinate_count += count;
    return add_length(coco, (int64_t)count / 2);
}

/* A character is 48 plus 5 bits of a signed number, low ones first, and a bit for "more". From the
 * fourth on, a run is given as its difference from the last of its kind. */
static hr_error *add_compressed_runs(hr_coco *coco, const char *text) {
    for (size_t index = 0; *text; index++) {
        int64_t run = 0, scale = 1;
        int code = 0x20;
        for (; code & 0x20; scale *= 32) {
            code = *text++ - 48;
            if (code < 0 || code > 63 || scale > INT32_MAX)
                return hr_fail(HR_ERROR_DATA, "its mask's \"counts\" are damaged");
            run += (code & 0x1F) * scale;
        }
        run -= code & 0x10 ? scale : 0;
        HR_TRY(add_length(coco, run + (index > 2 ? coco->lengths[coco->length_count - 2] : 0)));
    }
    return NULL;
}

static hr_error *add_mask(hr_coco *coco, const json_t *mask, hr_coco_object *object) {
    const json_t *runs = json_object_get(mask, "counts");
    object->has_runs = runs;
    object->first_length = coco->length_count;
    object->first_coordinate = coco->coordinate_count;
    if (json_is_string(runs))
        HR_TRY(add_compressed_runs(coco, json_string_value(runs)));
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        double length = json_number_value(run);
        if (!json_is_number(run) || length != floor(length) || fabs(length) > 0x1p62)
            return hr_fail(HR_ERROR_DATA, "its mask's \"counts\" must be whole numbers");
        HR_TRY(add_length(coco, (int64_t)length));
    }
    for (size_t i = 0; i < json_array_size(mask); i++)
        HR_TRY(add_polygon(coco, json_array_get(mask, i)));
    object->length_count = coco->length_count - object->first_length;
    return NULL;
}

static hr_error *add_object(hr_coco *coco, const json_t *item) {
    const json_t *box = json_object_get(item, "bbox"), *crowd = json_object_get(item, "iscrowd");
    hr_coco_object object = {.order = coco->object_count};
    if (!box || json_is_null(box) || (json_is_array(box) && !json_array_size(box)))
        return NULL; /* a caption, say */
    if (json_array_size(box) != 4)
        return hr_fail(HR_ERROR_DATA, "its \"bbox\" must be four numbers");
    HR_TRY(read_coordinates(box, object.box));
    HR_TRY(read_integer(item, "image_id", &object.image_id));
    HR_TRY(read_integer(item, "category_id", &object.category_id));
    bool is_crowd = json_is_true(crowd) || json_number_value(crowd) != 0;
    if (fminf(object.box[2], object.box[3]) < (float)coco->options.least_side ||
        (is_crowd && !coco->options.keeps_crowds))
        return NULL;
    if (coco->options.keeps_masks)
        HR_TRY(add_mask(coco, json_object_get(item, "segmentation"), &object));
    if (!hr_reserve(&coco->objects, &coco->object_capacity, coco->object_count + 1, sizeof object))
        return hr_out_of_memory();
    coco->objects[coco->object_count++] = object;
    return NULL;
}

static hr_error *visit(void *coco, const char *name, const json_t *item) {
    if (strcmp(name, "annotations") == 0)
        return add_object(coco, item);
    if (strcmp(name, "images") == 0)
        return add_image(coco, item);
    return strcmp(name, "categories") == 0 ? add_category(coco, item) : NULL;
}

/* Images, objects and categories each start with the id that they are ordered by. */
static int compare_ids(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static int compare_objects(const void *left, const void *right) {
    const hr_coco_object *a = left, *b = right;
    int order = compare_ids(a, b);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

static void *find_id(int64_t id, const void *items, size_t count, size_t size) {
    return count ? bsearch(&id, items, count, size, compare_ids) : NULL;
}

static hr_error *link_object(hr_coco *coco, size_t index) {
    hr_coco_object *object = &coco->objects[index];
    int64_t id = object->category_id;
    hr_coco_image *image =
        find_id(object->image_id, coco->images, coco->image_count, sizeof *image);
    const hr_coco_category *category =
        find_id(id, coco->categories, coco->category_count, sizeof *category);
    if (coco->options.keeps_category_ids ? id != (int32_t)id : !category)
        return hr_fail(HR_ERROR_DATA, "the category %" PRId64 " %s", id,
                       coco->options.keeps_category_ids ? "does not fit in int32"
                                                        : "is not among the \"categories\"");
    object->label = coco->options.keeps_category_ids ? (int32_t)id : category->label;
    coco->orphans += !image;
    if (image && !image->object_count++)
        image->first_object = index;
    return NULL;
}

static hr_error *link_objects(hr_coco *coco) {
    if (!coco->image_count)
        return hr_fail(HR_ERROR_DATA, "it has no \"images\"");
    qsort(coco->images, coco->image_count, sizeof(hr_coco_image), compare_ids);
    for (size_t i = 1; i < coco->image_count; i++)
        if (coco->images[i].id == coco->images[i - 1].id)
            return hr_fail(HR_ERROR_DATA, "two images have the id %" PRId64, coco->images[i].id);
    if (coco->category_count)
        qsort(coco->categories, coco->category_count, sizeof(hr_coco_category), compare_ids);
    if (coco->object_count)
        qsort(coco->objects, coco->object_count, sizeof(hr_coco_object), compare_objects);
    for (size_t i = 0; i < coco->object_count; i++)
        HR_TRY(link_object(coco, i));
    return NULL;
}

hr_error *hr_coco_read(hr_coco *coco, const char *path, hr_coco_options options) {
    coco->options = options;
    HR_TRY(hr_json_walk(path, visit, coco));
    hr_error *error = link_objects(coco);
    return error ? hr_error_within(error, "%s", path) : NULL;
}

void hr_coco_free(hr_coco *coco) {
    hr_strings_free(&coco->names);
    free(coco->images);
    free(coco->objects);
    free(coco->categories);
    free(coco->lengths);
    free(coco->coordinates);
}
