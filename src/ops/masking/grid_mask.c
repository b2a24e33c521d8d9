#include "kernels/map/noise.h"
#include "ops/geometry/image.h"

static const hr_parameter tile =
    HR_PARAMETER(INT, "tile", "The distance from one square to the next.", HR_PER_SAMPLE, .min = 1,
                 .max = INT32_MAX, .initial = HR_NUMBERS(100));
static const hr_parameter ratio =
    HR_PARAMETER(FLOAT, "ratio", "A square's side, as a share of that.", HR_PER_SAMPLE,
                 .initial = HR_NUMBERS(0.5));
static const hr_parameter angle = HR_PARAMETER(FLOAT, "angle", "Turns the grid, in radians.",
                                               HR_PER_SAMPLE, .initial = HR_NUMBERS(0));
static const hr_parameter shift_x =
    HR_PARAMETER(FLOAT, "shift_x", "Moves it along its own rows, in pixels.", HR_PER_SAMPLE,
                 .initial = HR_NUMBERS(0));
static const hr_parameter shift_y = HR_PARAMETER(FLOAT, "shift_y", "And along its columns.",
                                                 HR_PER_SAMPLE, .initial = HR_NUMBERS(0));

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_grid_job *job = opaque;
    float size = (float)hr_number(call, &tile);
    job->cosine = (float)cos(hr_number(call, &angle)) / size;
    job->sine = (float)sin(hr_number(call, &angle)) / size;
    job->shift_x = (float)hr_number(call, &shift_x) / size;
    job->shift_y = (float)hr_number(call, &shift_y) / size;
    job->ratio = (float)hr_number(call, &ratio);
    hr_shape_like(call->outputs[0], call->inputs[0]);
    return hr_view_image(call->inputs[0], &job->view);
}

const hr_operator hr_op_grid_mask = {
    .name = "grid_mask",
    .help = "Zeroes a grid of squares (GridMask, arXiv 2001.04086).",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS(HR_IMAGE),
    .parameters = HR_PARAMETERS(&tile, &ratio, &angle, &shift_x, &shift_y),
    .prepare = prepare,
    .kernel = &hr_grid_kernel,
};
