#include "ops/geometry/crop_window.h"

static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type. The default is the input's.");

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_image_job *job = opaque;
    HR_TRY(hr_begin_image_job(call, job));
    HR_TRY(hr_set_crop(call, job, false, false));
    hr_depth depth = hr_depth_of(call->inputs[0]);
    HR_TRY(hr_crop_depth(call, &depth, false));
    job->output.dtype = hr_dtype_or(call, &dtype, job->input.dtype);
    return hr_finish_image_job(call, job, &depth, NULL);
}

static hr_fusion_kind choose_kind(const hr_call *call) {
    if (hr_crop_extends(call, &(hr_border){0}))
        return HR_FUSION_NONE;
    return hr_given(call, &dtype) || hr_crop_may_pad(call) ? HR_FUSION_STORE : HR_FUSION_VIEW;
}

static const hr_fusion fusion = {.choose_kind = choose_kind, HR_IMAGE_FUSION};

const hr_operator hr_op_crop = {
    .name = "crop",
    .help = "Cuts a window out of each image or volume.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS(HR_IMAGE_OR_VOLUME),
    .parameters = HR_PARAMETERS(HR_CROP_PARAMETERS, HR_PADDING_PARAMETERS, &dtype),
    .check = hr_check_crop,
    .prepare = prepare,
    .kernel = &hr_image_kernel,
    .fusion = &fusion,
};
