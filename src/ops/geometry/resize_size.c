/* Turns the many ways to ask for a size into a span on each axis. In arrays of two, index 0 is for
 * rows and index 1 for columns. */
#include "ops/geometry/resampling.h"

enum { MODE_DEFAULT, MODE_STRETCH, MODE_NOT_LARGER, MODE_NOT_SMALLER };

const hr_parameter hr_size =
    HR_PARAMETER(FLOAT, "size",
                 "The height and width, or one number for both. Zero leaves a side to "
                 "`mode`; a negative one flips.",
                 HR_PER_SAMPLE, .max_count = 2, HR_EXTENT_RANGE);
const hr_parameter hr_resize_x =
    HR_PARAMETER(FLOAT, "resize_x", "The width.", HR_PER_SAMPLE, HR_EXTENT_RANGE);
const hr_parameter hr_resize_y =
    HR_PARAMETER(FLOAT, "resize_y", "The height.", HR_PER_SAMPLE, HR_EXTENT_RANGE);
const hr_parameter hr_resize_z = HR_PARAMETER(FLOAT, "resize_z", "Has no effect on an image.",
                                              HR_PER_SAMPLE, .initial = HR_NUMBERS(0));
const hr_parameter hr_resize_shorter =
    HR_PARAMETER(FLOAT, "resize_shorter", "The shorter side. The aspect ratio is kept.",
                 HR_PER_SAMPLE, HR_EXTENT_RANGE);
const hr_parameter hr_resize_longer =
    HR_PARAMETER(FLOAT, "resize_longer", "The longer side. The aspect ratio is kept.",
                 HR_PER_SAMPLE, HR_EXTENT_RANGE);
const hr_parameter hr_resize_mode = HR_PARAMETER(
    STRING, "mode",
    "With `default` a missing side keeps the aspect ratio, and with `stretch` its length. "
    "`not_larger` and `not_smaller` keep the aspect ratio, to fit inside or to cover the size.",
    .choices = HR_CHOICES("default", "stretch", "not_larger", "not_smaller"));
const hr_parameter hr_max_size =
    HR_PARAMETER(FLOAT, "max_size", "A limit on the height and width, or one for both.",
                 .max_count = 2, HR_EXTENT_RANGE);
const hr_parameter hr_subpixel_scale = HR_PARAMETER(
    BOOL, "subpixel_scale",
    "When a size is rounded, keeps its exact scale and adjusts the region about its centre.",
    .initial = HR_NUMBERS(1));
const hr_parameter hr_roi_start = HR_PARAMETER(
    FLOAT, "roi_start",
    "The y and x where the region to resize starts. The filter also reads around the region.",
    HR_PER_SAMPLE, .max_count = 2, HR_EXTENT_RANGE);
const hr_parameter hr_roi_end = HR_PARAMETER(
    FLOAT, "roi_end", "Where the region ends. An end before the start flips that axis.",
    HR_PER_SAMPLE, .max_count = 2, HR_EXTENT_RANGE);
const hr_parameter hr_roi_relative =
    HR_PARAMETER(BOOL, "roi_relative", "The region is given as shares of the image, not in pixels.",
                 .initial = HR_NUMBERS(0));

hr_error *hr_check_resize(const hr_call *call) {
    int ways = hr_given(call, &hr_size) + hr_given(call, &hr_resize_shorter) +
               hr_given(call, &hr_resize_longer) +
               (hr_given(call, &hr_resize_x) || hr_given(call, &hr_resize_y));
    if (ways != 1)
        return hr_fail(HR_ERROR_ARGUMENT, "give exactly one of `size`, `resize_shorter`, "
                                          "`resize_longer`, or `resize_x` and `resize_y`");
    HR_TRY(hr_exclusive(call, &hr_resize_mode, &hr_resize_shorter));
    HR_TRY(hr_exclusive(call, &hr_resize_mode, &hr_resize_longer));
    return hr_together(call, &hr_roi_start, &hr_roi_end);
}

/* Returns the mode. */
static int read_request(const hr_call *call, float request[2]) {
    const hr_parameter *side = hr_given(call, &hr_resize_shorter)  ? &hr_resize_shorter
                               : hr_given(call, &hr_resize_longer) ? &hr_resize_longer
                                                                   : &hr_size;
    bool separate = !hr_given(call, side);
    request[0] = (float)hr_number_at(call, separate ? &hr_resize_y : side, 0);
    request[1] = (float)hr_number_at(call, separate ? &hr_resize_x : side, 1);
    if (side == &hr_size)
        return hr_integer(call, &hr_resize_mode);
    return side == &hr_resize_shorter ? MODE_NOT_SMALLER : MODE_NOT_LARGER;
}

static hr_stretch read_region(const hr_call *call, int axis, int extent) {
    if (!hr_given(call, &hr_roi_start))
        return (hr_stretch){0, (float)extent, 0};
    double unit = hr_flag(call, &hr_roi_relative) ? extent : 1;
    double from = hr_number_at(call, &hr_roi_start, axis) * unit;
    double to = hr_number_at(call, &hr_roi_end, axis) * unit;
    double sliver = 5e-4 + 1e-7 * fabs(from); /* a point is sampled as a region this narrow */
    if (fabs(to - from) < 2 * sliver)
        return (hr_stretch){(float)(from - sliver), (float)(from + sliver), 0};
    return (hr_stretch){(float)from, (float)to, 0};
}

/* Turns the requested lengths into the unrounded output lengths. A length of 0 was not given. */
static void apply_mode(int mode, const float input[2], const float limit[2], float output[2]) {
    float scale[2] = {output[0] / input[0], output[1] / input[1]};
    if (!output[0] && !output[1]) {
        memcpy(output, input, 2 * sizeof(float));
        return;
    }
    double common = fmaxf(scale[0], scale[1]);
    if (mode == MODE_NOT_LARGER && output[0] && output[1])
        common = fminf(scale[0], scale[1]);
    for (int i = 0; i < 2 && mode >= MODE_NOT_LARGER; i++)
        common = fmin(common, (double)limit[i] / input[i]);
    for (int i = 0; i < 2; i++) {
        if (mode >= MODE_NOT_LARGER ? scale[i] != common : !output[i])
            output[i] = mode == MODE_STRETCH ? input[i] : (float)(input[i] * common);
        output[i] = fminf(output[i], limit[i]);
    }
}

static hr_error *finish_span(const hr_call *call, hr_stretch *span, float length, bool flip) {
    if (!(length <= HR_IMAGE_MAX_EXTENT) || fmaxf(fabsf(span->from), fabsf(span->to)) > 5e7F)
        return hr_fail(HR_ERROR_DATA,
                       "the output or its region is over the limit of %d pixels a side",
                       HR_IMAGE_MAX_EXTENT);
    *span = (hr_stretch){flip ? span->to : span->from, flip ? span->from : span->to,
                         hr_max((int)roundf(length), 1)};
    if (hr_flag(call, &hr_subpixel_scale) && (float)span->size != length) {
        double stretch = fmin((double)span->size / length, 10),
               centre = (span->from + span->to) / 2.0;
        span->from = (float)(centre + (span->from - centre) * stretch);
        span->to = (float)(centre + (span->to - centre) * stretch);
    }
    return NULL;
}

/* An empty axis stays empty, and has no say in the other's length. */
static hr_error *resize_empty_image(const hr_call *call, hr_image_job *job) {
    float request[2];
    read_request(call, request);
    int *extents[] = {&job->output.height, &job->output.width};
    hr_image_axis *axes[] = {&job->y, &job->x};
    for (int i = 0; i < 2; i++) {
        if (*extents[i] && request[i])
            *extents[i] = hr_max((int)roundf(fabsf(request[i])), 1);
        hr_image_axis_set_window(axes[i], *extents[i], 0, *extents[i], false);
    }
    job->output.dtype = hr_dtype_or(call, &hr_resampled_dtype, job->input.dtype);
    return NULL;
}

hr_error *hr_set_resize(const hr_call *call, hr_image_job *job) {
    if (!job->input.height || !job->input.width)
        return resize_empty_image(call, job);
    hr_stretch spans[2] = {read_region(call, 0, job->input.height),
                           read_region(call, 1, job->input.width)};
    float request[2], input[2], limit[2], output[2];
    int mode = read_request(call, request);
    for (int i = 0; i < 2; i++) {
        float most = (float)hr_number_at(call, &hr_max_size, i);
        limit[i] = most > 0 ? most : INFINITY;
        input[i] = fabsf(spans[i].to - spans[i].from);
        output[i] = fabsf(request[i]);
    }
    apply_mode(mode, input, limit, output);
    for (int i = 0; i < 2; i++)
        HR_TRY(finish_span(call, &spans[i], output[i], request[i] < 0));
    return hr_set_resampling(call, job, spans[0], spans[1]);
}
