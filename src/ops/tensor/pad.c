#include "ops/geometry/canvas.h"
#include "ops/tensor/axes.h"

static const hr_parameter axes = HR_PARAMETER(
    INT, "axes", "The dimensions to pad. The default is all.", HR_PER_SAMPLE, HR_AXES_FIELDS);
static const hr_parameter shape = HR_PARAMETER(
    INT, "shape",
    "The least extent on each of them. The default, or -1, is the largest in the batch.",
    HR_PER_SAMPLE, .max_count = HR_MAX_DIMENSIONS, .min = -1, .max = HR_MAX_ELEMENTS);
static const hr_parameter align = HR_PARAMETER(
    INT, "align", "Each extent is then rounded up to a multiple of this.", HR_PER_SAMPLE,
    .max_count = HR_MAX_DIMENSIONS, .min = 1, .max = HR_MAX_ELEMENTS, .initial = HR_NUMBERS(1));
static const hr_parameter fill_value =
    HR_PARAMETER(FLOAT, "fill_value", "The value of padding.", HR_PER_SAMPLE | HR_ANY_NUMBER,
                 .initial = HR_NUMBERS(0));

static hr_error *check(const hr_call *call) {
    return hr_exclusive(call, &axes, &hr_axis_names);
}

/* Notes the largest extents. */
static hr_error *prepare_batch(const hr_call *call, hr_batch_view *batch) {
    HR_TRY(hr_call_allocate(call, sizeof(int64_t[HR_MAX_DIMENSIONS]), &batch->notes));
    int64_t *largest = memset(batch->notes, 0, sizeof(int64_t[HR_MAX_DIMENSIONS]));
    for (int i = 0; i < batch->count; i++)
        for (int d = 0; d < batch->samples[i]->ndim; d++)
            largest[d] = hr_max((int)largest[d], (int)batch->samples[i]->shape[d]);
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *job) {
    hr_tensor *output = call->outputs[0];
    hr_shape_like(output, call->inputs[0]);
    hr_axes padded;
    HR_TRY(hr_read_axes(call, &axes, output, &padded));
    if (!padded.count)
        padded = hr_all_axes(output);
    HR_TRY(hr_check_value_count(call, &shape, padded.count));
    HR_TRY(hr_check_value_count(call, &align, padded.count));
    for (int i = 0; i < padded.count; i++) {
        int d = padded.items[i];
        int64_t least = (int64_t)hr_number_at(call, &shape, i),
                step = hr_max((int)hr_number_at(call, &align, i), 1);
        least = least > 0 ? least : ((const int64_t *)call->batch->notes)[d];
        output->shape[d] = (hr_max((int)least, (int)output->shape[d]) + step - 1) / step * step;
    }
    return hr_paste_input(call, job, (int64_t[HR_MAX_DIMENSIONS]){0}, &fill_value);
}

const hr_operator hr_op_pad = {
    .name = "pad",
    .help = "Pads the ends of dimensions, by default so that the batch's samples have one shape.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&axes, &hr_axis_names, &shape, &align, &fill_value),
    .check = check,
    .batch = &(const hr_batch_methods){.prepare = prepare_batch},
    .prepare = prepare,
    .kernel = &hr_paste_kernel,
};
