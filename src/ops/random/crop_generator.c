#include "kernels/convert.h"
#include "ops/geometry/random_window.h"
#include "ops/tensor/axes.h"

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *shape = call->inputs[0];
    int sides[2];
    for (size_t d = 0; d < 2; d++) {
        double side = shape->ndim == 1 && shape->shape[0] >= 2
                          ? hr_load_double(shape->data, d, shape->dtype)
                          : 0;
        if (!(side >= 1 && side <= INT32_MAX))
            return hr_fail(HR_ERROR_DATA,
                           "expected a shape that starts with a height and a width of at least 1");
        sides[d] = (int)side;
    }
    hr_rect window = hr_draw_random_window(call, sides[0], sides[1]);
    HR_TRY(hr_write_numbers(call, 0, HR_INT32, (int32_t[]){window.top, window.left}, HR_INT32, 2));
    return hr_write_numbers(call, 1, HR_INT32,
                            (int32_t[]){window.bottom - window.top, window.right - window.left},
                            HR_INT32, 2);
}

const hr_operator hr_op_random_crop_generator = {
    .name = "random_crop_generator",
    .help = "Takes an image's shape, and draws a window as `random_resized_crop` does. Gives its "
            "top and left, and its height and width.",
    .devices = HR_ON_CPU,
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 2,
    .inputs = HR_INPUTS({HR_HOST_DATA}),
    .kind = HR_KIND_HOST,
    .flags = HR_OP_RANDOM,
    .parameters = HR_PARAMETERS(HR_RANDOM_WINDOW_PARAMETERS),
    .check = hr_check_random_window,
    .prepare = prepare,
};
