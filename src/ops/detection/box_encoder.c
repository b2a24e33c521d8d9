#include "kernels/reduce/match.h"
#include "op/operator.h"

#include <stdlib.h>

static const hr_parameter anchors =
    HR_PARAMETER(FLOAT, "anchors", "The left, top, right and bottom of each, end to end.",
                 HR_REQUIRED, .max_count = HR_ANY_COUNT);
static const hr_parameter criteria =
    HR_PARAMETER(FLOAT, "criteria",
                 "An anchor takes its best box if their intersection over union is above this. "
                 "Each box also claims its best anchor.",
                 .min = 0, .max = 1, .initial = HR_NUMBERS(0.5));
static const hr_parameter offset =
    HR_PARAMETER(BOOL, "offset",
                 "Gives each centre's shift in units of its anchor's size, and the logarithms of "
                 "the sizes' ratios.",
                 .initial = HR_NUMBERS(0));
static const hr_parameter means = HR_PARAMETER(FLOAT, "means", "Are taken from those four.",
                                               .max_count = 4, .initial = HR_NUMBERS(0));
static const hr_parameter stds =
    HR_PARAMETER(FLOAT, "stds", "Then divide them.", .max_count = 4, .initial = HR_NUMBERS(1));
static const hr_parameter scale =
    HR_PARAMETER(FLOAT, "scale", "Multiplies boxes and anchors alike, so it cancels out.",
                 .initial = HR_NUMBERS(1));

static hr_error *check(const hr_call *call) {
    if (!hr_count(call, &anchors) || hr_count(call, &anchors) % 4)
        return hr_fail(HR_ERROR_ARGUMENT,
                       "`anchors` must have 4 values for each anchor, not %d in all",
                       hr_count(call, &anchors));
    for (int k = 0; k < 4; k++)
        if (!hr_number_at(call, &stds, k))
            return hr_fail(HR_ERROR_ARGUMENT, "`stds` must have 4 values that are not 0");
    return hr_check_value_count(call, &means, 4);
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    float *table = *state = calloc((size_t)hr_count(call, &anchors), sizeof(float));
    for (int i = 0; table && i < hr_count(call, &anchors); i++)
        table[i] = (float)hr_number_at(call, &anchors, i);
    return table ? NULL : hr_out_of_memory();
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_match_job *job = opaque;
    const hr_tensor *boxes = call->inputs[0], *labels = call->inputs[1];
    job->boxes = (uint32_t)hr_tensor_elements(labels);
    if (boxes->dtype != HR_FLOAT32 || hr_tensor_elements(boxes) != 4 * (size_t)job->boxes ||
        hr_dtype_is_float(labels->dtype))
        return hr_fail(HR_ERROR_DATA,
                       "expected 4 float32 for each integer label, not %zu %s for %u %s",
                       hr_tensor_elements(boxes), hr_dtype_name(boxes->dtype), job->boxes,
                       hr_dtype_name(labels->dtype));
    job->count = (uint32_t)hr_count(call, &anchors) / 4;
    job->base.constants = call->state;
    job->base.constant_bytes = job->count * sizeof(float[4]);
    job->label_type = labels->dtype;
    job->least_overlap = (float)hr_number(call, &criteria);
    job->gives_offsets = hr_flag(call, &offset);
    for (int k = 0; k < 4; k++) {
        job->means[k] = (float)hr_number_at(call, &means, k);
        job->stds[k] = (float)hr_number_at(call, &stds, k);
    }
    hr_shape_like(call->outputs[0],
                  &(hr_tensor){.dtype = HR_FLOAT32, .ndim = 2, .shape = {job->count, 4}});
    hr_shape_like(call->outputs[1],
                  &(hr_tensor){.dtype = HR_INT32, .ndim = 1, .shape = {job->count}});
    return NULL;
}

const hr_operator hr_op_box_encoder = {
    .name = "box_encoder",
    .help = "Matches boxes, given by their corners, and their labels to anchors, as SSD does. "
            "Gives a centre and a size, and a label, for "
            "each anchor. One without a box keeps its own, and has the label 0.",
    .devices = HR_ON_BOTH,
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = 2,
    .parameters = HR_PARAMETERS(&anchors, &criteria, &offset, &means, &stds, &scale),
    .check = check,
    .create = create,
    .destroy = free,
    .prepare = prepare,
    .kernel = &hr_match_kernel,
};
