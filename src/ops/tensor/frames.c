/* Operators on a sample's first axis, taken as its frames. */
#include "kernels/rearrange/rearrange.h"
#include "op/operator.h"

static const hr_parameter replace = HR_PARAMETER(
    BOOL, "replace", "Renames a first axis that has another letter.", .initial = HR_NUMBERS(0));
static const hr_parameter new_order = HR_PARAMETER(
    INT, "new_order", "The input frame behind each output one.", HR_PER_SAMPLE | HR_REQUIRED,
    .max_count = HR_ANY_COUNT, .min = 0, .max = INT32_MAX);

static hr_error *check_frames(const hr_tensor *input, bool takes_any_layout) {
    if (input->ndim && (takes_any_layout || !input->layout[0] || input->layout[0] == 'F'))
        return NULL;
    return hr_fail(HR_ERROR_DATA,
                   "expected frames on the first axis, not %d dimensions with the layout \"%s\"",
                   input->ndim, input->layout);
}

static hr_error *prepare_per_frame(const hr_call *call, void *job) {
    hr_tensor *output = call->outputs[0];
    HR_TRY(check_frames(call->inputs[0], hr_flag(call, &replace)));
    hr_shape_like(output, call->inputs[0]);
    if (!output->layout[0])
        *(char *)mempcpy(output->layout, "********", (size_t)output->ndim) = 0;
    output->layout[0] = 'F';
    hr_gather_job_copy(job, output);
    return NULL;
}

const hr_operator hr_op_per_frame = {
    .name = "per_frame",
    .help = "Names the first axis F. As an argument, the result then has a value for each frame of "
            "a clip.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&replace),
    .prepare = prepare_per_frame,
    .kernel = &hr_gather_kernel,
};

static hr_error *prepare_rearrange(const hr_call *call, void *unused) {
    const hr_tensor *input = call->inputs[0];
    int count = hr_count(call, &new_order);
    HR_TRY(check_frames(input, false));
    if (!count)
        return hr_fail(HR_ERROR_DATA, "`new_order` is empty");
    hr_shape_like(call->outputs[0], input);
    call->outputs[0]->shape[0] = count;
    HR_TRY(hr_split_into_jobs(call, count));
    const hr_tensor frame = hr_tensor_frame(input, 0);
    for (int i = 0; i < count; i++) {
        int chosen = (int)hr_number_at(call, &new_order, i);
        if (chosen >= input->shape[0])
            return hr_fail(HR_ERROR_DATA, "`new_order` has %d, but there are %d frame(s)", chosen,
                           (int)input->shape[0]);
        hr_gather_job_copy((hr_gather_job *)hr_job_in(call->jobs, i), &frame);
        call->jobs->offsets[i].input[0] = (size_t)chosen * hr_tensor_bytes(&frame);
        call->jobs->offsets[i].output[0] = (size_t)i * hr_tensor_bytes(&frame);
    }
    return NULL;
}

const hr_operator hr_op_sequence_rearrange = {
    .name = "sequence_rearrange",
    .help = "Puts each clip's frames in a new order. A frame may be repeated or left out.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&new_order),
    .prepare = prepare_rearrange,
    .kernel = &hr_gather_kernel,
};
