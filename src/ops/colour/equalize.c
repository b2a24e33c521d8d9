#include "kernels/colour/equalize.h"
#include "ops/geometry/image.h"
#include "ops/tensor/axes.h"

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_equalize_job *job = opaque;
    hr_tensor *output = call->outputs[0];
    HR_TRY(hr_view_image(call->inputs[0], &job->view));
    if (job->view.dtype != HR_UINT8)
        return hr_fail(HR_ERROR_DATA, "expected uint8, not %s", hr_dtype_name(job->view.dtype));
    hr_shape_like(output, call->inputs[0]);
    return hr_set_layout(output, hr_image_layout(call->inputs[0]));
}

static hr_error *prepare_like_pillow(const hr_call *call, void *job) {
    ((hr_equalize_job *)job)->method = HR_FLATTEN_AS_PILLOW;
    return prepare(call, job);
}

#define EQUALIZER                                                                                  \
    .devices = HR_ON_BOTH, HR_ONE_TO_ONE, .inputs = HR_INPUTS(HR_IMAGE_OR_CLIP),                   \
    .kernel = &hr_equalize_kernel

const hr_operator hr_op_equalize = {
    .name = "equalize",
    .help = "Flattens the histogram of each channel of a uint8 image, as OpenCV does.",
    .prepare = prepare,
    EQUALIZER,
};

const hr_operator hr_op_vision_equalize = {
    .name = "_vision_equalize",
    .help = "Flattens the histogram of each channel, as torchvision does.",
    .prepare = prepare_like_pillow,
    EQUALIZER,
};
