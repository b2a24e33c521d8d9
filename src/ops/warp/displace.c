/* The warps that move each pixel by a rule of their own. */
#include "kernels/warp/displace.h"
#include "ops/geometry/image.h"
#include "ops/warp/warping.h"

#include <stdlib.h>

#define DISPLACER                                                                                  \
    .devices = HR_ON_BOTH, HR_ONE_TO_ONE, .inputs = HR_INPUTS(HR_IMAGE_OR_CLIP),                   \
    .kernel = &hr_displace_kernel
#define SHARED_PARAMETERS &mask, &interp_type, &fill_value
#define WAVE(axis)                                                                                 \
    {                                                                                              \
        HR_PARAMETER(FLOAT, "ampl_" axis, "How far " axis " moves, in pixels.",                    \
                     .initial = HR_NUMBERS(10)),                                                   \
            HR_PARAMETER(FLOAT, "freq_" axis, "In radians for each pixel of the other axis.",      \
                         .initial = HR_NUMBERS(2 * M_PI / 128)),                                   \
            HR_PARAMETER(FLOAT, "phase_" axis, "In radians.", .initial = HR_NUMBERS(0))            \
    }

static const hr_parameter mask = HR_PARAMETER(INT, "mask", "If 0, the image is left as it is.",
                                              HR_PER_SAMPLE, .initial = HR_NUMBERS(1));
static const hr_parameter interp_type =
    HR_PARAMETER(INT, "interp_type", "`types.INTERP_NN` or `INTERP_LINEAR`.",
                 .max = HR_FILTER_TRIANGLE, .initial = HR_NUMBERS(HR_FILTER_NEAREST));
static const hr_parameter fill_value = HR_PARAMETER(
    FLOAT, "fill_value", "What lies outside the image.", HR_ANY_NUMBER, .initial = HR_NUMBERS(0));
static const hr_parameter x_wave[] = WAVE("x"), y_wave[] = WAVE("y");
static const hr_parameter degree = HR_PARAMETER(
    INT, "nDegree", "How many offsets there are on each axis, from `-(nDegree // 2)` up.", .min = 1,
    .max = HR_IMAGE_MAX_EXTENT, .initial = HR_NUMBERS(2));
static const hr_parameter interp =
    HR_PARAMETER(INT, "interp", "`types.INTERP_NN`, `INTERP_LINEAR` or `INTERP_CUBIC`.",
                 .max = HR_FILTER_CUBIC, .initial = HR_NUMBERS(HR_FILTER_TRIANGLE));

static hr_error *set_up(const hr_call *call, hr_displace_job *job, hr_displacement displacement) {
    HR_TRY(hr_begin_warp(call, &job->warp));
    job->warp.border = HR_BORDER_CONSTANT;
    if (hr_flag(call, &mask)) {
        job->displacement = displacement;
        job->warp.filter = (hr_filter)hr_integer(call, &interp_type);
    }
    return hr_finish_warp(call, &job->warp, &fill_value);
}

static hr_error *prepare_sphere(const hr_call *call, void *job) {
    return set_up(call, job, HR_DISPLACE_SPHERE);
}

const hr_operator hr_op_sphere = {
    .name = "sphere",
    .help = "Bulges each image, as if it were wrapped on a ball.",
    .parameters = HR_PARAMETERS(SHARED_PARAMETERS),
    .prepare = prepare_sphere,
    DISPLACER,
};

static void fill_wave(const hr_call *call, const hr_parameter wave[3], float (*curve)(float),
                      float *shifts, int count) {
    const float height = (float)hr_number(call, &wave[0]),
                frequency = (float)hr_number(call, &wave[1]),
                phase = (float)hr_number(call, &wave[2]);
    for (int i = 0; i < count; i++)
        shifts[i] = height * curve(frequency * (float)i + phase);
}

/* The state has the shifts for images of up to so many pixels a side. */
enum { SHARED_WAVE_LENGTH = 4096 };

static hr_error *create_water(const hr_call *call, hr_setup setup, void **state) {
    float *shifts = *state = malloc(sizeof(float[2][SHARED_WAVE_LENGTH]));
    if (!shifts)
        return hr_out_of_memory();
    fill_wave(call, x_wave, sinf, shifts, SHARED_WAVE_LENGTH);
    fill_wave(call, y_wave, cosf, shifts + SHARED_WAVE_LENGTH, SHARED_WAVE_LENGTH);
    return NULL;
}

static hr_error *prepare_water(const hr_call *call, void *opaque) {
    hr_displace_job *job = opaque;
    HR_TRY(set_up(call, job, HR_DISPLACE_WAVES));
    const int height = job->warp.input.height, width = job->warp.input.width;
    if (hr_max(height, width) <= SHARED_WAVE_LENGTH) {
        job->wave_rows = SHARED_WAVE_LENGTH;
        job->warp.base.constants = call->state;
        job->warp.base.constant_bytes = sizeof(float[2][SHARED_WAVE_LENGTH]);
        return NULL;
    }
    float *shifts;
    job->wave_rows = height;
    HR_TRY(hr_call_constants(call, &job->warp.base, (size_t)(height + width) * sizeof(float),
                             (void **)&shifts));
    fill_wave(call, x_wave, sinf, shifts, height);
    fill_wave(call, y_wave, cosf, shifts + height, width);
    return NULL;
}

const hr_operator hr_op_water = {
    .name = "water",
    .help = "Ripples each image: x moves by a sine of y, and y by a cosine of x.",
    .parameters = HR_PARAMETERS(&x_wave[0], &x_wave[1], &x_wave[2], &y_wave[0], &y_wave[1],
                                &y_wave[2], SHARED_PARAMETERS),
    .create = create_water,
    .destroy = free,
    .prepare = prepare_water,
    DISPLACER,
};

static hr_error *prepare_jitter(const hr_call *call, void *opaque) {
    hr_displace_job *job = opaque;
    job->jitter = hr_integer(call, &degree);
    job->random = call->random;
    return set_up(call, job, HR_DISPLACE_JITTER);
}

const hr_operator hr_op_jitter = {
    .name = "jitter",
    .help = "Replaces each pixel with a random one near it.",
    .flags = HR_OP_RANDOM,
    .parameters = HR_PARAMETERS(&degree, SHARED_PARAMETERS),
    .prepare = prepare_jitter,
    DISPLACER,
};

static hr_error *prepare_remap(const hr_call *call, void *opaque) {
    hr_displace_job *job = opaque;
    const hr_tensor *xs = call->inputs[1], *ys = call->inputs[2];
    if (xs->dtype != HR_FLOAT32 || !hr_tensor_same_shape(xs, ys) || ys->dtype != HR_FLOAT32 ||
        (xs->ndim != 2 && (xs->ndim != 3 || xs->shape[2] != 1)))
        return hr_fail(HR_ERROR_DATA, "the maps must be float32, and have one height and width");
    HR_TRY(hr_begin_warp(call, &job->warp));
    job->displacement = HR_DISPLACE_MAPS;
    job->shift = hr_flag(call, &hr_pixel_origin) ? 0.5F : 0;
    job->warp.filter = (hr_filter)hr_integer(call, &interp);
    job->warp.border = HR_BORDER_CONSTANT;
    job->warp.output.height = (int)xs->shape[0];
    job->warp.output.width = (int)xs->shape[1];
    return hr_shape_image(call, &job->warp.output, NULL);
}

const hr_operator hr_op_remap = {
    .name = "remap",
    .help =
        "Samples each image at the x in the second input and the y in the third. Outside it is 0.",
    .devices = HR_ON_BOTH,
    .min_inputs = 3,
    .max_inputs = 3,
    .outputs = 1,
    .inputs = HR_INPUTS(HR_IMAGE_OR_CLIP, {HR_DATA, .takes_frames = true}),
    .parameters = HR_PARAMETERS(&interp, &hr_pixel_origin),
    .prepare = prepare_remap,
    .kernel = &hr_displace_kernel,
};
