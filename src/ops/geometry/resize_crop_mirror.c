#include "ops/geometry/crop_window.h"
#include "ops/geometry/resampling.h"

static const hr_parameter mirror =
    HR_PARAMETER(INT, "mirror",
                 "The sum of 1 to swap left and right, 2 to swap top and bottom, and 4 to swap a "
                 "volume's front and back.",
                 HR_PER_SAMPLE, .min = 0, .max = 7, .initial = HR_NUMBERS(0));

static hr_error *check(const hr_call *call) {
    HR_TRY(hr_check_resize(call));
    return hr_check_crop(call);
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_image_job *job = opaque;
    int flips = hr_integer(call, &mirror);
    HR_TRY(hr_begin_image_job(call, job));
    hr_depth depth = hr_depth_of(call->inputs[0]);
    HR_TRY(hr_set_resize(call, job, &depth));
    HR_TRY(hr_crop_depth(call, &depth, flips & 4));
    HR_TRY(hr_set_crop(call, job, flips & 2, flips & 1));
    return hr_finish_image_job(call, job, &depth, NULL);
}

const hr_operator hr_op_resize_crop_mirror = {
    .name = "resize_crop_mirror",
    .help = "Resizes, crops and flips each image, computing only the pixels that are kept.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS(HR_IMAGE_OR_VOLUME),
    .parameters = HR_PARAMETERS(HR_RESIZE_PARAMETERS, HR_CROP_PARAMETERS, &mirror),
    .check = check,
    .prepare = prepare,
    .kernel = &hr_image_kernel,
    .fusion = &hr_resample_fusion,
};
