#include "ops/geometry/crop_window.h"

#include "ops/tensor/slicing.h"

#define POSITION .min = 0, .max = 1, .initial = HR_NUMBERS(0.5)

const hr_parameter hr_crop = HR_PARAMETER(
    FLOAT, "crop",
    "The window's height and width, after its depth for a volume. Zero keeps a whole side.",
    HR_PER_SAMPLE, .max_count = 3, HR_EXTENT_RANGE);
const hr_parameter hr_crop_h =
    HR_PARAMETER(FLOAT, "crop_h", "The window's height.", HR_PER_SAMPLE, HR_EXTENT_RANGE);
const hr_parameter hr_crop_w =
    HR_PARAMETER(FLOAT, "crop_w", "The window's width.", HR_PER_SAMPLE, HR_EXTENT_RANGE);
const hr_parameter hr_crop_d = HR_PARAMETER(FLOAT, "crop_d", "The window's depth, for a volume.",
                                            HR_PER_SAMPLE, .initial = HR_NUMBERS(0));
const hr_parameter hr_crop_pos_x =
    HR_PARAMETER(FLOAT, "crop_pos_x", "The share of the spare width that lies left of the window.",
                 HR_PER_SAMPLE, POSITION);
const hr_parameter hr_crop_pos_y =
    HR_PARAMETER(FLOAT, "crop_pos_y", "The share of the spare height that lies above the window.",
                 HR_PER_SAMPLE, POSITION);
const hr_parameter hr_crop_pos_z = HR_PARAMETER(
    FLOAT, "crop_pos_z", "The share of a volume's spare depth that lies in front of the window.",
    HR_PER_SAMPLE, POSITION);
const hr_parameter hr_crop_rounding = HR_PARAMETER(
    STRING, "rounding",
    "How the window's corner becomes a whole pixel. `round` takes halves away from zero.",
    .choices = HR_CHOICES("round", "truncate"));
const hr_parameter hr_out_of_bounds_policy =
    HR_PARAMETER(STRING, "out_of_bounds_policy",
                 "What to do with a window that reaches outside the input. The last four continue "
                 "the input as `filter`'s borders do, and are not for `crop_mirror_normalize`.",
                 .choices = HR_CHOICES("error", "pad", "trim_to_shape", "reflect_101",
                                       "reflect_1001", "wrap", "clamp"),
                 .synonyms = HR_CHOICES(HR_BORDER_SYNONYMS, "constant", "pad", "const", "pad"));
const hr_parameter hr_fill_values =
    HR_PARAMETER(FLOAT, "fill_values", "The output value of padding, or one for each channel.",
                 .max_count = HR_IMAGE_CHANNEL_VALUES, .initial = HR_NUMBERS(0));

hr_error *hr_check_crop(const hr_call *call) {
    HR_TRY(hr_together(call, &hr_crop_h, &hr_crop_w));
    return hr_exclusive(call, &hr_crop, &hr_crop_h);
}

bool hr_crop_may_pad(const hr_call *call) {
    return hr_integer(call, &hr_out_of_bounds_policy) == HR_BOUNDS_PAD;
}

bool hr_crop_extends(const hr_call *call, hr_border *border) {
    int policy = hr_integer(call, &hr_out_of_bounds_policy);
    *border = (hr_border)hr_max(policy - HR_BOUNDS_EXTEND, 0);
    return policy >= HR_BOUNDS_EXTEND;
}

/* `extent` goes in as the image's and comes out as the window's. */
static void crop_axis(const hr_call *call, hr_image_axis *axis, int *extent, int size,
                      double position, bool flip) {
    bool trims = hr_integer(call, &hr_out_of_bounds_policy) == HR_BOUNDS_TRIM;
    if (size <= 0 || (size > *extent && trims))
        size = *extent;
    double start = (float)position * (double)(*extent - size);
    bool truncates = hr_integer(call, &hr_crop_rounding);
    hr_image_axis_set_window(axis, *extent, (int)(truncates ? start : round(start)), size, flip);
    *extent = size;
}

hr_error *hr_set_crop(const hr_call *call, hr_image_job *job, bool flip_y, bool flip_x) {
    hr_image_view *output = &job->output;
    bool is_pair = hr_given(call, &hr_crop);
    int count = is_pair ? hr_count(call, &hr_crop) : 2;
    if (count < 2 || count > hr_spatial_axes(call->inputs[0]))
        return hr_fail(HR_ERROR_ARGUMENT,
                       "`crop` takes a height and a width, after the depth for a volume");
    int height = (int)hr_number_at(call, is_pair ? &hr_crop : &hr_crop_h, count - 2);
    int width = (int)hr_number_at(call, is_pair ? &hr_crop : &hr_crop_w, count - 1);
    if ((height > output->height || width > output->width) &&
        hr_integer(call, &hr_out_of_bounds_policy) == HR_BOUNDS_ERROR)
        return hr_fail(HR_ERROR_DATA,
                       "a crop %d high and %d wide does not fit in an image %d high and %d wide",
                       height, width, output->height, output->width);
    job->extends = hr_crop_extends(call, &job->border);
    if (job->extends && (!output->height || !output->width))
        return hr_fail(HR_ERROR_DATA, "an empty image has no edge to continue");
    crop_axis(call, &job->y, &output->height, height, hr_number(call, &hr_crop_pos_y), flip_y);
    crop_axis(call, &job->x, &output->width, width, hr_number(call, &hr_crop_pos_x), flip_x);
    return hr_read_channel_values(call, &hr_fill_values, output->channels, job->fill);
}

hr_error *hr_crop_depth(const hr_call *call, hr_depth *depth, bool flip) {
    if (!depth->is_spatial)
        return NULL;
    double size = hr_number_at(call, hr_count(call, &hr_crop) == 3 ? &hr_crop : &hr_crop_d, 0);
    if (size > HR_IMAGE_MAX_EXTENT ||
        (size >= depth->size + 1 && hr_integer(call, &hr_out_of_bounds_policy) == HR_BOUNDS_ERROR))
        return hr_fail(HR_ERROR_DATA, "a crop %g deep does not fit in a volume %d deep", size,
                       depth->size);
    depth->extends = hr_crop_extends(call, &depth->border);
    crop_axis(call, &depth->axis, &depth->size, (int)fmax(size, 0), hr_number(call, &hr_crop_pos_z),
              flip);
    return NULL;
}

hr_error *hr_read_channel_values(const hr_call *call, const hr_parameter *parameter, int channels,
                                 float values[HR_IMAGE_CHANNEL_VALUES]) {
    int count = hr_count(call, parameter);
    if (count != 1 && count != channels)
        return hr_fail(HR_ERROR_DATA, "`%s` has %d values, but the image has %d channel(s)",
                       parameter->name, count, channels);
    for (int c = 0; c < HR_IMAGE_CHANNEL_VALUES; c++)
        values[c] = c < count    ? (float)hr_number_at(call, parameter, c)
                    : count == 1 ? values[0]
                                 : 0;
    return NULL;
}
