/* COCO's three lists, and how their entries refer to each other. */
#include "formats/coco/coco.h"

#include "formats/coco/id.h"
#include "formats/coco/shape.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

/* Each kind gets one warning for the whole file. */
typedef enum oddity {
    UNKNOWN_IMAGE,
    UNKNOWN_CATEGORY,
    NO_BOX,
    RAGGED_POLYGON,
    REPLACED_IMAGE,
    NO_OBJECT,
    ODDITIES
} oddity;

static const char *const oddity_texts[ODDITIES] = {
    [UNKNOWN_IMAGE] = "annotation(s) of images that it does not list, which are left out",
    [UNKNOWN_CATEGORY] = "annotation(s) of categories that it does not list, which get the label 0",
    [NO_BOX] = "annotation(s) without a box or with a negative side, which are left out",
    [RAGGED_POLYGON] = "polygon mask(s) with an odd number of coordinates or under three vertices",
    [REPLACED_IMAGE] = "image(s) that are left out because a later one has the same id",
    [NO_OBJECT] = "value(s) in its lists that are not objects, which are left out",
};

typedef struct position {
    const char *list;
    size_t index;
} position;

typedef struct reading {
    hr_coco *coco;
    hr_json_file file;
    hr_coco_ids image_ids, category_ids;
    hr_coco_image *listed; /* the images, in the file's order */
    position at;
    struct {
        size_t count;
        position example;
    } oddities[ODDITIES];
} reading;

static void note(reading *r, oddity kind) {
    if (!r->oddities[kind].count++)
        r->oddities[kind].example = r->at;
}

static hr_error *locate(reading *r, yyjson_val *item, hr_error *error) {
    return hr_json_error_at(&r->file, item,
                            hr_error_within(error, "%s[%zu]", r->at.list, r->at.index));
}

/* Consumes `error`, if there is one, and keeps it as the reason that an image cannot be used. */
static hr_error *blame(reading *r, hr_coco_image *image, yyjson_val *item, hr_error *error) {
    if (!error || hr_error_kind_of(error) != HR_ERROR_DATA)
        return error;
    if (hr_error_kind_of(error = locate(r, item, error)) != HR_ERROR_DATA)
        return error;
    hr_error *failure = hr_strings_add(&r->coco->faults, "%s", hr_error_message(error));
    image->fault = r->coco->faults.count;
    hr_error_free(error);
    return failure;
}

static yyjson_val *list_named(const reading *r, const char *name) {
    return hr_json_member(yyjson_doc_get_root(r->file.document), name);
}

static hr_error *read_list(reading *r, const char *name,
                           hr_error *(*add)(reading *, yyjson_val *)) {
    yyjson_val *list = list_named(r, name);
    if (!yyjson_is_arr(list) && !hr_json_is_absent(list))
        return hr_fail(HR_ERROR_DATA, "%s: its \"%s\" must be a list", r->file.path, name);
    yyjson_arr_iter items = yyjson_arr_iter_with(list);
    r->at = (position){name};
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items)); r->at.index++) {
        hr_error *error = NULL;
        if (!yyjson_is_obj(item))
            note(r, NO_OBJECT);
        else if ((error = add(r, item)))
            return locate(r, item, error);
    }
    return NULL;
}

/* Most uses do not need an image's size, so an invalid height or width counts as not given. */
static int read_side(yyjson_val *image, const char *name) {
    double side = hr_json_number(hr_json_member(image, name));
    return side > 0 && side <= HR_COCO_LARGEST_COORDINATE && side == floor(side) ? (int)side : 0;
}

static hr_error *add_image(reading *r, yyjson_val *item) {
    hr_coco_id id = hr_coco_id_of(hr_json_member(item, "id"));
    HR_TRY(hr_coco_ids_add(&r->image_ids, id, r->at.index));
    hr_coco_image *image = &r->listed[r->at.index];
    *image =
        (hr_coco_image){id.kind == HR_ID_WHOLE ? id.number : INT64_MAX, read_side(item, "height"),
                        read_side(item, "width"), r->coco->names.count};
    yyjson_val *value = hr_json_member(item, "file_name");
    const char *name = yyjson_get_str(value);
    if (name && *name && strlen(name) == yyjson_get_len(value))
        return hr_strings_add(&r->coco->names, "%s", name);
    HR_TRY(hr_strings_add(&r->coco->names, "images[%zu]", r->at.index));
    return blame(r, image, item, hr_fail(HR_ERROR_DATA, "it has no \"file_name\" that is a path"));
}

/* If two images have the same id, the later one wins, as in pycocotools. Afterwards, entry i of
 * `image_ids` belongs to image i. */
static void order_images(reading *r) {
    hr_coco *coco = r->coco;
    hr_coco_ids *ids = &r->image_ids;
    for (size_t i = 0; i < ids->count; i++) {
        hr_coco_image image = r->listed[r->at.index = ids->entries[i].place];
        if (!hr_coco_ids_repeat(ids, i)) {
            ids->entries[coco->image_count] = ids->entries[i];
            coco->images[coco->image_count++] = image;
            continue;
        }
        const hr_coco_image *later = &r->listed[ids->entries[i + 1].place];
        if (strcmp(hr_strings_at(&coco->names, image.name),
                   hr_strings_at(&coco->names, later->name)) != 0)
            note(r, REPLACED_IMAGE);
    }
    ids->count = coco->image_count;
}

static hr_error *read_images(reading *r) {
    size_t most = yyjson_arr_size(list_named(r, "images")) + 1;
    if (!(r->listed = calloc(most, sizeof(hr_coco_image))) ||
        !(r->coco->images = calloc(most, sizeof(hr_coco_image))))
        return hr_out_of_memory();
    HR_TRY(read_list(r, "images", add_image));
    HR_TRY(hr_coco_ids_sort(&r->image_ids));
    order_images(r);
    if (!r->coco->image_count)
        return hr_fail(HR_ERROR_DATA, "%s: it has no \"images\"", r->file.path);
    return NULL;
}

static hr_error *add_category(reading *r, yyjson_val *item) {
    yyjson_val *id = hr_json_member(item, "id");
    const char *name = yyjson_get_str(hr_json_member(item, "name"));
    name = name ? name : yyjson_get_str(id);
    size_t label = r->coco->classes.count;
    HR_TRY(hr_coco_ids_add(&r->category_ids, hr_coco_id_of(id), label));
    return name ? hr_strings_add(&r->coco->classes, "%s", name)
                : hr_strings_add(&r->coco->classes, "%zu", label);
}

static hr_error *read_categories(reading *r) {
    if (r->coco->options.keeps_category_ids)
        return NULL;
    HR_TRY(hr_strings_add(&r->coco->classes, "%s", "")); /* label 0 is for unlisted categories */
    HR_TRY(read_list(r, "categories", add_category));
    return hr_coco_ids_sort(&r->category_ids);
}

static hr_error *find_label(reading *r, yyjson_val *item, int32_t *label) {
    hr_coco_id id = hr_coco_id_of(hr_json_member(item, "category_id"));
    if (r->coco->options.keeps_category_ids) {
        *label = (int32_t)id.number;
        if (id.kind == HR_ID_WHOLE && *label == id.number)
            return NULL;
        return hr_fail(HR_ERROR_DATA, "its \"category_id\" is no whole number or does not fit in "
                                      "int32, so `avoid_class_remapping` cannot be used");
    }
    const hr_coco_id_entry *category = hr_coco_ids_find(&r->category_ids, id);
    *label = category ? (int32_t)category->place : 0;
    if (!category)
        note(r, UNKNOWN_CATEGORY);
    return NULL;
}

static bool is_crowd(yyjson_val *item) {
    yyjson_val *flag = hr_json_member(item, "iscrowd");
    const char *word = yyjson_get_str(flag);
    return yyjson_is_true(flag) || fabs(hr_json_number(flag)) > 0 ||
           (word && strcasecmp(word, "true") == 0);
}

static bool is_large_enough(const hr_coco *coco, const hr_coco_object *object) {
    return fminf(object->box[2], object->box[3]) >= (float)coco->options.least_side;
}

/* If the annotation has no box, the box is taken from its mask when masks are wanted, and otherwise
 * stays NaN. */
static hr_error *read_shape(reading *r, yyjson_val *item, yyjson_val *box, hr_coco_object *object) {
    hr_coco *coco = r->coco;
    if (box)
        HR_TRY(hr_coco_read_box(box, object));
    if (coco->options.use == HR_COCO_BOXES || (box && !is_large_enough(coco, object)))
        return NULL;
    bool is_ragged = false;
    HR_TRY(hr_coco_read_mask(coco, hr_json_member(item, "segmentation"), object, &is_ragged));
    if (is_ragged)
        note(r, RAGGED_POLYGON);
    if (!box)
        hr_coco_box_from_mask(coco, object);
    return NULL;
}

static hr_error *add_object(reading *r, yyjson_val *item, size_t image_index) {
    hr_coco *coco = r->coco;
    hr_coco_image *image = &coco->images[image_index];
    if (image->fault || (!coco->options.keeps_crowds && is_crowd(item)))
        return NULL;
    yyjson_val *box = hr_json_member(item, "bbox");
    box = hr_json_is_absent(box) ? NULL : box;
    hr_coco_object object = {image_index, .box = {NAN, NAN, NAN, NAN}};
    HR_TRY(blame(r, image, item, read_shape(r, item, box, &object)));
    if (image->fault)
        return NULL;
    if (!(fminf(object.box[2], object.box[3]) >= 0) && !hr_json_member(item, "caption"))
        note(r, NO_BOX);
    if (!is_large_enough(coco, &object))
        return NULL;
    HR_TRY(find_label(r, item, &object.label));
    coco->objects[coco->object_count++] = object;
    image->object_count++;
    image->unboxed_count += !box;
    return NULL;
}

static hr_error *add_annotation(reading *r, yyjson_val *item) {
    const hr_coco_id_entry *entry =
        hr_coco_ids_find(&r->image_ids, hr_coco_id_of(hr_json_member(item, "image_id")));
    if (entry)
        return add_object(r, item, (size_t)(entry - r->image_ids.entries));
    note(r, UNKNOWN_IMAGE);
    return NULL;
}

static hr_error *read_annotations(reading *r) {
    size_t most = yyjson_arr_size(list_named(r, "annotations")) + 1;
    if (!(r->coco->objects = calloc(most, sizeof(hr_coco_object))))
        return hr_out_of_memory();
    return read_list(r, "annotations", add_annotation);
}

/* Puts each image's objects together, in the file's order. */
static hr_error *group_objects(hr_coco *coco) {
    hr_coco_object *grouped = calloc(coco->object_count + 1, sizeof *grouped);
    if (!grouped)
        return hr_out_of_memory();
    for (size_t i = 0, end = 0; i < coco->image_count; i++)
        coco->images[i].first_object = end += coco->images[i].object_count;
    for (size_t i = coco->object_count; i--;)
        grouped[--coco->images[coco->objects[i].image].first_object] = coco->objects[i];
    free(coco->objects);
    coco->objects = grouped;
    return NULL;
}

static hr_error *read_file(reading *r, const char *path, hr_strings *warnings) {
    bool wants_masks = r->coco->options.use != HR_COCO_BOXES;
    HR_TRY(hr_json_read(&r->file, path, wants_masks ? NULL : "\"segmentation\""));
    HR_TRY(read_images(r));
    HR_TRY(read_categories(r));
    HR_TRY(read_annotations(r));
    for (int kind = 0; kind < ODDITIES; kind++) {
        position example = r->oddities[kind].example;
        if (r->oddities[kind].count)
            HR_TRY(hr_strings_add(warnings, "%s has %zu %s, such as %s[%zu]", path,
                                  r->oddities[kind].count, oddity_texts[kind], example.list,
                                  example.index));
    }
    return NULL;
}

hr_error *hr_coco_read(hr_coco *coco, const char *path, hr_coco_options options,
                       hr_strings *warnings) {
    reading r = {coco};
    coco->options = options;
    hr_error *error = read_file(&r, path, warnings);
    hr_json_free(&r.file);
    hr_coco_ids_free(&r.image_ids);
    hr_coco_ids_free(&r.category_ids);
    free(r.listed);
    return error ? error : group_objects(coco);
}

void hr_coco_free(hr_coco *coco) {
    hr_strings_free(&coco->names);
    hr_strings_free(&coco->faults);
    hr_strings_free(&coco->classes);
    free(coco->images);
    free(coco->objects);
    free(coco->lengths);
    free(coco->coordinates);
}
