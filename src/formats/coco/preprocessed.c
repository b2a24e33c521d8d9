#include "formats/coco/preprocessed.h"

#include "base/sizes.h"
#include "storage/file.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const char *hr_coco_part_name(hr_coco_part part) {
    static const char *const names[HR_COCO_PARTS] = {
        "filenames",       "counts",         "boxes",       "labels",  "original_ids",
        "polygons_count",  "polygon_data",   "vertices",    "heights", "widths",
        "mask_count",      "masks_rles_idx", "masks_rles",  "offsets", "polygon_offset",
        "vertices_offset", "vertices_count", "masks_offset"};
    return names[part];
}

bool hr_coco_has_part(hr_coco_contents contents, hr_coco_part part) {
    if (part == HR_COCO_IDS)
        return contents.has_ids;
    if (part < HR_COCO_IDS || part == HR_COCO_OBJECT_OFFSETS)
        return true;
    bool is_for_pixels =
        (part >= HR_COCO_HEIGHTS && part <= HR_COCO_RUN_MASKS) || part == HR_COCO_RUN_MASK_OFFSETS;
    return contents.use >= (is_for_pixels ? HR_COCO_PIXELS : HR_COCO_POLYGONS);
}

typedef struct parser {
    hr_coco *coco;
    hr_coco_contents contents;
    hr_bytes rest[HR_COCO_PARTS];
    size_t image_capacity, object_capacity;
} parser;

static hr_error *fail_damaged(hr_coco_part part) {
    return hr_fail(HR_ERROR_DATA, "%s.dat is damaged, or does not belong with the other files",
                   hr_coco_part_name(part));
}

static hr_error *take(parser *p, hr_coco_part part, void *to, size_t size) {
    if (p->rest[part].size < size)
        return fail_damaged(part);
    memcpy(to, p->rest[part].data, size);
    p->rest[part] = hr_bytes_after(p->rest[part], size);
    return NULL;
}

/* Takes a number of `size` bytes, which must be from 0 to `most`. */
static hr_error *take_count(parser *p, hr_coco_part part, size_t size, uint64_t most,
                            size_t *count) {
    uint64_t number = 0;
    HR_TRY(take(p, part, &number, size));
    *count = number;
    return number <= most ? NULL : fail_damaged(part);
}

static hr_error *take_coordinates(parser *p, hr_coco_part part, float *to, size_t count) {
    HR_TRY(take(p, part, to, count * sizeof *to));
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(to[i]) <= 2 * HR_COCO_LARGEST_COORDINATE))
            return fail_damaged(part);
    return NULL;
}

/* Adds `first` and room for `more` to an object's lengths, which must be the last ones so far. */
static hr_error *add_lengths(parser *p, hr_coco_object *object, uint32_t first, size_t more) {
    hr_coco *coco = p->coco;
    if (!object->length_count)
        object->first_length = coco->length_count;
    if (object->first_length + object->length_count != coco->length_count)
        return hr_fail(HR_ERROR_DATA, "the parts of an object's mask do not follow one another");
    if (!hr_reserve(&coco->lengths, &coco->length_capacity, coco->length_count + 1 + more,
                    sizeof *coco->lengths))
        return hr_out_of_memory();
    coco->lengths[coco->length_count] = first;
    coco->length_count += 1 + more;
    object->length_count += 1 + more;
    return NULL;
}

static hr_error *take_polygon(parser *p, const hr_coco_image *image) {
    hr_coco *coco = p->coco;
    uint32_t row[3] = {0};
    HR_TRY(take(p, HR_COCO_POLYGON_ROWS, row, sizeof row));
    if (row[0] >= image->object_count || row[2] <= row[1])
        return fail_damaged(HR_COCO_POLYGON_ROWS);
    size_t count = 2 * (size_t)(row[2] - row[1]);
    if (count * sizeof(float) > p->rest[HR_COCO_VERTICES].size)
        return fail_damaged(HR_COCO_VERTICES);
    hr_coco_object *object = &coco->objects[image->first_object + row[0]];
    if (!object->length_count)
        object->first_coordinate = coco->coordinate_count;
    HR_TRY(add_lengths(p, object, row[2] - row[1], 0));
    if (!hr_reserve(&coco->coordinates, &coco->coordinate_capacity, coco->coordinate_count + count,
                    sizeof(float)))
        return hr_out_of_memory();
    coco->coordinate_count += count;
    return take_coordinates(p, HR_COCO_VERTICES, coco->coordinates + coco->coordinate_count - count,
                            count);
}

static hr_error *take_run_mask(parser *p, const hr_coco_image *image) {
    size_t number, runs, height, width;
    HR_TRY(take_count(p, HR_COCO_RUN_MASK_OBJECTS, 4, INT32_MAX, &number));
    HR_TRY(take_count(p, HR_COCO_RUN_MASKS, 8, INT32_MAX, &height));
    HR_TRY(take_count(p, HR_COCO_RUN_MASKS, 8, INT32_MAX, &width));
    HR_TRY(take_count(p, HR_COCO_RUN_MASKS, 8, p->rest[HR_COCO_RUN_MASKS].size / 4, &runs));
    if (number >= image->object_count || (int)height != image->height || (int)width != image->width)
        return fail_damaged(HR_COCO_RUN_MASKS);
    hr_coco_object *object = &p->coco->objects[image->first_object + number];
    if (object->length_count && !object->has_runs)
        return fail_damaged(HR_COCO_RUN_MASK_OBJECTS);
    object->has_runs = true;
    HR_TRY(add_lengths(p, object, (uint32_t)runs, runs));
    return take(p, HR_COCO_RUN_MASKS, p->coco->lengths + p->coco->length_count - runs,
                runs * sizeof(uint32_t));
}

static hr_error *take_masks(parser *p, hr_coco_image *image) {
    size_t count, height, width;
    HR_TRY(take_count(p, HR_COCO_POLYGON_COUNTS, 8, INT32_MAX, &count));
    while (count--)
        HR_TRY(take_polygon(p, image));
    if (p->contents.use != HR_COCO_PIXELS)
        return NULL;
    HR_TRY(take_count(p, HR_COCO_HEIGHTS, 4, (uint64_t)HR_COCO_LARGEST_COORDINATE, &height));
    HR_TRY(take_count(p, HR_COCO_WIDTHS, 4, (uint64_t)HR_COCO_LARGEST_COORDINATE, &width));
    image->height = (int)height;
    image->width = (int)width;
    HR_TRY(take_count(p, HR_COCO_RUN_MASK_COUNTS, 8, INT32_MAX, &count));
    while (count--)
        HR_TRY(take_run_mask(p, image));
    return NULL;
}

static hr_error *take_image(parser *p, hr_bytes name) {
    hr_coco *coco = p->coco;
    size_t count;
    HR_TRY(take_count(p, HR_COCO_OBJECT_COUNTS, 4, p->rest[HR_COCO_LABELS].size / 4, &count));
    if (!name.size || name.size >= PATH_MAX || memchr(name.data, 0, name.size))
        return fail_damaged(HR_COCO_NAMES);
    if (!hr_reserve(&coco->images, &p->image_capacity, coco->image_count + 1,
                    sizeof *coco->images) ||
        !hr_reserve(&coco->objects, &p->object_capacity, coco->object_count + count + 1,
                    sizeof *coco->objects))
        return hr_out_of_memory();
    int32_t id = 0;
    if (p->contents.has_ids)
        HR_TRY(take(p, HR_COCO_IDS, &id, sizeof id));
    hr_coco_image *image = &coco->images[coco->image_count];
    *image = (hr_coco_image){id, .name = coco->names.count, coco->object_count, count};
    HR_TRY(hr_strings_add(&coco->names, "%.*s", (int)name.size, name.data));
    while (count--) {
        hr_coco_object *object = &coco->objects[coco->object_count++];
        *object = (hr_coco_object){coco->image_count};
        HR_TRY(take(p, HR_COCO_LABELS, &object->label, sizeof object->label));
        HR_TRY(take_coordinates(p, HR_COCO_BOX_VALUES, object->box, 4));
    }
    coco->image_count++;
    return p->contents.use == HR_COCO_BOXES ? NULL : take_masks(p, image);
}

hr_error *hr_coco_parse_preprocessed(hr_coco *coco, const hr_bytes files[HR_COCO_PARTS],
                                     hr_coco_contents contents) {
    parser p = {coco, contents};
    for (int part = HR_COCO_OBJECT_COUNTS; part < HR_COCO_OBJECT_OFFSETS; part++)
        if (hr_coco_has_part(contents, part))
            p.rest[part] = hr_bytes_after(files[part], sizeof(uint32_t));
    for (hr_bytes names = files[HR_COCO_NAMES]; names.size;) {
        const uint8_t *end = memchr(names.data, '\n', names.size);
        size_t length = end ? (size_t)(end - names.data) : names.size;
        HR_TRY(take_image(
            &p, hr_bytes_at_most(names, length - (length && names.data[length - 1] == '\r'))));
        names = hr_bytes_after(names, length + 1);
    }
    for (int part = 0; part < HR_COCO_PARTS; part++)
        if (p.rest[part].size)
            return fail_damaged(part);
    return coco->image_count ? NULL : fail_damaged(HR_COCO_NAMES);
}

static hr_error *load(const char *folder, hr_coco_part part, hr_bytes *bytes) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%.*s/%s.dat", PATH_MAX, folder, hr_coco_part_name(part));
    hr_file file;
    HR_TRY(hr_file_open(path, &file));
    hr_error *error = hr_file_check_range(&file, 0, file.size);
    uint8_t *data = error ? NULL : malloc(file.size + 1);
    if (!error)
        error = data ? hr_file_read(&file, 0, data, file.size) : hr_out_of_memory();
    *bytes = (hr_bytes){data, file.size};
    hr_file_close(&file);
    return error;
}

hr_error *hr_coco_read_preprocessed(hr_coco *coco, const char *folder, hr_coco_contents contents) {
    hr_bytes files[HR_COCO_PARTS] = {0};
    hr_error *error = NULL;
    for (int part = 0; !error && part < HR_COCO_OBJECT_OFFSETS; part++)
        if (hr_coco_has_part(contents, part))
            error = load(folder, part, &files[part]);
    if (!error && (error = hr_coco_parse_preprocessed(coco, files, contents)))
        error = hr_error_within(error, "%s", folder);
    for (int part = 0; part < HR_COCO_PARTS; part++)
        free((void *)files[part].data);
    return error;
}
