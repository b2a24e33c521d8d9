#include "kernels/rearrange/rearrange.h"
#include "ops/tensor/axes.h"

static const hr_parameter num_classes =
    HR_PARAMETER(INT, "num_classes", "The extent of the new dimension.", .initial = HR_NUMBERS(0),
                 .min = 0, .max = HR_MAX_ELEMENTS);
static const hr_parameter axis = HR_PARAMETER(
    INT, "axis",
    "Where the new dimension goes. With -1 it is last, and the only one for a single label.",
    .initial = HR_NUMBERS(-1));
static const hr_parameter axis_name =
    HR_PARAMETER(STRING, "axis_name", "Its letter. Without one, the output has no layout.");
static const hr_parameter on_value =
    HR_PARAMETER(FLOAT, "on_value", "The value at the label's place.", .initial = HR_NUMBERS(1));
static const hr_parameter off_value =
    HR_PARAMETER(FLOAT, "off_value", "The value elsewhere.", .initial = HR_NUMBERS(0));
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type.", .initial = HR_NUMBERS(HR_FLOAT32));

/* As in DALI, the value is rounded to float32, except that a whole number is kept exact. */
static double read_value(const hr_call *call, const hr_parameter *parameter) {
    double value = hr_number(call, parameter);
    return value == floor(value) ? value : (float)value;
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_one_hot_job *job = opaque;
    hr_tensor *output = call->outputs[0];
    hr_shape_like(output, call->inputs[0]);
    int place = hr_integer(call, &axis);
    if (place == -1 && hr_tensor_elements(output) == 1)
        output->ndim = 0;
    HR_TRY(hr_resolve_axis(place, output->ndim + 1, &place));
    job->inner = (uint32_t)hr_extent_of(output, place, output->ndim);
    job->classes = (uint32_t)hr_integer(call, &num_classes);
    HR_TRY(hr_insert_axis(output, place, job->classes, hr_string(call, &axis_name)[0]));
    job->count = (uint32_t)hr_tensor_elements(output);
    job->from = output->dtype;
    job->to = output->dtype = (hr_dtype)hr_integer(call, &dtype);
    job->on = read_value(call, &on_value);
    job->off = read_value(call, &off_value);
    return NULL;
}

const hr_operator hr_op_one_hot = {
    .name = "one_hot",
    .help = "Turns each label into a vector that is on at its place. A label out of range turns "
            "none on.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&num_classes, &axis, &axis_name, &on_value, &off_value, &dtype),
    .prepare = prepare,
    .kernel = &hr_one_hot_kernel,
};
