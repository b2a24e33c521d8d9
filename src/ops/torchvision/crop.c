/* torchvision's CenterCrop and RandomCrop. */
#include "ops/geometry/crop_window.h"

static const hr_parameter size = HR_PARAMETER(INT, "size", "The height and width.", HR_REQUIRED,
                                              .max_count = 2, .min = 1, .max = HR_IMAGE_MAX_EXTENT);
static const hr_parameter is_random = HR_PARAMETER(
    BOOL, "random", "The window is anywhere, and not in the middle.", .initial = HR_NUMBERS(0));
static const hr_parameter padding =
    HR_PARAMETER(INT, "padding", "Pixels that are first added at the top, left, bottom and right.",
                 .max_count = 4, .min = 0, .max = HR_IMAGE_MAX_EXTENT);
static const hr_parameter pad_if_needed = HR_PARAMETER(
    BOOL, "pad_if_needed", "An image that is too small is padded, and is not an error.",
    .initial = HR_NUMBERS(0));

/* `extent` goes in as the image's and comes out as the window's. */
static hr_error *crop_axis(const hr_call *call, int index, hr_image_axis *axis, int *extent) {
    int wanted = (int)hr_number_at(call, &size, index),
        before = (int)hr_number_at(call, &padding, index);
    int spare = *extent + before + (int)hr_number_at(call, &padding, index + 2) - wanted;
    if (spare < 0 && !hr_flag(call, &pad_if_needed))
        return hr_fail(HR_ERROR_DATA, "a crop of %d does not fit in a side of %d", wanted,
                       wanted + spare);
    int start = spare < 0 ? spare / 2 : (int)rint(spare / 2.0);
    if (hr_flag(call, &is_random)) /* a short side gets the shortfall as padding at both ends */
        start = hr_min(spare, 0) +
                hr_random_below(call->random, (uint64_t)index, hr_max(spare, -spare) + 1);
    hr_image_axis_set_window(axis, *extent, start - before, wanted, false);
    *extent = wanted;
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_image_job *job = opaque;
    HR_TRY(hr_begin_image_job(call, job));
    HR_TRY(crop_axis(call, 0, &job->y, &job->output.height));
    HR_TRY(crop_axis(call, 1, &job->x, &job->output.width));
    HR_TRY(hr_read_channel_values(call, &hr_fill_values, job->output.channels, job->fill));
    return hr_shape_image(call, &job->output, NULL);
}

static hr_fusion_kind choose_kind(const hr_call *call) {
    return hr_given(call, &padding) || hr_flag(call, &pad_if_needed) ? HR_FUSION_STORE
                                                                     : HR_FUSION_VIEW;
}

static const hr_fusion fusion = {.choose_kind = choose_kind, HR_IMAGE_FUSION};

const hr_operator hr_op_vision_crop = {
    .name = "_vision_crop",
    .help = "Takes a window of each image, as torchvision does.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .flags = HR_OP_RANDOM,
    .inputs = HR_INPUTS(HR_IMAGE),
    .parameters = HR_PARAMETERS(&size, &is_random, &padding, &pad_if_needed, &hr_fill_values),
    .prepare = prepare,
    .kernel = &hr_image_kernel,
    .fusion = &fusion,
};
