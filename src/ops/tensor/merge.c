#include "kernels/rearrange.h"
#include "op/operator.h"

static const hr_parameter predicate = HR_PARAMETER(
    FLOAT, "predicate", "Chooses the first input if it is not 0.", HR_PER_SAMPLE | HR_REQUIRED);

static hr_error *prepare(const hr_call *call, void *job) {
    int chosen = hr_flag(call, &predicate) ? 0 : 1;
    if (hr_is_absent(call->inputs[chosen]))
        return hr_fail(HR_ERROR_DATA, "input %d was not computed for this sample", chosen);
    hr_shape_like(call->outputs[0], call->inputs[chosen]);
    call->outputs[0]->source = call->inputs[chosen]->source;
    hr_gather_job_copy(job, chosen, call->inputs[chosen]);
    return NULL;
}

const hr_operator hr_op_merge = {
    .name = "_merge",
    .help = "Takes each sample from one of two branches.",
    .devices = HR_ON_CPU | HR_ON_GPU,
    .min_inputs = 2,
    .max_inputs = 2,
    .outputs = 1,
    .parameters = HR_PARAMETERS(&predicate),
    .takes_absent_inputs = true,
    .prepare = prepare,
    .kernel = &hr_gather_kernel,
};
