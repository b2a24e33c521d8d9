#include "ops/geometry/canvas.h"
#include "ops/geometry/crop_window.h"

static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type. The default is the input's.");

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *input = call->inputs[0];
    hr_tensor *output = call->outputs[0];
    hr_box box;
    int64_t origin[HR_MAX_DIMENSIONS];
    HR_TRY(hr_read_slice(call, input, &box));
    HR_TRY(hr_fit_box(&box, input, (hr_bounds_policy)hr_integer(call, &hr_out_of_bounds_policy)));
    hr_shape_like(output, input);
    output->dtype = hr_dtype_or(call, &dtype, input->dtype);
    for (int d = 0; d < input->ndim; d++) {
        output->shape[d] = box.end[d] - box.begin[d];
        origin[d] = -box.begin[d];
    }
    hr_border border;
    if (hr_crop_extends(call, &border))
        return hr_extend_input(call, job, origin, border);
    return hr_paste_input(call, job, origin, hr_crop_may_pad(call) ? &hr_fill_values : NULL);
}

const hr_operator hr_op_slice = {
    .name = "slice",
    .help = "Cuts a box out of each sample. Two more inputs may give its start and its shape. By "
            "default, x comes before y.",
    .devices = HR_ON_BOTH,
    .min_inputs = 1,
    .max_inputs = 3,
    .outputs = 1,
    .inputs = HR_INPUTS({HR_DATA}, {HR_HOST_DATA}),
    .parameters = HR_PARAMETERS(HR_SLICE_PARAMETERS, HR_PADDING_PARAMETERS, &dtype),
    .check = hr_check_slice,
    .prepare = prepare,
    .kernel = &hr_paste_kernel,
};
