/* SpecAugment's masks: bands of frequencies and stretches of time that are filled with one value.
 */
#include "ops/geometry/canvas.h"

#define MASKS .min = 0, .max = (HR_MAX_PIECES - 2) / 2.0
#define WIDTH .min = 0, .max = INT32_MAX

static const hr_parameter frequency_masks = HR_PARAMETER(
    INT, "frequency_masks", "The number of bands of frequencies.", MASKS, .initial = HR_NUMBERS(2));
static const hr_parameter frequency_width = HR_PARAMETER(
    INT, "frequency_width", "The most bins in a band.", WIDTH, .initial = HR_NUMBERS(27));
static const hr_parameter time_masks = HR_PARAMETER(
    INT, "time_masks", "The number of stretches of time.", MASKS, .initial = HR_NUMBERS(10));
static const hr_parameter time_width = HR_PARAMETER(
    FLOAT, "time_width", "The most frames in a stretch, or below 1 their share of `length`.", WIDTH,
    .initial = HR_NUMBERS(0.05));
static const hr_parameter length = HR_PARAMETER(
    INT, "length",
    "The frames that are not padding, which the masks stay within. The default is all.",
    HR_PER_SAMPLE, .min = 0, .max = INT32_MAX);
static const hr_parameter fill_value =
    HR_PARAMETER(FLOAT, "fill_value", "The value under a mask.", .initial = HR_NUMBERS(0));

/* Each mask takes two draws: its width, from 0 to the most, and then a place where it fits. The
 * two axes take turns, so the number of masks on one does not move those on the other. */
static void add_masks(const hr_call *call, hr_paste_job *job, hr_box whole, int axis, int count,
                      double most_width, uint64_t first_draw) {
    const int extent = (int)whole.end[axis];
    for (uint64_t i = 0, draw = first_draw; i < (uint64_t)count; i++, draw += 4) {
        const double widths = floor(fmin(most_width, extent)) + 1;
        const int64_t width = (int64_t)(hr_random_unit(call->random, draw) * widths);
        hr_box mask = whole;
        mask.begin[axis] =
            (int64_t)(hr_random_unit(call->random, draw + 1) * (double)(extent - width + 1));
        mask.end[axis] = mask.begin[axis] + width;
        hr_add_piece(call, job, NULL, NULL, &mask);
    }
}

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *input = call->inputs[0];
    const int time = input->layout[0] != 't';
    const int bands = hr_integer(call, &frequency_masks), stretches = hr_integer(call, &time_masks);
    hr_box whole = {.end = {input->shape[0], input->shape[1]}};
    if (hr_given(call, &length))
        whole.end[time] = hr_min(hr_integer(call, &length), (int)whole.end[time]);
    const double width = hr_number(call, &time_width);
    hr_shape_like(call->outputs[0], input);
    HR_TRY(hr_begin_canvas(call, job, 1 + bands + stretches, &fill_value));
    hr_add_piece(call, job, input, (int64_t[HR_MAX_DIMENSIONS]){0}, NULL);
    add_masks(call, job, whole, !time, bands, hr_number(call, &frequency_width), 0);
    add_masks(call, job, whole, time, stretches,
              width < 1 ? width * (double)whole.end[time] : width, 2);
    hr_finish_canvas(job);
    return NULL;
}

static const hr_layouts spectrograms = {"a spectrogram, whose layout is ft or tf",
                                        HR_CHOICES("ft", "tf")};

const hr_operator hr_op_spec_augment = {
    .name = "spec_augment",
    .help = "Fills random bands and stretches of a spectrogram with one value. Each has a width "
            "from 0 to the most, and they may overlap.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .flags = HR_OP_RANDOM,
    .inputs = HR_INPUTS({HR_DATA, &spectrograms}),
    .parameters = HR_PARAMETERS(&frequency_masks, &frequency_width, &time_masks, &time_width,
                                &length, &fill_value),
    .prepare = prepare,
    .kernel = &hr_paste_kernel,
};
