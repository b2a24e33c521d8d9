/* Tensors that repeat a value. */
#include "ops/arithmetic/mapping.h"
#include "ops/tensor/axes.h"

static const hr_parameter shape =
    HR_PARAMETER(INT, "shape", "The shape of a sample. The default is a scalar.", HR_SHAPE_FIELDS);
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type.", .initial = HR_NUMBERS(HR_INT32));
static const hr_parameter layout = HR_PARAMETER(STRING, "layout", "The output's layout.");
static const hr_parameter like_dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type. The default is the input's.");

static hr_error *shape_output(const hr_call *call, const hr_tensor *like, hr_dtype to) {
    HR_TRY(hr_shape_output(call, like, &shape, to));
    return hr_set_layout(call->outputs[0], like ? like->layout : hr_string(call, &layout));
}

static hr_error *fill_with(const hr_call *call, hr_map_job *job, float value) {
    const hr_tensor *like = call->input_count ? call->inputs[0] : NULL;
    hr_dtype to =
        like ? hr_dtype_or(call, &like_dtype, like->dtype) : (hr_dtype)hr_integer(call, &dtype);
    job->instructions[0] = (hr_instruction){HR_SCALE, 0, HR_FLOAT32, to, .plus = value};
    return shape_output(call, like, to);
}

static hr_error *prepare_zeros(const hr_call *call, void *job) {
    return fill_with(call, job, 0);
}

static hr_error *prepare_ones(const hr_call *call, void *job) {
    return fill_with(call, job, 1);
}

#define SHAPED .devices = HR_ON_CPU, .parameters = HR_PARAMETERS(&shape, &dtype, &layout), HR_MAP
#define ALIKE                                                                                      \
    .devices = HR_ON_CPU, .min_inputs = 1, .max_inputs = 1, .inputs = HR_INPUTS({HR_SHAPE_ONLY}),  \
    .parameters = HR_PARAMETERS(&like_dtype), HR_MAP

const hr_operator hr_op_zeros = {"zeros", "Gives zeros.", .prepare = prepare_zeros, SHAPED};
const hr_operator hr_op_ones = {"ones", "Gives ones.", .prepare = prepare_ones, SHAPED};
const hr_operator hr_op_zeros_like = {"zeros_like", "Gives zeros in the input's shape.",
                                      .prepare = prepare_zeros, ALIKE};
const hr_operator hr_op_ones_like = {"ones_like", "Gives ones in the input's shape.",
                                     .prepare = prepare_ones, ALIKE};

static hr_error *prepare_full(const hr_call *call, void *job) {
    const hr_tensor *like = call->input_count == 2 ? call->inputs[0] : NULL;
    const hr_tensor *value = call->inputs[call->input_count - 1], *output = call->outputs[0];
    HR_TRY(shape_output(call, like, call->inputs[0]->dtype));
    hr_set_cast(call, job, value->dtype, output->dtype);
    for (int d = 0; d < value->ndim; d++) {
        int own = d - value->ndim + output->ndim;
        if (value->shape[d] != 1 && (own < 0 || value->shape[d] != output->shape[own]))
            return hr_fail(HR_ERROR_DATA,
                           "the value's extent %d on axis %d does not broadcast to the output",
                           (int)value->shape[d], d);
    }
    return NULL;
}

const hr_operator hr_op_full = {
    .name = "full",
    .help = "Broadcasts its input to a shape.",
    .devices = HR_ON_CPU,
    .min_inputs = 1,
    .max_inputs = 1,
    .parameters = HR_PARAMETERS(&shape, &layout),
    .prepare = prepare_full,
    HR_MAP,
};

const hr_operator hr_op_full_like = {
    .name = "full_like",
    .help =
        "Broadcasts the second input to the shape of the first, and casts it to that one's type.",
    .devices = HR_ON_CPU,
    .min_inputs = 2,
    .max_inputs = 2,
    .inputs = HR_INPUTS({HR_SHAPE_ONLY}, {HR_DATA}),
    .prepare = prepare_full,
    HR_MAP,
};
