#include "kernels/cast.h"
#include "op/operator.h"

static const hr_parameter dtype = HR_PARAMETER(DTYPE, "dtype", "The output's type.", HR_REQUIRED);

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_cast_job *job = opaque;
    job->count = (uint32_t)hr_tensor_elements(call->inputs[0]);
    job->from = call->inputs[0]->dtype;
    job->to = (hr_dtype)hr_integer(call, &dtype);
    hr_shape_like(call->outputs[0], call->inputs[0]);
    call->outputs[0]->dtype = job->to;
    return NULL;
}

const hr_operator hr_op_cast = {
    .name = "cast",
    .help = "Converts elements to another type. Integers round half away from zero and saturate.",
    .devices = HR_ON_CPU | HR_ON_GPU,
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .parameters = HR_PARAMETERS(&dtype),
    .prepare = prepare,
    .kernel = &hr_cast_kernel,
};
