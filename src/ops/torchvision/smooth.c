/* The smoothed image that torchvision's sharpness adjustment blends with the original. */
#include "ops/filter/filtering.h"
#include "ops/geometry/image.h"

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_filter_job *job = opaque;
    float *weights;
    job->y_window = job->x_window = 3;
    job->keeps_edges = true;
    HR_TRY(hr_begin_filter(call, job, call->inputs[0]->dtype, &weights));
    for (int i = 0; i < 9; i++)
        weights[i] = i == 4 ? 5.0F / 13 : 1.0F / 13;
    return NULL;
}

const hr_operator hr_op_vision_smooth = {
    .name = "_vision_smooth",
    .help = "Smooths all but the edges of each image, as Pillow's SMOOTH filter does.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS(HR_IMAGE),
    .prepare = prepare,
    .kernel = &hr_filter_kernel,
};
