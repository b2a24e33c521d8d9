/* The adjustments that treat every element alike. */
#include "ops/arithmetic/mapping.h"
#include "ops/geometry/image.h"

#define ADJUSTER                                                                                   \
    .devices = HR_ON_BOTH, .min_inputs = 1, .max_inputs = 1, .prepare = prepare,                   \
    .inputs = HR_INPUTS({HR_DATA, .takes_frames = true}), HR_MAP

static const hr_parameter brightness = HR_PARAMETER(FLOAT, "brightness", "Multiplies the result.",
                                                    HR_PER_SAMPLE, .initial = HR_NUMBERS(1));
static const hr_parameter brightness_shift = HR_PARAMETER(
    FLOAT, "brightness_shift",
    "Is added last, as a share of the output type's largest value, or of 1 for a float.",
    HR_PER_SAMPLE, .initial = HR_NUMBERS(0));
static const hr_parameter contrast =
    HR_PARAMETER(FLOAT, "contrast", "Multiplies the distance from mid-gray.", HR_PER_SAMPLE,
                 .initial = HR_NUMBERS(1));
static const hr_parameter contrast_center = HR_PARAMETER(
    FLOAT, "contrast_center",
    "The value that contrast leaves alone. The default is half the input type's range, or 0.5.",
    HR_PER_SAMPLE);
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type. The default is the input's.");

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_map_job *job = opaque;
    hr_dtype from = call->inputs[0]->dtype, to = hr_dtype_or(call, &dtype, from);
    double times = hr_number(call, &brightness), spread = hr_number(call, &contrast);
    double centre = hr_dtype_is_float(from) ? 0.5 : (hr_dtype_white(from) + 1) / 2;
    if (hr_given(call, &contrast_center))
        centre = hr_number(call, &contrast_center);
    double plus =
        times * (1 - spread) * centre + hr_number(call, &brightness_shift) * hr_dtype_white(to);
    job->instructions[0] = (hr_instruction){
        HR_SCALE, 1, HR_FLOAT32, to, .times = (float)(times * spread), .plus = (float)plus};
    hr_shape_like_image(call);
    call->outputs[0]->dtype = to;
    return NULL;
}

const hr_operator hr_op_brightness = {
    .name = "brightness",
    .help = "Scales and shifts every element.",
    .parameters = HR_PARAMETERS(&brightness, &brightness_shift, &dtype),
    ADJUSTER,
};

const hr_operator hr_op_contrast = {
    .name = "contrast",
    .help = "Scales every element about a fixed centre.",
    .parameters = HR_PARAMETERS(&contrast, &contrast_center, &dtype),
    ADJUSTER,
};

const hr_operator hr_op_brightness_contrast = {
    .name = "brightness_contrast",
    .help = "Adjusts the contrast, then the brightness, of every element.",
    .parameters =
        HR_PARAMETERS(&contrast, &contrast_center, &brightness, &brightness_shift, &dtype),
    ADJUSTER,
};
