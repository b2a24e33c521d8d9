#include "kernels/rearrange/rearrange.h"
#include "ops/tensor/axes.h"

static const hr_parameter axis =
    HR_PARAMETER(INT, "axis", "The dimension to join along.", .initial = HR_NUMBERS(0));
static const hr_parameter axis_name = HR_PARAMETER(STRING, "axis_name", "That dimension's letter.");
static const hr_parameter new_axis =
    HR_PARAMETER(INT, "axis", "Where the new dimension goes.", .initial = HR_NUMBERS(0));
static const hr_parameter new_axis_name =
    HR_PARAMETER(STRING, "axis_name", "Its letter. Without one, the output has no layout.");

#define JOINER                                                                                     \
    .devices = HR_ON_BOTH, .min_inputs = 1, .max_inputs = HR_MAX_EDGES - 1, .outputs = 1,          \
    .flags = HR_OP_LISTS_INPUTS, .kernel = &hr_join_kernel

static hr_error *check(const hr_call *call) {
    return hr_exclusive(call, &axis, &axis_name);
}

static hr_error *add_input(hr_tensor *output, const hr_tensor *input, int index, int joined) {
    hr_tensor alike = *input;
    alike.shape[joined] = output->shape[joined];
    if (input->dtype != output->dtype)
        return hr_fail(HR_ERROR_DATA, "input %d is %s, but input 0 is %s", index,
                       hr_dtype_name(input->dtype), hr_dtype_name(output->dtype));
    if (!hr_tensor_same_shape(&alike, output))
        return hr_fail(HR_ERROR_DATA, "inputs 0 and %d differ in shape outside axis %d", index,
                       joined);
    output->shape[joined] += input->shape[joined];
    return hr_set_layout(output, output->layout[0] ? output->layout : input->layout);
}

/* With `stacks`, each input first gets a new axis at `joined`. */
static hr_error *join(const hr_call *call, hr_join_job *job, int joined, bool stacks) {
    hr_tensor *output = call->outputs[0];
    const void **table;
    HR_TRY(hr_call_constants(call, &job->base,
                             (size_t)call->input_count * (sizeof(void *) + sizeof(uint32_t)),
                             (void **)&table));
    uint32_t *ends = (uint32_t *)(table + call->input_count);
    for (int i = 0; i < call->input_count; i++) {
        hr_tensor input = *call->inputs[i];
        if (input.ndim != call->inputs[0]->ndim)
            return hr_fail(HR_ERROR_DATA, "input %d has %d dimension(s), but input 0 has %d", i,
                           input.ndim, call->inputs[0]->ndim);
        if (stacks)
            HR_TRY(hr_insert_axis(&input, joined, 1, hr_string(call, &new_axis_name)[0]));
        if (i == 0)
            hr_shape_like(output, &input);
        else
            HR_TRY(add_input(output, &input, i, joined));
        job->row_length = ends[i] = (uint32_t)hr_extent_of(output, joined, output->ndim);
    }
    HR_TRY(hr_tensor_check(output));
    job->count = (uint32_t)hr_tensor_elements(output);
    job->element_size = hr_dtype_size(output->dtype);
    job->input_count = call->input_count;
    return NULL;
}

static hr_error *prepare_cat(const hr_call *call, void *job) {
    int joined = 0;
    HR_TRY(hr_given(call, &axis_name)
               ? hr_find_axis(call->inputs[0], hr_string(call, &axis_name)[0], &joined)
               : hr_resolve_axis(hr_integer(call, &axis), call->inputs[0]->ndim, &joined));
    return join(call, job, joined, false);
}

const hr_operator hr_op_cat = {
    .name = "cat",
    .help = "Joins the samples of its inputs along an existing dimension.",
    .parameters = HR_PARAMETERS(&axis, &axis_name),
    .check = check,
    .prepare = prepare_cat,
    JOINER,
};

static hr_error *prepare_stack(const hr_call *call, void *job) {
    int joined = 0;
    HR_TRY(hr_resolve_axis(hr_integer(call, &new_axis), call->inputs[0]->ndim + 1, &joined));
    return join(call, job, joined, true);
}

const hr_operator hr_op_stack = {
    .name = "stack",
    .help = "Joins the samples of its inputs along a new dimension.",
    .parameters = HR_PARAMETERS(&new_axis, &new_axis_name),
    .prepare = prepare_stack,
    JOINER,
};
