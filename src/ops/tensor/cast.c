#include "ops/arithmetic/mapping.h"

static const hr_parameter dtype = HR_PARAMETER(DTYPE, "dtype", "The output's type.", HR_REQUIRED);

static hr_error *prepare(const hr_call *call, void *job) {
    hr_shape_like(call->outputs[0], call->inputs[0]);
    hr_set_cast(call, job, call->inputs[0]->dtype,
                call->input_count == 2 ? call->inputs[1]->dtype
                                       : (hr_dtype)hr_integer(call, &dtype));
    return NULL;
}

const hr_operator hr_op_cast = {
    .name = "cast",
    .help = "Converts elements to another type. Integers round half away from zero and saturate.",
    .devices = HR_ON_BOTH,
    .min_inputs = 1,
    .max_inputs = 1,
    .parameters = HR_PARAMETERS(&dtype),
    .prepare = prepare,
    HR_MAP,
};

const hr_operator hr_op_cast_like = {
    .name = "cast_like",
    .help = "Casts the first input to the type of the second.",
    .devices = HR_ON_BOTH,
    .min_inputs = 2,
    .max_inputs = 2,
    .inputs = HR_INPUTS({HR_DATA}, {HR_SHAPE_ONLY}),
    .prepare = prepare,
    HR_MAP,
};
