#include "formats/coco/coco.h"
#include "codecs/image/codec.h"
#include "formats/coco/preprocessed.h"
#include "ops/readers/root.h"

#include <stdlib.h>
#include <unistd.h>

#define FLAG(...) HR_PARAMETER(BOOL, __VA_ARGS__, .initial = HR_NUMBERS(0))

static const hr_parameter annotations_file =
    HR_PARAMETER(STRING, "annotations_file", "The JSON file.");
static const hr_parameter preprocessed =
    HR_PARAMETER(STRING, "preprocessed_annotations",
                 "In its place, a folder that Headrace or DALI saved. Its boxes and labels are "
                 "given as they were saved.");
static const hr_parameter file_root =
    HR_PARAMETER(STRING, "file_root",
                 "The folder that the images' names are relative to. It may be a zip archive, or a "
                 "folder in one.",
                 HR_REQUIRED);
static const hr_parameter images = HR_PARAMETER(
    STRING, "images", "The names of the images to read, in order. The default is all, by id.",
    .max_count = HR_ANY_COUNT);
static const hr_parameter ltrb =
    FLAG("ltrb", "Boxes are left, top, right and bottom, not x, y, width and height.");
static const hr_parameter ratio = FLAG("ratio", "Coordinates are shares of the image's size.");
static const hr_parameter size_threshold =
    HR_PARAMETER(FLOAT, "size_threshold", "An object with a shorter side than this is dropped.",
                 .min = 0, .max = 1e9, .initial = HR_NUMBERS(0.1));
static const hr_parameter skip_empty = FLAG("skip_empty", "Leaves out the images without objects.");
static const hr_parameter include_iscrowd = HR_PARAMETER(
    BOOL, "include_iscrowd", "Keeps the objects that are crowds.", .initial = HR_NUMBERS(1));
static const hr_parameter avoid_class_remapping =
    FLAG("avoid_class_remapping",
         "A label is its category's id, not its place in the file counted from 1.");
static const hr_parameter polygon_masks =
    FLAG("polygon_masks",
         "Adds two outputs: each polygon's object, first vertex and end, and the vertices.",
         .adds_outputs = 2);
static const hr_parameter masks =
    FLAG("masks", "The same, but polygons count coordinates, not vertices.", .adds_outputs = 2);
static const hr_parameter pixelwise_masks =
    FLAG("pixelwise_masks", "Adds an output: each pixel's label, as HWC int32. The highest wins.",
         .adds_outputs = 1);
static const hr_parameter image_ids =
    FLAG("image_ids", "Adds a last output: the image's id, as int32.", .adds_outputs = 1);
static const hr_parameter save_preprocessed =
    FLAG("save_preprocessed_annotations",
         "Saves the chosen images' annotations in DALI's binary files.");
static const hr_parameter saved_folder =
    HR_PARAMETER(STRING, "save_preprocessed_annotations_dir", "The folder for those.");

typedef struct reader {
    hr_reader base;
    hr_coco coco;
    hr_root root;
    const hr_coco_image **chosen;
} reader;

static int count_mask_kinds(const hr_call *call) {
    return hr_flag(call, &polygon_masks) + hr_flag(call, &masks) + hr_flag(call, &pixelwise_masks);
}

static hr_error *check(const hr_call *call) {
    if (count_mask_kinds(call) > 1)
        return hr_fail(HR_ERROR_ARGUMENT,
                       "set only one of `polygon_masks`, `masks` and `pixelwise_masks`");
    if (!hr_given(call, &annotations_file) && !hr_given(call, &preprocessed))
        return hr_fail(HR_ERROR_ARGUMENT, "`annotations_file` is required");
    if (hr_flag(call, &save_preprocessed) && !*hr_string(call, &saved_folder))
        return hr_fail(HR_ERROR_ARGUMENT, "`%s` needs `%s`", save_preprocessed.name,
                       saved_folder.name);
    /* These have had their effect by the time that annotations are saved. */
    const hr_parameter *const applied[] = {&annotations_file, &ltrb, &ratio, &size_threshold,
                                           &save_preprocessed};
    for (size_t i = 0; i < HR_COUNT_OF(applied); i++)
        HR_TRY(hr_exclusive(call, &preprocessed, applied[i]));
    return NULL;
}

static const char *name_of(const hr_coco *coco, const hr_coco_image *image) {
    return hr_strings_at(&coco->names, image->name);
}

static int compare_names(const void *left, const void *right, void *coco) {
    return strcmp(name_of(coco, *(const hr_coco_image *const *)left),
                  name_of(coco, *(const hr_coco_image *const *)right));
}

/* `sorted` has all the images, by name. */
static hr_error *find_image(const hr_coco *coco, const hr_coco_image **sorted, const char *name,
                            const hr_coco_image **found) {
    size_t low = 0;
    for (size_t high = coco->image_count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(strcmp(name_of(coco, sorted[middle]), name) <= 0 ? &low : &high) = middle;
    }
    if (strcmp(name_of(coco, *found = sorted[low]), name) == 0)
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "`images` has %s, which the annotations lack", name);
}

static hr_error *choose_images(const hr_call *call, reader *r, size_t *count) {
    const hr_strings *names = hr_string_list(call, &images);
    size_t total = r->coco.image_count;
    if (!(r->chosen = calloc(names->count + total, sizeof(hr_coco_image *))))
        return hr_out_of_memory();
    const hr_coco_image **all = r->chosen + names->count;
    for (size_t i = 0; i < total; i++)
        all[i] = &r->coco.images[i];
    if (names->count)
        qsort_r(all, total, sizeof(hr_coco_image *), compare_names, &r->coco);
    for (size_t i = 0; i < (names->count ? names->count : total); i++) {
        const hr_coco_image *image = r->chosen[i];
        if (names->count)
            HR_TRY(find_image(&r->coco, all, hr_strings_at(names, i), &image));
        if (image->object_count || image->fault || !hr_flag(call, &skip_empty))
            r->chosen[(*count)++] = image;
        else
            HR_TRY(hr_leave_out(&r->base.left_out, name_of(&r->coco, image), "", ""));
    }
    return NULL;
}

static hr_error *check_image(const hr_coco *coco, const hr_coco_image *image) {
    if (!image->fault)
        return NULL;
    return hr_fail(HR_ERROR_DATA, "%s", hr_strings_at(&coco->faults, image->fault - 1));
}

static hr_coco_options options_of(const hr_call *call) {
    hr_coco_options options = {hr_number(call, &size_threshold), hr_flag(call, &include_iscrowd),
                               hr_flag(call, &avoid_class_remapping), HR_COCO_BOXES};
    if (count_mask_kinds(call))
        options.use = hr_flag(call, &pixelwise_masks) ? HR_COCO_PIXELS : HR_COCO_POLYGONS;
    return options;
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    reader *r = *state = calloc(1, sizeof *r);
    if (!r)
        return hr_out_of_memory();
    bool is_preprocessed = hr_given(call, &preprocessed);
    const char *path = hr_string(call, is_preprocessed ? &preprocessed : &annotations_file),
               *root = hr_string(call, &file_root);
    hr_coco_contents contents = {options_of(call).use, hr_flag(call, &image_ids)};
    HR_TRY(hr_root_open(&r->root, setup.directory, root, strlen(root)));
    HR_TRY(is_preprocessed ? hr_coco_read_preprocessed(&r->coco, path, contents)
                           : hr_coco_read(&r->coco, path, options_of(call), setup.warnings));
    r->base.classes = r->coco.classes;
    r->coco.classes = (hr_strings){0};
    size_t count = 0;
    HR_TRY(choose_images(call, r, &count));
    for (size_t i = 0; i < count; i++) {
        const hr_coco_image *image = r->chosen[i];
        if (!setup.skips)
            HR_TRY(check_image(&r->coco, image));
        hr_fingerprint(&r->base, name_of(&r->coco, image),
                       (int64_t)(image->object_count - image->unboxed_count));
    }
    if (!count)
        return hr_fail(HR_ERROR_DATA, "no image in %s has an object", path);
    hr_coco_saving saving = {contents, hr_flag(call, &ltrb), hr_flag(call, &ratio), r->chosen,
                             count};
    if (hr_flag(call, &save_preprocessed))
        HR_TRY(hr_coco_write_preprocessed(&r->coco, hr_string(call, &saved_folder), saving));
    return hr_start_file_reader(call, setup, (int64_t)count, &r->base);
}

static void destroy(void *state) {
    reader *r = state;
    hr_reader_free(&r->base);
    hr_coco_free(&r->coco);
    hr_root_free(&r->root);
    free(r->chosen);
    free(r);
}

/* A sample whose outputs are being written. */
typedef struct sample {
    const hr_call *call;
    const hr_coco *coco;
    const hr_coco_image *image;
    float divisors[2]; /* of x and y */
    int next_output;
} sample;

static const hr_coco_object *object_at(const sample *s, size_t index) {
    return &s->coco->objects[s->image->first_object + index];
}

static hr_error *add_output(sample *s, hr_tensor shape, void *data) {
    hr_tensor *output = s->call->outputs[s->next_output++];
    hr_shape_like(output, &shape);
    HR_TRY(hr_tensor_check(output));
    HR_TRY(hr_call_allocate(s->call, hr_tensor_bytes(output), &output->data));
    memcpy(data, &output->data, sizeof output->data);
    return NULL;
}

static hr_error *add_boxes(sample *s) {
    int64_t count = (int64_t)s->image->object_count;
    float *boxes;
    int32_t *labels;
    HR_TRY(add_output(s, (hr_tensor){.dtype = HR_FLOAT32, 2, {count, 4}}, &boxes));
    HR_TRY(add_output(s, (hr_tensor){.dtype = HR_INT32, 1, {count}}, &labels));
    bool has_corners = hr_flag(s->call, &ltrb);
    for (size_t i = 0; i < s->image->object_count; i++) {
        const float *box = object_at(s, i)->box;
        labels[i] = object_at(s, i)->label;
        for (size_t k = 0; k < 4; k++)
            boxes[4 * i + k] =
                (box[k] + (has_corners && k >= 2 ? box[k - 2] : 0)) / s->divisors[k % 2];
    }
    return NULL;
}

/* Counts the polygons and their vertices, and writes them unless `polygons` is NULL. */
static void list_polygons(const sample *s, int32_t *polygons, float *vertices, int64_t counts[2]) {
    int64_t unit = hr_flag(s->call, &masks) ? 2 : 1;
    counts[0] = counts[1] = 0;
    for (size_t i = 0; i < s->image->object_count; i++) {
        const hr_coco_object *object = object_at(s, i);
        int64_t first = counts[1];
        for (size_t k = 0; !object->has_runs && k < object->length_count; k++, counts[0]++) {
            int64_t begin = counts[1],
                    end = counts[1] += s->coco->lengths[object->first_length + k];
            if (polygons)
                memcpy(polygons + 3 * counts[0], (int32_t[]){i, begin * unit, end * unit},
                       3 * sizeof *polygons);
        }
        for (int64_t k = 0; polygons && k < 2 * (counts[1] - first); k++)
            vertices[2 * first + k] =
                s->coco->coordinates[object->first_coordinate + k] / s->divisors[k % 2];
    }
}

static hr_error *add_polygons(sample *s) {
    int64_t counts[2];
    int32_t *polygons;
    float *vertices;
    list_polygons(s, NULL, NULL, counts);
    HR_TRY(add_output(s, (hr_tensor){.dtype = HR_INT32, 2, {counts[0], 3}}, &polygons));
    HR_TRY(add_output(s, (hr_tensor){.dtype = HR_FLOAT32, 2, {counts[1], 2}}, &vertices));
    list_polygons(s, polygons, vertices, counts);
    return NULL;
}

static hr_error *add_mask(sample *s) {
    int64_t height = s->image->height, width = s->image->width;
    int32_t *mask;
    void *scratch;
    if (height * width > HR_DEFAULT_MAX_PIXELS)
        return hr_fail(HR_ERROR_DATA, "its mask is over the limit of %d pixels",
                       HR_DEFAULT_MAX_PIXELS);
    HR_TRY(add_output(s, (hr_tensor){.dtype = HR_INT32, 3, {height, width, 1}, "HWC"}, &mask));
    HR_TRY(hr_call_allocate(s->call, (size_t)(height * width), &scratch));
    return hr_coco_draw_mask(s->coco, s->image, scratch, mask);
}

static hr_error *add_id(sample *s) {
    int32_t *id;
    HR_TRY(add_output(s, (hr_tensor){.dtype = HR_INT32, 1, {1}}, &id));
    *id = (int32_t)s->image->id;
    return *id == s->image->id
               ? NULL
               : hr_fail(HR_ERROR_DATA, "its id is no whole number or does not fit in int32");
}

/* Tools on Windows put backslashes between folders, so backslashes become slashes, unless a file
 * exists under the name as it is written. */
static hr_error *locate_image(const hr_call *call, size_t index, const char *name,
                              hr_sample_file *file) {
    const hr_root *root = &((const reader *)call->state)->root;
    HR_TRY(hr_root_locate(call, root, index, name, file));
    if (!strchr(name, '\\') || file->member || faccessat(call->directory, file->path, F_OK, 0) == 0)
        return NULL;
    char *slashed;
    HR_TRY(hr_call_allocate(call, strlen(name) + 1, (void **)&slashed));
    memcpy(slashed, name, strlen(name) + 1);
    for (char *c = slashed; (c = strchr(c, '\\'));)
        *c = '/';
    return hr_root_locate(call, root, index, slashed, file);
}

static hr_error *prepare(const hr_call *call, void *job) {
    const reader *r = call->state;
    size_t index;
    HR_TRY(hr_choose_sample(call, &index));
    const hr_coco_image *image = r->chosen[index];
    hr_sample_file file;
    HR_TRY(locate_image(call, index, name_of(&r->coco, image), &file));
    HR_TRY(check_image(&r->coco, image));
    bool is_relative = hr_flag(call, &ratio), has_pixels = hr_flag(call, &pixelwise_masks);
    if ((is_relative || has_pixels) && (!image->height || !image->width))
        return hr_fail(HR_ERROR_DATA, "the annotations do not give its size");
    sample s = {call,
                &r->coco,
                image,
                {is_relative ? (float)image->width : 1, is_relative ? (float)image->height : 1},
                1};
    HR_TRY(hr_give_file(call, &file));
    HR_TRY(add_boxes(&s));
    if (count_mask_kinds(call))
        HR_TRY(has_pixels ? add_mask(&s) : add_polygons(&s));
    return hr_flag(call, &image_ids) ? add_id(&s) : NULL;
}

const hr_operator hr_op_readers_coco = {
    .name = "readers.coco",
    .help =
        "Reads a COCO data set without end, and gives each image's bytes, its float32 boxes and "
        "their int32 labels.",
    .devices = HR_ON_CPU,
    .outputs = 3,
    .parameters = HR_PARAMETERS(
        &annotations_file, &file_root, &images, &ltrb, &ratio, &size_threshold, &skip_empty,
        &include_iscrowd, &avoid_class_remapping, &polygon_masks, &masks, &pixelwise_masks,
        &image_ids, &preprocessed, &save_preprocessed, &saved_folder, HR_READER_PARAMETERS),
    .check = check,
    .create = create,
    .destroy = destroy,
    .prepare = prepare,
    HR_READER,
};
