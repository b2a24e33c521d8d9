/* Where the branches of a condition meet. */
#include "kernels/rearrange/rearrange.h"
#include "op/operator.h"

static const hr_parameter predicate = HR_PARAMETER(
    FLOAT, "predicate", "Chooses the first input if it is not 0.", HR_PER_SAMPLE | HR_REQUIRED);
static const hr_parameter choice =
    HR_PARAMETER(INT, "index", "The input to take.", HR_PER_SAMPLE | HR_REQUIRED);

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_gather_job *job = opaque;
    int chosen =
        hr_given(call, &predicate) ? !hr_flag(call, &predicate) : hr_integer(call, &choice);
    if (chosen < 0 || chosen >= call->input_count)
        return hr_fail(HR_ERROR_DATA, "there is no choice %d among %d", chosen, call->input_count);
    if (hr_is_absent(call->inputs[chosen]))
        return hr_fail(HR_ERROR_DATA, "input %d was not computed for this sample", chosen);
    hr_shape_like(call->outputs[0], call->inputs[chosen]);
    call->outputs[0]->source = call->inputs[chosen]->source;
    job->base.first_operand = (uint8_t)chosen;
    hr_gather_job_copy(job, call->inputs[chosen]);
    return NULL;
}

#define MERGER                                                                                     \
    .devices = HR_ON_BOTH, .outputs = 1, .flags = HR_OP_MERGES, .prepare = prepare,                \
    .kernel = &hr_gather_kernel

const hr_operator hr_op_merge = {
    .name = "_merge",
    .help = "Takes each sample from one of two branches.",
    .min_inputs = 2,
    .max_inputs = 2,
    .parameters = HR_PARAMETERS(&predicate),
    MERGER,
};

const hr_operator hr_op_select = {
    .name = "_select",
    .help = "Takes each sample from one of many branches.",
    .min_inputs = 1,
    .max_inputs = HR_MAX_EDGES - 2,
    .parameters = HR_PARAMETERS(&choice),
    MERGER,
};
