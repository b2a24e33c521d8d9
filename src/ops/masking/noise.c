#include "kernels/map/noise.h"
#include "kernels/convert.h"
#include "kernels/map/shot_noise.h"
#include "ops/tensor/axes.h"

#define CHANCE HR_PER_SAMPLE, .min = 0, .max = 1

static const hr_parameter mean =
    HR_PARAMETER(FLOAT, "mean", "Of the noise.", HR_PER_SAMPLE, .initial = HR_NUMBERS(0));
static const hr_parameter stddev =
    HR_PARAMETER(FLOAT, "stddev", "Of the noise.", HR_PER_SAMPLE, .initial = HR_NUMBERS(1));
static const hr_parameter factor =
    HR_PARAMETER(FLOAT, "factor",
                 "What one event adds to an element. With 0 there is no noise. The default is the "
                 "one that DALI uses, not the 20 that it documents.",
                 HR_PER_SAMPLE, .initial = HR_NUMBERS(12));
static const hr_parameter prob = HR_PARAMETER(FLOAT, "prob", "The chance that a pixel is spoilt.",
                                              CHANCE, .initial = HR_NUMBERS(0.05));
static const hr_parameter salt_vs_pepper =
    HR_PARAMETER(FLOAT, "salt_vs_pepper", "The chance that such a pixel is salt.", CHANCE,
                 .initial = HR_NUMBERS(0.5));
static const hr_parameter salt_val = HR_PARAMETER(
    FLOAT, "salt_val", "The default is an integer type's largest value, or 1.", HR_PER_SAMPLE);
static const hr_parameter pepper_val = HR_PARAMETER(
    FLOAT, "pepper_val", "The default is an integer type's least value, or -1.", HR_PER_SAMPLE);
static const hr_parameter per_channel = HR_PARAMETER(
    BOOL, "per_channel", "Spoils single elements, not whole pixels.", .initial = HR_NUMBERS(0));

static hr_error *prepare_gaussian(const hr_call *call, void *opaque) {
    hr_gaussian_noise_job *job = opaque;
    hr_shape_like(call->outputs[0], call->inputs[0]);
    job->random = call->random;
    job->count = (uint32_t)hr_tensor_elements(call->inputs[0]);
    job->dtype = call->inputs[0]->dtype;
    job->mean = (float)hr_number(call, &mean);
    job->stddev = (float)hr_number(call, &stddev);
    return NULL;
}

const hr_operator hr_op_noise_gaussian = {
    .name = "noise.gaussian",
    .help = "Adds normally distributed noise to each element, in float32.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .flags = HR_OP_RANDOM,
    .parameters = HR_PARAMETERS(&mean, &stddev),
    .prepare = prepare_gaussian,
    .kernel = &hr_gaussian_noise_kernel,
};

static uint64_t spoilt_value(const hr_call *call, const hr_parameter *given, double sign) {
    hr_dtype dtype = call->inputs[0]->dtype;
    double extreme = hr_dtype_is_float(dtype) ? sign
                     : dtype == HR_BOOL       ? sign > 0
                                              : sign * INFINITY;
    uint64_t bits = 0;
    hr_store_double(&bits, 0, dtype, hr_given(call, given) ? hr_number(call, given) : extreme);
    return bits;
}

static hr_error *prepare_salt_and_pepper(const hr_call *call, void *opaque) {
    hr_speckle_job *job = opaque;
    const hr_tensor *input = call->inputs[0];
    const char *letter = strchr(input->layout, 'C');
    int axis = letter ? (int)(letter - input->layout) : input->layout[0] ? -1 : input->ndim - 1;
    bool has_pixels = axis >= 0 && !hr_flag(call, &per_channel);
    hr_shape_like(call->outputs[0], input);
    job->random = call->random;
    job->planes = (uint32_t)hr_extent_of(input, 0, has_pixels ? axis : input->ndim);
    job->channels = has_pixels ? (uint32_t)input->shape[axis] : 1;
    job->inner = has_pixels ? (uint32_t)hr_extent_of(input, axis + 1, input->ndim) : 1;
    job->element_size = hr_dtype_size(input->dtype);
    job->chance = (float)hr_number(call, &prob);
    job->salt_chance = job->chance * (float)hr_number(call, &salt_vs_pepper);
    job->salt = spoilt_value(call, &salt_val, 1);
    job->pepper = spoilt_value(call, &pepper_val, -1);
    return NULL;
}

const hr_operator hr_op_noise_salt_and_pepper = {
    .name = "noise.salt_and_pepper",
    .help = "Turns random pixels white or black. Without a layout, the channels are last.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .flags = HR_OP_RANDOM,
    .parameters = HR_PARAMETERS(&prob, &salt_vs_pepper, &salt_val, &pepper_val, &per_channel),
    .prepare = prepare_salt_and_pepper,
    .kernel = &hr_speckle_kernel,
};

static hr_error *prepare_shot(const hr_call *call, void *opaque) {
    hr_shot_noise_job *job = opaque;
    hr_shape_like(call->outputs[0], call->inputs[0]);
    job->random = call->random;
    job->count = (uint32_t)hr_tensor_elements(call->inputs[0]);
    job->dtype = call->inputs[0]->dtype;
    job->step = (float)hr_number(call, &factor);
    return NULL;
}

const hr_operator hr_op_noise_shot = {
    .name = "noise.shot",
    .help = "Replaces each element with `factor` times a Poisson count, whose mean is the element "
            "over `factor`.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .flags = HR_OP_RANDOM,
    .parameters = HR_PARAMETERS(&factor),
    .prepare = prepare_shot,
    .kernel = &hr_shot_noise_kernel,
};
