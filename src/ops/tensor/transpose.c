#include "kernels/rearrange/rearrange.h"
#include "ops/tensor/axes.h"

static const hr_parameter perm = HR_PARAMETER(
    INT, "perm", "The input dimension behind each output one. The default reverses them.",
    .max_count = HR_MAX_DIMENSIONS, .min = 0, .max = HR_MAX_DIMENSIONS - 1);
static const hr_parameter output_layout =
    HR_PARAMETER(STRING, "output_layout", "The output's layout.");
static const hr_parameter transpose_layout =
    HR_PARAMETER(BOOL, "transpose_layout",
                 "Without `output_layout`, the layout's letters move with their dimensions.",
                 .initial = HR_NUMBERS(1));

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_gather_job *job = opaque;
    const hr_tensor *input = call->inputs[0];
    hr_tensor *output = call->outputs[0];
    hr_shape_like(output, input);
    bool is_given = hr_given(call, &perm),
         is_valid = !is_given || hr_count(call, &perm) == input->ndim;
    for (int d = 0, seen = 0; is_valid && d < input->ndim; d++) {
        int source = is_given ? (int)hr_number_at(call, &perm, d) : input->ndim - 1 - d;
        if (!(is_valid = source < input->ndim && !(seen >> source & 1)))
            break;
        seen |= 1 << source;
        output->shape[d] = input->shape[source];
        if (input->layout[0] && hr_flag(call, &transpose_layout))
            output->layout[d] = input->layout[source];
        hr_walk_add(&job->walk, input->shape[source],
                    (int32_t[HR_WALK_ARRAYS]){hr_broadcast_stride(input, source)});
    }
    if (!is_valid)
        return hr_fail(HR_ERROR_DATA, "`perm` must name each of the sample's %d dimensions once",
                       input->ndim);
    job->count = (uint32_t)hr_tensor_elements(input);
    job->element_size = hr_dtype_size(input->dtype);
    const char *letters = hr_string(call, &output_layout);
    return *letters ? hr_set_layout(output, letters) : NULL;
}

const hr_operator hr_op_transpose = {
    .name = "transpose",
    .help = "Reorders the dimensions of each sample.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&perm, &output_layout, &transpose_layout),
    .prepare = prepare,
    .kernel = &hr_gather_kernel,
};
