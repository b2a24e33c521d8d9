#include "kernels/convert.h"
#include "op/operator.h"

#include <inttypes.h>

static const hr_parameter reindex_masks =
    HR_PARAMETER(BOOL, "reindex_masks", "Numbers the masks by their places in the first input.",
                 .initial = HR_NUMBERS(0));

enum { IDS, POLYGONS, VERTICES };

static int64_t integer_at(const hr_tensor *tensor, int64_t index) {
    return hr_load_integer(tensor->data, (size_t)index, tensor->dtype);
}

/* Counts a polygon and its vertices in `counts`, and copies them if the outputs have memory. */
static hr_error *take_polygon(const hr_call *call, int64_t polygon, int64_t id, int64_t counts[2]) {
    const hr_tensor *polygons = call->inputs[POLYGONS], *vertices = call->inputs[VERTICES];
    int64_t begin = integer_at(polygons, 3 * polygon + 1),
            end = integer_at(polygons, 3 * polygon + 2);
    if (begin < 0 || begin > end || end > vertices->shape[0])
        return hr_fail(HR_ERROR_DATA,
                       "polygon %" PRId64 " has the vertices from %" PRId64 " to %" PRId64
                       " of %" PRId64,
                       polygon, begin, end, vertices->shape[0]);
    const int64_t row[] = {id, counts[1], counts[1] + end - begin};
    size_t bytes = (size_t)vertices->shape[1] * (size_t)hr_dtype_size(vertices->dtype);
    for (int k = 0; k < 3 && call->outputs[0]->data; k++)
        hr_store_integer(call->outputs[0]->data, (size_t)(3 * counts[0] + k), polygons->dtype,
                         row[k]);
    if (call->outputs[1]->data && bytes && begin < end)
        memcpy((char *)call->outputs[1]->data + counts[1] * bytes,
               (const char *)vertices->data + begin * bytes, (end - begin) * bytes);
    counts[0]++;
    counts[1] = row[2];
    return NULL;
}

static hr_error *take_masks(const hr_call *call, int64_t counts[2]) {
    const hr_tensor *ids = call->inputs[IDS], *polygons = call->inputs[POLYGONS];
    for (int64_t i = 0; i < (int64_t)hr_tensor_elements(ids); i++) {
        int64_t id = integer_at(ids, i), before = counts[0];
        for (int64_t k = 0; k < i; k++)
            if (integer_at(ids, k) == id)
                return hr_fail(HR_ERROR_DATA, "mask %" PRId64 " is chosen twice", id);
        for (int64_t polygon = 0; polygon < polygons->shape[0]; polygon++)
            if (integer_at(polygons, 3 * polygon) == id)
                HR_TRY(take_polygon(call, polygon, hr_flag(call, &reindex_masks) ? i : id, counts));
        if (counts[0] == before)
            return hr_fail(HR_ERROR_DATA, "no polygon belongs to mask %" PRId64, id);
    }
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *polygons = call->inputs[POLYGONS];
    if (hr_dtype_is_float(call->inputs[IDS]->dtype) || hr_dtype_is_float(polygons->dtype) ||
        polygons->ndim != 2 || polygons->shape[1] != 3 || call->inputs[VERTICES]->ndim != 2)
        return hr_fail(HR_ERROR_DATA, "expected integer ids, a row of 3 integers for each polygon, "
                                      "and a row for each vertex");
    int64_t counts[2] = {0};
    HR_TRY(take_masks(call, counts));
    for (int i = 0; i < 2; i++) {
        hr_shape_like(call->outputs[i], call->inputs[POLYGONS + i]);
        call->outputs[i]->shape[0] = counts[i];
        HR_TRY(hr_allocate_output(call, i));
    }
    return take_masks(call, (int64_t[2]){0});
}

const hr_operator hr_op_segmentation_select_masks = {
    .name = "segmentation.select_masks",
    .help = "Takes the ids of masks, and polygons and vertices as `readers.coco` gives them. Gives "
            "the polygons and vertices of those masks.",
    .devices = HR_ON_CPU,
    .min_inputs = 3,
    .max_inputs = 3,
    .outputs = 2,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_READS_DATA,
    .parameters = HR_PARAMETERS(&reindex_masks),
    .prepare = prepare,
};
