/* torchvision's ColorJitter, Grayscale and RandomGrayscale. */
#include "kernels/colour/jitter.h"
#include "ops/geometry/image.h"

#define FACTORS HR_PER_SAMPLE, .max_count = 2, .min = 0, .max = 1e6

static const hr_parameter ranges[] = {
    [HR_BRIGHTNESS] = HR_PARAMETER(FLOAT, "brightness", "The least and greatest factor.", FACTORS),
    [HR_CONTRAST] = HR_PARAMETER(FLOAT, "contrast", "The same.", FACTORS),
    [HR_SATURATION] = HR_PARAMETER(FLOAT, "saturation", "The same.", FACTORS),
    [HR_HUE] = HR_PARAMETER(FLOAT, "hue", "The least and greatest share of a turn.", .max_count = 2,
                            .min = -0.5, .max = 0.5),
};
static const hr_parameter pillow =
    HR_PARAMETER(BOOL, "pillow", "Follows Pillow's formulas, and not those for tensors.",
                 .initial = HR_NUMBERS(1));
static const hr_parameter probability =
    HR_PARAMETER(FLOAT, "probability", "How often an image is changed.", .min = 0, .max = 1,
                 .initial = HR_NUMBERS(1));
static const hr_parameter one_channel = HR_PARAMETER(
    BOOL, "one_channel", "Gives one channel, and not three.", .initial = HR_NUMBERS(0));

/* `channels` is the output's number of channels, or 0 to keep the input's. */
static hr_error *begin_job(const hr_call *call, hr_jitter_job *job, int channels) {
    hr_image_job image;
    HR_TRY(hr_begin_image_job(call, &image));
    hr_image_view input = image.input;
    if ((input.channels != 1 && input.channels != 3) ||
        (input.dtype != HR_UINT8 && input.dtype != HR_FLOAT32))
        return hr_fail(HR_ERROR_DATA, "expected 1 or 3 channels of uint8 or float32");
    image.output.channels = channels ? channels : input.channels;
    HR_TRY(hr_shape_image(call, &image.output, NULL));
    bool is_pillows = hr_flag(call, &pillow) && input.dtype == HR_UINT8;
    *job = (hr_jitter_job){.input = input,
                           .output = image.output,
                           .count = (uint32_t)(input.height * input.width),
                           .formulas = is_pillows ? HR_PILLOW_FORMULAS : HR_TENSOR_FORMULAS,
                           .contrast_step = -1};
    return NULL;
}

/* Random numbers 0 to 3 order the adjustments, 4 to 7 are their amounts, and 8 decides whether the
 * image is changed at all. */
static bool is_changed(const hr_call *call) {
    return hr_random_unit(call->random, 8) < hr_number(call, &probability);
}

static hr_error *prepare_jitter(const hr_call *call, void *opaque) {
    hr_jitter_job *job = opaque;
    HR_TRY(begin_job(call, job, 0));
    hr_adjustment left[] = {HR_BRIGHTNESS, HR_CONTRAST, HR_SATURATION, HR_HUE};
    for (int count = is_changed(call) ? 4 : 0; count > 0; count--) {
        int chosen = hr_random_below(call->random, (uint64_t)count - 1, count);
        hr_adjustment kind = left[chosen];
        left[chosen] = left[count - 1];
        if (!hr_given(call, &ranges[kind]) || (kind >= HR_SATURATION && job->input.channels == 1))
            continue;
        double low = hr_number_at(call, &ranges[kind], 0),
               high = hr_number_at(call, &ranges[kind], 1);
        float amount = (float)(low + (high - low) * hr_random_unit(call->random, 4 + kind));
        job->contrast_step = kind == HR_CONTRAST ? job->step_count : job->contrast_step;
        if (kind == HR_HUE && job->formulas == HR_PILLOW_FORMULAS)
            amount = (float)trunc(amount * 255.0);
        job->steps[job->step_count++] = (hr_jitter_step){kind, amount, 1 - amount};
    }
    return NULL;
}

static hr_error *prepare_gray(const hr_call *call, void *opaque) {
    hr_jitter_job *job = opaque;
    HR_TRY(begin_job(call, job, hr_flag(call, &one_channel) ? 1 : 3));
    job->steps[0].kind = HR_TO_GRAY;
    job->step_count = is_changed(call);
    return NULL;
}

#define ADJUSTER                                                                                   \
    .devices = HR_ON_BOTH, .min_inputs = 1, .max_inputs = 1, .outputs = 1,                         \
    .inputs = HR_INPUTS(HR_IMAGE), .flags = HR_OP_RANDOM, .kernel = &hr_jitter_kernel

const hr_operator hr_op_vision_jitter = {
    .name = "_vision_jitter",
    .help =
        "Makes the given adjustments in a random order and by random amounts, as torchvision does.",
    .parameters =
        HR_PARAMETERS(&ranges[0], &ranges[1], &ranges[2], &ranges[3], &pillow, &probability),
    .prepare = prepare_jitter,
    ADJUSTER,
};

const hr_operator hr_op_vision_gray = {
    .name = "_vision_gray",
    .help = "Makes images gray, as torchvision does.",
    .parameters = HR_PARAMETERS(&one_channel, &pillow, &probability),
    .prepare = prepare_gray,
    ADJUSTER,
};
