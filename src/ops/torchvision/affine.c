/* torchvision's affine and rotate. */
#include "ops/geometry/crop_window.h"
#include "ops/warp/warping.h"

#define PAIR HR_PER_SAMPLE, .max_count = 2, .min = -1e9, .max = 1e9

static const hr_parameter angle =
    HR_PARAMETER(FLOAT, "angle", "In degrees, clockwise.", HR_PER_SAMPLE);
static const hr_parameter translate =
    HR_PARAMETER(FLOAT, "translate", "Along x and y, in pixels.", PAIR);
static const hr_parameter scale = HR_PARAMETER(FLOAT, "scale", "Enlarges the image.", HR_PER_SAMPLE,
                                               .min = 1e-6, .max = 1e6, .initial = HR_NUMBERS(1));
static const hr_parameter shear = HR_PARAMETER(FLOAT, "shear", "Along x and y, in degrees.", PAIR);
static const hr_parameter center =
    HR_PARAMETER(FLOAT, "center", "The x and y that stay. The default is the middle.", PAIR);
static const hr_parameter expand = HR_PARAMETER(
    BOOL, "expand", "Grows the canvas to hold a turned image.", .initial = HR_NUMBERS(0));
static const hr_parameter bilinear =
    HR_PARAMETER(BOOL, "bilinear", "Or else the nearest pixel is taken.", .initial = HR_NUMBERS(0));
static const hr_parameter pillow =
    HR_PARAMETER(BOOL, "pillow", "Follows Pillow's formulas, and not those for tensors.",
                 .initial = HR_NUMBERS(1));

static double radians(const hr_call *call, const hr_parameter *parameter, int index) {
    return hr_number_at(call, parameter, index) * (M_PI / 180);
}

static void set_matrix(const hr_call *call, hr_warp_job *job) {
    double turn = radians(call, &angle, 0), lean = radians(call, &shear, 1),
           slant = tan(radians(call, &shear, 0));
    double a = cos(turn - lean) / cos(lean), c = sin(turn - lean) / cos(lean);
    const double undoing[2][2] = {{cos(turn) - c * slant, sin(turn) + a * slant}, {-c, a}};
    double fixed[2] = {job->input.width / 2.0, job->input.height / 2.0};
    for (int k = 0; k < 2 && hr_count(call, &center); k++)
        fixed[k] = hr_number_at(call, &center, k);
    for (int row = 0; row < 2; row++) {
        job->matrix[row][2] = fixed[row];
        for (int k = 0; k < 2; k++) {
            job->matrix[row][k] = undoing[row][k] / hr_number(call, &scale);
            job->matrix[row][2] -=
                job->matrix[row][k] * (fixed[k] + hr_number_at(call, &translate, k));
        }
    }
}

/* Grows the canvas about its middle to hold the turned image, by whole pixels on each side. */
static void grow_canvas(hr_warp_job *job) {
    const int old[2] = {job->input.width, job->input.height};
    int *sides[2] = {&job->output.width, &job->output.height};
    for (int k = 0; k < 2; k++) {
        double reach =
            (fabs(job->matrix[k][0]) * old[0] + fabs(job->matrix[k][1]) * old[1]) / 2 - 1e-4;
        bool is_square_on = fabs(job->matrix[k][k]) < 1e-12 && job->edge == HR_EDGE_PILLOW;
        *sides[k] =
            is_square_on
                ? old[1 - k]
                : (int)fmin(ceil(old[k] / 2.0 + reach) - floor(old[k] / 2.0 - reach), INT32_MAX);
    }
    for (int i = 0; i < 4; i++)
        job->matrix[i / 2][2] -= job->matrix[i / 2][i % 2] * (*sides[i % 2] - old[i % 2]) / 2;
}

/* Pillow finds the nearest pixel in 16.16 fixed point. */
static void round_like_pillow(double row[3]) {
    double first = floor((row[2] + (row[0] + row[1]) / 2) * 65536 + 0.5) / 65536;
    for (int k = 0; k < 2; k++)
        row[k] = floor(row[k] * 65536 + 0.5) / 65536;
    row[2] = first - (row[0] + row[1]) / 2;
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_warp_job *job = opaque;
    HR_TRY(hr_begin_warp(call, job));
    bool is_pillows = hr_flag(call, &pillow);
    job->filter = hr_flag(call, &bilinear) ? HR_FILTER_TRIANGLE : HR_FILTER_NEAREST;
    job->border = HR_BORDER_CONSTANT;
    job->edge = is_pillows                        ? HR_EDGE_PILLOW
                : hr_given(call, &hr_fill_values) ? HR_EDGE_TORCH
                                                  : HR_EDGE_BLENDED;
    set_matrix(call, job);
    if (hr_flag(call, &expand))
        grow_canvas(job);
    for (int row = 0; row < 2 && is_pillows && job->filter == HR_FILTER_NEAREST; row++)
        round_like_pillow(job->matrix[row]);
    return hr_finish_warp(call, job, &hr_fill_values);
}

const hr_operator hr_op_vision_affine = {
    .name = "_vision_affine",
    .help = "Shears, turns, scales and moves each image, as torchvision does.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS(HR_IMAGE),
    .parameters = HR_PARAMETERS(&angle, &translate, &scale, &shear, &center, &expand, &bilinear,
                                &pillow, &hr_fill_values),
    .prepare = prepare,
    .kernel = &hr_warp_kernel,
};
