#include "ops/geometry/crop_window.h"

static const hr_parameter mirror =
    HR_PARAMETER(INT, "mirror", "If not 0, the window is flipped from left to right.",
                 HR_PER_SAMPLE, .initial = HR_NUMBERS(0));
static const hr_parameter mean =
    HR_PARAMETER(FLOAT, "mean", "One value, or one for each channel.", HR_PER_SAMPLE,
                 .max_count = HR_IMAGE_CHANNEL_VALUES, .initial = HR_NUMBERS(0));
static const hr_parameter std =
    HR_PARAMETER(FLOAT, "std", "One value, or one for each channel.", HR_PER_SAMPLE,
                 .max_count = HR_IMAGE_CHANNEL_VALUES, .initial = HR_NUMBERS(1));
static const hr_parameter scale =
    HR_PARAMETER(FLOAT, "scale", "Multiplies the normalised value.", .initial = HR_NUMBERS(1));
static const hr_parameter shift =
    HR_PARAMETER(FLOAT, "shift", "Is added last.", .initial = HR_NUMBERS(0));
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type.", .initial = HR_NUMBERS(HR_FLOAT32));
static const hr_parameter output_layout = HR_PARAMETER(
    STRING, "output_layout",
    "CHW, HWC, or empty to keep the input's. A clip has its F in front, or is CFHW or CFDHW. A "
    "volume is CDHW or DHWC.",
    .initial_string = "CHW");
static const hr_parameter pad_output = HR_PARAMETER(
    BOOL, "pad_output", "Pads the channels to a power of two.", .initial = HR_NUMBERS(0));

static hr_error *check(const hr_call *call) {
    if (hr_crop_extends(call, &(hr_border){0}))
        return hr_fail(HR_ERROR_ARGUMENT, "it can only pad with a constant; use `crop` before it");
    return hr_check_crop(call);
}

static hr_error *set_normalization(const hr_call *call, hr_image_job *job) {
    float means[HR_IMAGE_CHANNEL_VALUES], deviations[HR_IMAGE_CHANNEL_VALUES];
    HR_TRY(hr_read_channel_values(call, &mean, job->input.channels, means));
    HR_TRY(hr_read_channel_values(call, &std, job->input.channels, deviations));
    double times = hr_number(call, &scale), plus = hr_number(call, &shift);
    for (int c = 0; c < hr_min(job->input.channels, HR_IMAGE_CHANNEL_VALUES); c++) {
        if (deviations[c] == 0)
            return hr_fail(HR_ERROR_ARGUMENT, "`std` must not be 0");
        job->multiplier[c] = (float)(times / deviations[c]);
        job->offset[c] = (float)(plus - means[c] * times / deviations[c]);
        job->normalizes |= job->multiplier[c] != 1 || job->offset[c] != 0;
    }
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_image_job *job = opaque;
    HR_TRY(hr_begin_image_job(call, job));
    int channels = job->input.channels;
    if (hr_flag(call, &pad_output) && channels > 2 && channels <= HR_IMAGE_MAX_EXTENT)
        channels = 1 << (32 - __builtin_clz((unsigned)channels - 1));
    if (hr_count(call, &hr_fill_values) == channels) /* they may cover the added channels too */
        job->output.channels = channels;
    HR_TRY(hr_set_crop(call, job, false, hr_flag(call, &mirror)));
    hr_depth depth = hr_depth_of(call->inputs[0]);
    HR_TRY(hr_crop_depth(call, &depth, false));
    HR_TRY(set_normalization(call, job));
    job->output.dtype = (hr_dtype)hr_integer(call, &dtype);
    job->output.channels = channels;
    return hr_finish_image_job(call, job, &depth, hr_string(call, &output_layout));
}

const hr_operator hr_op_crop_mirror_normalize = {
    .name = "crop_mirror_normalize",
    .help = "Crops, mirrors, and stores `(x - mean) / std * scale + shift` in any type and layout.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS(HR_IMAGE_OR_VOLUME),
    .parameters = HR_PARAMETERS(HR_CROP_PARAMETERS, HR_PADDING_PARAMETERS, &mirror, &mean, &std,
                                &scale, &shift, &dtype, &output_layout, &pad_output),
    .check = check,
    .prepare = prepare,
    .kernel = &hr_image_kernel,
    .fusion = &hr_store_fusion,
};
