#include "kernels/rearrange/rearrange.h"
#include "op/operator.h"

static const hr_parameter indices = HR_PARAMETER(
    INT, "indices", "The input sample behind each output one: a list, or a number for each sample.",
    HR_PER_SAMPLE | HR_REQUIRED, .max_count = HR_ANY_COUNT, .min = 0, .max = INT32_MAX);

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_gather_job *job = opaque;
    const hr_batch_view *batch = call->batch;
    int wanted = hr_argument_tensor(call, &indices) ? 1 : batch->count;
    if (hr_count(call, &indices) != wanted)
        return hr_fail(HR_ERROR_ARGUMENT, "`indices` has %d values, not %d",
                       hr_count(call, &indices), wanted);
    hr_tensor chosen;
    HR_TRY(hr_batch_sample(call, (int)hr_number_at(call, &indices, call->place), &chosen));
    hr_shape_like(call->outputs[0], &chosen);
    call->outputs[0]->source = chosen.source;
    job->base.first_operand = 1;
    job->base.input[0] = chosen.data;
    hr_gather_job_copy(job, &chosen);
    return NULL;
}

const hr_operator hr_op_permute_batch = {
    .name = "permute_batch",
    .help = "Rearranges the samples of a batch. A sample may be repeated or left out.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&indices),
    .batch = &hr_reaches_other_samples,
    .prepare = prepare,
    .kernel = &hr_gather_kernel,
};
