/* Copies that keep the elements in their order. */
#include "kernels/rearrange/rearrange.h"
#include "ops/tensor/axes.h"

#define COPIER .devices = HR_ON_BOTH, HR_ONE_TO_ONE, .kernel = &hr_gather_kernel

static const hr_parameter new_axes =
    HR_PARAMETER(INT, "axes", "The output's dimensions that are new.", HR_PER_SAMPLE | HR_REQUIRED,
                 HR_AXES_FIELDS);
static const hr_parameter new_axis_names = HR_PARAMETER(
    STRING, "new_axis_names", "Their letters. Without them, the output has no layout.");
static const hr_parameter axes =
    HR_PARAMETER(INT, "axes", "The dimensions to remove.", HR_PER_SAMPLE, HR_AXES_FIELDS);

static hr_error *prepare_copy(const hr_call *call, void *job) {
    hr_shape_like(call->outputs[0], call->inputs[0]);
    hr_gather_job_copy(job, call->inputs[0]);
    return NULL;
}

const hr_operator hr_op_copy = {"copy", "Copies each sample.", .prepare = prepare_copy, COPIER};

static hr_error *prepare_expand_dims(const hr_call *call, void *job) {
    const char *letters = hr_string(call, &new_axis_names);
    int added = hr_count(call, &new_axes), ndim = call->inputs[0]->ndim + added;
    if (*letters && (int)strlen(letters) != added)
        return hr_fail(HR_ERROR_ARGUMENT,
                       "`new_axis_names` must have a letter for each of the %d new axes", added);
    HR_TRY(prepare_copy(call, job));
    for (int d = 0; d < ndim; d++)
        for (int i = 0, times = 0, axis = 0; i < added; i++) {
            HR_TRY(hr_resolve_axis((int)hr_number_at(call, &new_axes, i), ndim, &axis));
            if (axis == d && (times++ || d > call->outputs[0]->ndim))
                return hr_fail(HR_ERROR_DATA, "`axes` names a dimension twice");
            if (axis == d)
                HR_TRY(hr_insert_axis(call->outputs[0], d, 1, letters[*letters ? i : 0]));
        }
    return NULL;
}

const hr_operator hr_op_expand_dims = {
    .name = "expand_dims",
    .help = "Adds dimensions whose extent is 1.",
    .parameters = HR_PARAMETERS(&new_axes, &new_axis_names),
    .prepare = prepare_expand_dims,
    .flags = HR_OP_KEEPS_ELEMENTS,
    COPIER,
};

static hr_error *check_squeeze(const hr_call *call) {
    if (hr_given(call, &axes) != hr_given(call, &hr_axis_names))
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "give either `axes` or `axis_names`");
}

static hr_error *prepare_squeeze(const hr_call *call, void *job) {
    hr_axes removed;
    HR_TRY(hr_read_axes(call, &axes, call->inputs[0], &removed));
    HR_TRY(prepare_copy(call, job));
    hr_remove_axes(call->outputs[0], removed.mask);
    if (hr_tensor_elements(call->outputs[0]) != hr_tensor_elements(call->inputs[0]))
        return hr_fail(HR_ERROR_DATA, "only a dimension whose extent is 1 can be removed");
    return NULL;
}

const hr_operator hr_op_squeeze = {
    .name = "squeeze",
    .help = "Removes dimensions whose extent is 1.",
    .parameters = HR_PARAMETERS(&axes, &hr_axis_names),
    .check = check_squeeze,
    .prepare = prepare_squeeze,
    .flags = HR_OP_KEEPS_ELEMENTS,
    COPIER,
};
