/* Operators on a sample's first axis, taken as its frames. */
#include "kernels/rearrange/rearrange.h"
#include "op/operator.h"

static const hr_parameter replace = HR_PARAMETER(
    BOOL, "replace", "Renames a first axis that has another letter.", .initial = HR_NUMBERS(0));
static const hr_parameter new_order = HR_PARAMETER(
    INT, "new_order", "The input frame behind each output one.", HR_PER_SAMPLE | HR_REQUIRED,
    .max_count = HR_ANY_COUNT, .min = 0, .max = INT32_MAX);
static const hr_parameter element_map =
    HR_PARAMETER(INT, "element_map", "The frame behind each output.", HR_REQUIRED,
                 .max_count = HR_MAX_OUTPUTS, .min = 0, .max = INT32_MAX, .adds_outputs = 1);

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

/* Makes a job to copy each of the frames that `chosen` lists. */
static hr_error *pick_frames(const hr_call *call, const hr_parameter *chosen) {
    const hr_tensor *input = call->inputs[0];
    int count = hr_count(call, chosen);
    HR_TRY(check_frames(input, false));
    if (!count)
        return hr_fail(HR_ERROR_DATA, "`%s` is empty", chosen->name);
    HR_TRY(hr_split_into_jobs(call, count));
    const hr_tensor frame = hr_tensor_frame(input, 0);
    for (int i = 0; i < count; i++) {
        int index = (int)hr_number_at(call, chosen, i);
        if (index >= input->shape[0])
            return hr_fail(HR_ERROR_DATA, "`%s` has %d, but there are %d frame(s)", chosen->name,
                           index, (int)input->shape[0]);
        hr_gather_job_copy((hr_gather_job *)hr_job_in(call->jobs, i), &frame);
        call->jobs->offsets[i].input[0] = (size_t)index * hr_tensor_bytes(&frame);
    }
    return NULL;
}

static hr_error *prepare_rearrange(const hr_call *call, void *unused) {
    HR_TRY(pick_frames(call, &new_order));
    const hr_tensor frame = hr_tensor_frame(call->inputs[0], 0);
    hr_shape_like(call->outputs[0], call->inputs[0]);
    call->outputs[0]->shape[0] = call->jobs->count;
    for (int i = 0; i < call->jobs->count; i++)
        call->jobs->offsets[i].output[0] = (size_t)i * hr_tensor_bytes(&frame);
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

static hr_error *check_extract(const hr_call *call) {
    return hr_count(call, &element_map) ? NULL
                                        : hr_fail(HR_ERROR_ARGUMENT, "`element_map` is empty");
}

static hr_error *prepare_extract(const hr_call *call, void *unused) {
    HR_TRY(pick_frames(call, &element_map));
    const hr_tensor frame = hr_tensor_frame(call->inputs[0], 0);
    for (int i = 0; i < call->jobs->count; i++) {
        hr_shape_like(call->outputs[i], &frame);
        hr_job_in(call->jobs, i)->first_output = (uint8_t)i;
    }
    return NULL;
}

const hr_operator hr_op_element_extract = {
    .name = "element_extract",
    .help = "Gives chosen frames of each clip, each as an output of its own.",
    .devices = HR_ON_BOTH,
    .min_inputs = 1,
    .max_inputs = 1,
    .parameters = HR_PARAMETERS(&element_map),
    .check = check_extract,
    .prepare = prepare_extract,
    .kernel = &hr_gather_kernel,
};
