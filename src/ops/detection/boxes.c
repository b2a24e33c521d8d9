#include "ops/detection/boxes.h"

#include "kernels/convert.h"

#include <stdio.h>

static const char letters[] = "xyzXYZWHD";

enum { STARTS, ENDS, LENGTHS };

/* Returns 3 times the letter's kind (STARTS, ENDS or LENGTHS), plus its axis. */
static int meaning_of(char letter) {
    return (int)(strchr(letters, letter) - letters);
}

static hr_error *choose_layout(const char *layout, bool has_lengths, hr_boxes *boxes) {
    int n = boxes->ndim;
    for (int axis = 0; axis < n; axis++) {
        boxes->layout[axis] = letters[3 * STARTS + axis];
        boxes->layout[n + axis] = letters[3 * (has_lengths ? LENGTHS : ENDS) + axis];
    }
    boxes->layout[n + n] = 0;
    if (!*layout)
        return NULL;
    bool is_valid = (int)strlen(layout) == 2 * n;
    for (int d = 0, second = strchr(layout, 'W') ? 6 : 3; d < n; d++)
        is_valid &= strchr(layout, letters[d]) && strchr(layout, letters[second + d]);
    if (!is_valid)
        return hr_fail(HR_ERROR_DATA,
                       "`bbox_layout`=\"%s\" does not describe boxes of %d coordinates", layout,
                       2 * n);
    memcpy(boxes->layout, layout, 2 * (size_t)n);
    return NULL;
}

static hr_error *read_box(const hr_tensor *input, const hr_boxes *boxes, int index,
                          hr_bounds *box) {
    float v[9] = {[5] = 1};
    bool has_lengths = strchr(boxes->layout, 'W');
    for (int k = 0; k < 2 * boxes->ndim; k++)
        v[meaning_of(boxes->layout[k])] =
            hr_load_float(input->data, (size_t)index * 2 * boxes->ndim + k, input->dtype);
    for (int d = 0; d < 3; d++) {
        box->low[d] = v[d];
        box->high[d] = has_lengths && d < boxes->ndim ? v[d] + v[3 * LENGTHS + d] : v[3 * ENDS + d];
        if (!isfinite(box->high[d] - box->low[d]))
            return hr_fail(HR_ERROR_DATA, "box %d runs from %g to %g on %c", index, box->low[d],
                           box->high[d], letters[d]);
    }
    return NULL;
}

hr_error *hr_read_boxes(const hr_call *call, const char *layout, bool has_lengths,
                        hr_boxes *boxes) {
    const hr_tensor *input = call->inputs[0],
                    *labels = call->input_count > 1 ? call->inputs[1] : NULL;
    if (input->ndim != 2 || (input->shape[1] != 4 && input->shape[1] != 6))
        return hr_fail(HR_ERROR_DATA, "expected a row of 4 or 6 coordinates for each box");
    *boxes = (hr_boxes){.count = (int)input->shape[0], .ndim = (int)input->shape[1] / 2};
    if (labels && (!labels->ndim || labels->shape[0] != boxes->count))
        return hr_fail(HR_ERROR_DATA, "there are %d boxes, but %d labels", boxes->count,
                       labels->ndim ? (int)labels->shape[0] : 1);
    HR_TRY(choose_layout(layout, has_lengths, boxes));
    HR_TRY(hr_call_allocate(call, (size_t)boxes->count * (sizeof(hr_bounds) + sizeof(int)),
                            (void **)&boxes->items));
    boxes->indices = (int *)(boxes->items + boxes->count);
    for (int i = 0; i < boxes->count; i++)
        HR_TRY(read_box(input, boxes, boxes->indices[i] = i, &boxes->items[i]));
    return NULL;
}

static hr_error *write_labels(const hr_call *call, const hr_boxes *boxes, int index) {
    const hr_tensor *labels = call->inputs[1];
    hr_tensor *output = call->outputs[index];
    hr_shape_like(output, labels);
    output->shape[0] = boxes->count;
    HR_TRY(hr_allocate_output(call, index));
    size_t bytes = boxes->count ? hr_tensor_bytes(output) / (size_t)boxes->count : 0;
    for (int i = 0; i < boxes->count && bytes; i++)
        memcpy((char *)output->data + i * bytes,
               (const char *)labels->data + boxes->indices[i] * bytes, bytes);
    return NULL;
}

hr_error *hr_write_boxes(const hr_call *call, const hr_boxes *boxes, int first) {
    hr_shape_like(
        call->outputs[first],
        &(hr_tensor){.dtype = HR_FLOAT32, .ndim = 2, .shape = {boxes->count, 2 * boxes->ndim}});
    HR_TRY(hr_allocate_output(call, first));
    float *next = call->outputs[first]->data;
    for (const hr_bounds *box = boxes->items; box < boxes->items + boxes->count; box++)
        for (const char *letter = boxes->layout; *letter; letter++) {
            int kind = meaning_of(*letter) / 3, d = meaning_of(*letter) % 3;
            *next++ = kind == STARTS ? box->low[d]
                      : kind == ENDS ? box->high[d]
                                     : box->high[d] - box->low[d];
        }
    return call->input_count > 1 ? write_labels(call, boxes, first + 1) : NULL;
}

hr_error *hr_read_image_shape(const hr_call *call, const hr_parameter *shape, const char *layout,
                              int ndim, float sides[3]) {
    layout = *layout ? layout : letters + 6;
    sides[2] = 1;
    for (int d = 0; d < ndim; d++) {
        const char *letter = strchr(layout, letters[6 + d]);
        int at = letter ? (int)(letter - layout) : INT32_MAX;
        if (at >= hr_count(call, shape))
            return hr_fail(HR_ERROR_DATA, "`%s` has no value for %c in the layout \"%s\"",
                           shape->name, letters[6 + d], layout);
        sides[d] = (float)hr_number_at(call, shape, at);
    }
    return NULL;
}

float hr_bounds_volume(hr_bounds box) {
    return (box.high[0] - box.low[0]) * (box.high[1] - box.low[1]) * (box.high[2] - box.low[2]);
}

static float within(float value, float low, float high) {
    return value < low ? low : value > high ? high : value;
}

hr_bounds hr_bounds_within(hr_bounds box, hr_bounds window) {
    for (int d = 0; d < 3; d++) {
        box.low[d] = within(box.low[d], window.low[d], window.high[d]);
        box.high[d] = within(box.high[d], window.low[d], window.high[d]);
    }
    return box;
}
