#include "formats/coco/shape.h"

#include "base/sizes.h"

#include <inttypes.h>
#include <math.h>

static hr_error *read_coordinates(yyjson_val *array, float *to) {
    yyjson_arr_iter values = yyjson_arr_iter_with(array);
    for (yyjson_val *value; (value = yyjson_arr_iter_next(&values));) {
        double number = yyjson_is_real(value) ? yyjson_get_real(value) : hr_json_number(value);
        if (!(fabs(number) <= HR_COCO_LARGEST_COORDINATE))
            return hr_fail(HR_ERROR_DATA, "a coordinate must be a number of at most 2^24");
        *to++ = (float)number;
    }
    return NULL;
}

hr_error *hr_coco_read_box(yyjson_val *box, hr_coco_object *object) {
    if (yyjson_arr_size(box) != 4)
        return hr_fail(HR_ERROR_DATA, "its \"bbox\" must be four numbers");
    return read_coordinates(box, object->box);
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

/* As in pycocotools, an unpaired last coordinate is ignored. */
static hr_error *add_polygon(hr_coco *coco, yyjson_val *polygon, bool is_first, bool *is_ragged) {
    size_t count = yyjson_arr_size(polygon);
    if (!yyjson_is_arr(polygon) || (is_first && (count == 1 || count == 3)))
        return hr_fail(HR_ERROR_DATA, "a polygon must be a list of x and y in turn");
    if (!hr_reserve(&coco->coordinates, &coco->coordinate_capacity,
                    coco->coordinate_count + count + 1, sizeof(float)))
        return hr_out_of_memory();
    HR_TRY(read_coordinates(polygon, coco->coordinates + coco->coordinate_count));
    coco->coordinate_count += count - count % 2;
    *is_ragged |= count % 2 || (count && count < 6);
    return add_length(coco, (int64_t)count / 2);
}

/* Each character is 48 plus a code, which holds 5 bits of a signed number, lowest first, and a bit
 * that says that more follow. From the fourth run on, the number is the difference from the run two
 * before. */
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

static hr_error *add_listed_runs(hr_coco *coco, yyjson_val *list) {
    yyjson_arr_iter runs = yyjson_arr_iter_with(list);
    for (yyjson_val *run; (run = yyjson_arr_iter_next(&runs));) {
        double length = hr_json_number(run);
        if (length != floor(length) || fabs(length) > 0x1p62)
            return hr_fail(HR_ERROR_DATA, "its mask's \"counts\" must be whole numbers");
        HR_TRY(add_length(coco, (int64_t)length));
    }
    return NULL;
}

/* Runs made for an image with its height and width swapped still have the right sum, but would be
 * drawn as noise. */
static hr_error *check_size(yyjson_val *size, const hr_coco_image *image) {
    double height = hr_json_number(yyjson_arr_get(size, 0));
    double width = hr_json_number(yyjson_arr_get(size, 1));
    if (!(height > 0 && width > 0) || !image->height || !image->width ||
        (height == image->height && width == image->width))
        return NULL;
    return hr_fail(HR_ERROR_DATA, "its mask is %g x %g, but its image is %d x %d", width, height,
                   image->width, image->height);
}

static hr_error *add_runs(hr_coco *coco, yyjson_val *part, const hr_coco_image *image) {
    yyjson_val *runs = hr_json_member(part, "counts");
    if (runs && hr_json_is_absent(runs))
        return NULL;
    if (!yyjson_is_str(runs) && !yyjson_is_arr(runs))
        return hr_fail(HR_ERROR_DATA, "its \"segmentation\" must be polygons, or have \"counts\"");
    HR_TRY(check_size(hr_json_member(part, "size"), image));
    size_t first = coco->length_count;
    HR_TRY(add_length(coco, 0));
    HR_TRY(yyjson_is_str(runs) ? add_compressed_runs(coco, yyjson_get_str(runs))
                               : add_listed_runs(coco, runs));
    coco->lengths[first] = (uint32_t)(coco->length_count - first - 1);
    return NULL;
}

static hr_error *add_part(hr_coco *coco, yyjson_val *part, hr_coco_object *object,
                          bool *is_ragged) {
    if (hr_json_is_absent(part) && !yyjson_is_arr(part))
        return NULL;
    HR_TRY(object->has_runs ? add_runs(coco, part, &coco->images[object->image])
                            : add_polygon(coco, part, !object->length_count, is_ragged));
    object->length_count = coco->length_count - object->first_length;
    return NULL;
}

hr_error *hr_coco_read_mask(hr_coco *coco, yyjson_val *mask, hr_coco_object *object,
                            bool *is_ragged) {
    yyjson_val *first = yyjson_arr_get_first(mask);
    bool is_one_part = !yyjson_is_arr(mask) || !isnan(hr_json_number(first));
    object->has_runs = !yyjson_is_arr(mask) || yyjson_is_obj(first);
    object->first_length = coco->length_count;
    object->first_coordinate = coco->coordinate_count;
    bool needs_runs = coco->options.use == HR_COCO_PIXELS || isnan(object->box[0]);
    if (object->has_runs && !needs_runs)
        return NULL;
    if (is_one_part)
        return add_part(coco, mask, object, is_ragged);
    yyjson_arr_iter parts = yyjson_arr_iter_with(mask);
    for (yyjson_val *part; (part = yyjson_arr_iter_next(&parts));)
        HR_TRY(add_part(coco, part, object, is_ragged));
    return NULL;
}

typedef struct bounds {
    float left, top, right, bottom;
} bounds;

static void include(bounds *all, bounds more) {
    *all = (bounds){fminf(all->left, more.left), fminf(all->top, more.top),
                    fmaxf(all->right, more.right), fmaxf(all->bottom, more.bottom)};
}

static void include_runs(bounds *all, const uint32_t *runs, size_t count, size_t height) {
    for (size_t i = 0, start = 0; height && i < count; start += runs[i++]) {
        if (i % 2 == 0 || !runs[i])
            continue;
        size_t last = start + runs[i] - 1, left = start / height, right = last / height + 1;
        bool wraps = right - left > 1;
        include(all, (bounds){(float)left, wraps ? 0 : (float)(start % height), (float)right,
                              (float)(wraps ? height : last % height + 1)});
    }
}

void hr_coco_box_from_mask(const hr_coco *coco, hr_coco_object *object) {
    bounds all = {NAN, NAN, NAN, NAN}; /* fminf and fmaxf prefer any number to NaN */
    for (size_t i = 0, next = object->first_coordinate; i < object->length_count; i++) {
        const uint32_t *length = &coco->lengths[object->first_length + i];
        if (object->has_runs) {
            include_runs(&all, length + 1, *length, (size_t)coco->images[object->image].height);
            i += *length;
            continue;
        }
        for (size_t vertex = 0; vertex < *length; vertex++, next += 2) {
            float x = coco->coordinates[next], y = coco->coordinates[next + 1];
            include(&all, (bounds){x, y, x, y});
        }
    }
    const float box[] = {all.left, all.top, all.right - all.left, all.bottom - all.top};
    memcpy(object->box, box, sizeof box);
}
