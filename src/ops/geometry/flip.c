#include "ops/geometry/volume.h"

static const hr_parameter horizontal =
    HR_PARAMETER(INT, "horizontal", "If not 0, left and right are swapped.", HR_PER_SAMPLE,
                 .initial = HR_NUMBERS(1));
static const hr_parameter vertical =
    HR_PARAMETER(INT, "vertical", "If not 0, top and bottom are swapped.", HR_PER_SAMPLE,
                 .initial = HR_NUMBERS(0));
static const hr_parameter depthwise =
    HR_PARAMETER(INT, "depthwise", "If not 0, a volume's front and back are swapped.",
                 HR_PER_SAMPLE, .initial = HR_NUMBERS(0));

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_image_job *job = opaque;
    HR_TRY(hr_begin_image_job(call, job));
    hr_depth depth = hr_depth_of(call->inputs[0]);
    hr_image_axis_flip(&job->x, hr_flag(call, &horizontal));
    hr_image_axis_flip(&job->y, hr_flag(call, &vertical));
    hr_image_axis_flip(&depth.axis, depth.is_spatial && hr_flag(call, &depthwise));
    return hr_finish_image_job(call, job, &depth, NULL);
}

const hr_operator hr_op_flip = {
    .name = "flip",
    .help = "Mirrors each image or volume. `horizontal` is on unless it is turned off.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS(HR_IMAGE_OR_VOLUME),
    .parameters = HR_PARAMETERS(&horizontal, &vertical, &depthwise),
    .prepare = prepare,
    .kernel = &hr_image_kernel,
    .fusion = &hr_view_fusion,
};
