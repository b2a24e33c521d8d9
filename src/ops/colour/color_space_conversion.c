#include "kernels/colour/recolour.h"
#include "ops/geometry/image.h"

static const hr_parameter image_type =
    HR_PARAMETER(INT, "image_type", "The input's: `types.RGB`, `BGR`, `GRAY` or `YCbCr`.",
                 HR_REQUIRED, .max = HR_COLOUR_YCBCR);
static const hr_parameter output_type =
    HR_PARAMETER(INT, "output_type", "The output's.", HR_REQUIRED, .max = HR_COLOUR_YCBCR);

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_colour_space_job *job = opaque;
    const hr_tensor *input = call->inputs[0];
    job->from = (hr_colour)hr_integer(call, &image_type);
    job->to = (hr_colour)hr_integer(call, &output_type);
    int last = input->ndim - 1, channels = job->from == HR_COLOUR_GRAY ? 1 : 3;
    if (input->dtype != HR_UINT8 || last < 0 || input->shape[last] != channels ||
        (input->layout[0] && input->layout[last] != 'C'))
        return hr_fail(
            HR_ERROR_DATA,
            "expected uint8 with %d channel(s) last, not %s with %d and the layout \"%s\"",
            channels, hr_dtype_name(input->dtype), last < 0 ? 0 : (int)input->shape[last],
            input->layout);
    job->count = (uint32_t)(hr_tensor_elements(input) / (size_t)channels);
    hr_shape_like_image(call);
    call->outputs[0]->shape[last] = job->to == HR_COLOUR_GRAY ? 1 : 3;
    return hr_tensor_check(call->outputs[0]);
}

const hr_operator hr_op_color_space_conversion = {
    .name = "color_space_conversion",
    .help = "Converts uint8 pixels between colour spaces. YCbCr is BT.601, in its limited range.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&image_type, &output_type),
    .prepare = prepare,
    .kernel = &hr_colour_space_kernel,
};
