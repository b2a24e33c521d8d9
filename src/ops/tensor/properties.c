/* What is known about a sample without its data. */
#include "ops/tensor/axes.h"

static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type.", .initial = HR_NUMBERS(HR_INT64));
static const hr_parameter key = HR_PARAMETER(STRING, "key", "The property.", HR_REQUIRED,
                                             .choices = HR_CHOICES("source_info", "layout"));

static hr_error *prepare_shape(const hr_call *call, void *job) {
    return hr_write_numbers(call, 0, (hr_dtype)hr_integer(call, &dtype), call->inputs[0]->shape,
                            HR_INT64, call->inputs[0]->ndim);
}

const hr_operator hr_op_shapes = {
    .name = "shapes",
    .help = "Gives each sample's shape. Data on the GPU is not copied or waited for.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_UPLOADS,
    .parameters = HR_PARAMETERS(&dtype),
    .inputs = HR_INPUTS({HR_SHAPE_ONLY}),
    .prepare = prepare_shape,
};

static hr_error *prepare_property(const hr_call *call, void *job) {
    const hr_tensor *input = call->inputs[0];
    const char *text = hr_integer(call, &key) ? input->layout : input->source ? input->source : "";
    size_t length = strlen(text);
    void *data;
    HR_TRY(hr_call_allocate(call, length + 1, &data));
    *call->outputs[0] =
        (hr_tensor){memcpy(data, text, length + 1), input->source, HR_UINT8, 1, {(int64_t)length}};
    return NULL;
}

const hr_operator hr_op_get_property = {
    .name = "get_property",
    .help = "Gives each sample's file name or layout as uint8 text.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_UPLOADS,
    .parameters = HR_PARAMETERS(&key),
    .inputs = HR_INPUTS({HR_SHAPE_ONLY}),
    .prepare = prepare_property,
};
