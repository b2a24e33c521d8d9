#include "ops/geometry/canvas.h"
#include "ops/geometry/image.h"
#include "ops/tensor/pasting.h"

static const hr_parameter min_canvas_size =
    HR_PARAMETER(FLOAT, "min_canvas_size", "The canvas's least height and width.", HR_PER_SAMPLE,
                 .min = 0, .max = HR_IMAGE_MAX_EXTENT, .initial = HR_NUMBERS(0));
static const hr_parameter fill_value =
    HR_PARAMETER(INT, "fill_value", "One value, or one for each channel.", HR_REQUIRED,
                 .max_count = HR_ANY_COUNT);

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *input = call->inputs[0];
    hr_tensor *output = call->outputs[0];
    HR_TRY(hr_view_image(input, &(hr_image_view){0}));
    hr_shape_like(output, input);
    int64_t origin[HR_MAX_DIMENSIONS] = {0};
    for (int d = 0; d < input->ndim; d++) {
        char letter = hr_image_layout(input)[d];
        if (letter == 'C')
            continue;
        output->shape[d] =
            (int64_t)fmaxf((float)hr_number(call, &hr_paste_ratio) * (float)input->shape[d],
                           (float)hr_number(call, &min_canvas_size));
        origin[d] = (int64_t)((float)hr_number(call, letter == 'W' ? &hr_paste_x : &hr_paste_y) *
                              (float)(output->shape[d] - input->shape[d]));
    }
    return hr_paste_input(call, job, origin, &fill_value);
}

const hr_operator hr_op_paste = {
    .name = "paste",
    .help = "Puts each image on a larger canvas. `bbox_paste` moves its boxes.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS(HR_IMAGE),
    .parameters =
        HR_PARAMETERS(HR_PASTE_PARAMETERS, &min_canvas_size, &fill_value, HR_HINT("n_channels")),
    .prepare = prepare,
    .kernel = &hr_paste_kernel,
};
