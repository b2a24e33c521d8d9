#include "formats/coco/preprocessed.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct writer {
    const hr_coco *coco;
    hr_coco_saving saving;
    FILE *files[HR_COCO_PARTS]; /* NULL for a part that is not wanted */
    uint32_t counts[HR_COCO_PARTS];
} writer;

/* Adds `items` to the file's count. Errors are found when the file is closed. */
static void put(writer *w, hr_coco_part part, const void *data, size_t size, uint32_t items) {
    if (w->files[part])
        fwrite(data, 1, size, w->files[part]);
    w->counts[part] += items;
}

static void put_int32(writer *w, hr_coco_part part, int64_t number) {
    put(w, part, &(int32_t){(int32_t)number}, sizeof(int32_t), 1);
}

static void put_int64(writer *w, hr_coco_part part, int64_t number) {
    put(w, part, &number, sizeof number, 1);
}

static float scaled(const writer *w, const hr_coco_image *image, float value, size_t axis) {
    return w->saving.is_relative ? value / (float)(axis ? image->height : image->width) : value;
}

/* `first_vertex` is the image's, among all that have been written. */
static void put_mask(writer *w, const hr_coco_image *image, size_t number, uint32_t first_vertex) {
    const hr_coco_object *object = &w->coco->objects[image->first_object + number];
    for (size_t k = 0, coordinate = object->first_coordinate; k < object->length_count; k++) {
        const uint32_t *length = w->coco->lengths + object->first_length + k;
        if (object->has_runs) {
            const uint64_t header[] = {(uint64_t)image->height, (uint64_t)image->width, *length};
            put_int32(w, HR_COCO_RUN_MASK_OBJECTS, (int64_t)number);
            put(w, HR_COCO_RUN_MASKS, header, sizeof header, 1);
            put(w, HR_COCO_RUN_MASKS, length + 1, *length * sizeof *length, 0);
            k += *length;
            continue;
        }
        uint32_t begin = w->counts[HR_COCO_VERTICES] - first_vertex;
        const uint32_t row[] = {(uint32_t)number, begin, begin + *length};
        put(w, HR_COCO_POLYGON_ROWS, row, sizeof row, 1);
        for (size_t i = 0; i < 2 * (size_t)*length; i++)
            put(w, HR_COCO_VERTICES,
                &(float){scaled(w, image, w->coco->coordinates[coordinate++], i % 2)},
                sizeof(float), i % 2);
    }
}

static void put_image(writer *w, const hr_coco_image *image) {
    const uint32_t polygons = w->counts[HR_COCO_POLYGON_ROWS],
                   vertices = w->counts[HR_COCO_VERTICES], run_masks = w->counts[HR_COCO_RUN_MASKS];
    fprintf(w->files[HR_COCO_NAMES], "%s\n", hr_strings_at(&w->coco->names, image->name));
    put_int32(w, HR_COCO_IDS, image->id);
    put_int32(w, HR_COCO_HEIGHTS, image->height);
    put_int32(w, HR_COCO_WIDTHS, image->width);
    put_int32(w, HR_COCO_OBJECT_OFFSETS, w->counts[HR_COCO_LABELS]);
    put_int32(w, HR_COCO_OBJECT_COUNTS, (int64_t)image->object_count);
    for (size_t i = 0; i < image->object_count; i++) {
        const hr_coco_object *object = &w->coco->objects[image->first_object + i];
        put_int32(w, HR_COCO_LABELS, object->label);
        for (size_t k = 0; k < 4; k++) {
            float value =
                object->box[k] + (w->saving.has_corners && k >= 2 ? object->box[k - 2] : 0);
            put(w, HR_COCO_BOX_VALUES, &(float){scaled(w, image, value, k % 2)}, sizeof(float), 1);
        }
        put_mask(w, image, i, vertices);
    }
    put_int64(w, HR_COCO_POLYGON_OFFSETS, polygons);
    put_int64(w, HR_COCO_POLYGON_COUNTS, w->counts[HR_COCO_POLYGON_ROWS] - polygons);
    put_int64(w, HR_COCO_VERTEX_OFFSETS, vertices);
    put_int64(w, HR_COCO_VERTEX_COUNTS, w->counts[HR_COCO_VERTICES] - vertices);
    put_int64(w, HR_COCO_RUN_MASK_OFFSETS, run_masks);
    put_int64(w, HR_COCO_RUN_MASK_COUNTS, w->counts[HR_COCO_RUN_MASKS] - run_masks);
}

static hr_error *check_image(const writer *w, const hr_coco_image *image) {
    const char *name = hr_strings_at(&w->coco->names, image->name);
    const char *fault =
        image->fault            ? hr_strings_at(&w->coco->faults, image->fault - 1)
        : strpbrk(name, "\r\n") ? "its name has a line break"
        : w->saving.contents.has_ids && image->id != (int32_t)image->id ? "its id is no int32"
        : w->saving.is_relative && (!image->height || !image->width)    ? "its size is not given"
                                                                        : NULL;
    return fault ? hr_fail(HR_ERROR_DATA, "%s cannot be saved: %s", name, fault) : NULL;
}

typedef struct paths {
    char final[PATH_MAX + 32], temporary[PATH_MAX + 64];
} paths;

static paths paths_of(const char *folder, hr_coco_part part, uint64_t tag) {
    paths p;
    snprintf(p.final, sizeof p.final, "%.*s/%s.dat", PATH_MAX, folder, hr_coco_part_name(part));
    snprintf(p.temporary, sizeof p.temporary, "%s.%" PRIx64 ".tmp", p.final, tag);
    return p;
}

/* Closes a file, and unless there has been an `error` puts it in place. */
static hr_error *finish(const writer *w, hr_coco_part part, const paths *p, hr_error *error) {
    FILE *file = w->files[part];
    bool is_good = part == HR_COCO_NAMES || (fseek(file, 0, SEEK_SET) == 0 &&
                                             fwrite(&w->counts[part], sizeof(uint32_t), 1, file));
    is_good &= !ferror(file);
    is_good &= fclose(file) == 0;
    if (!error && (!is_good || rename(p->temporary, p->final)))
        error = hr_fail_errno("write", p->final);
    if (error)
        unlink(p->temporary);
    return error;
}

hr_error *hr_coco_write_preprocessed(const hr_coco *coco, const char *folder,
                                     hr_coco_saving saving) {
    writer w = {coco, saving};
    for (size_t i = 0; i < saving.image_count; i++)
        HR_TRY(check_image(&w, saving.images[i]));
    uint64_t tag;
    if (getentropy(&tag, sizeof tag) || (mkdir(folder, 0777) && errno != EEXIST))
        return hr_fail_errno("make", folder);
    hr_error *error = NULL;
    for (int part = 0; !error && part < HR_COCO_PARTS; part++) {
        paths p = paths_of(folder, part, tag);
        if (hr_coco_has_part(saving.contents, part) && !(w.files[part] = fopen(p.temporary, "wxe")))
            error = hr_fail_errno("write", p.final);
        if (part != HR_COCO_NAMES)
            put(&w, part, &(uint32_t){0}, sizeof(uint32_t), 0); /* room for the count */
    }
    for (size_t i = 0; !error && i < saving.image_count; i++)
        put_image(&w, saving.images[i]);
    for (int part = 0; part < HR_COCO_PARTS; part++) {
        paths p = paths_of(folder, part, tag);
        error = w.files[part] ? finish(&w, part, &p, error) : error;
    }
    return error;
}
