/* Turns the many ways to ask for a size into a span on each axis. Arrays follow the order of the
 * axes: a volume's depth, rows, columns. */
#include "ops/geometry/resampling.h"

enum { MODE_DEFAULT, MODE_STRETCH, MODE_NOT_LARGER, MODE_NOT_SMALLER };

const hr_parameter hr_size = HR_PARAMETER(
    FLOAT, "size",
    "The height and width, after a volume's depth, or one number for all. Zero leaves a side to "
    "`mode`; a negative one flips.",
    HR_PER_SAMPLE, .max_count = 3, HR_EXTENT_RANGE);
const hr_parameter hr_resize_x =
    HR_PARAMETER(FLOAT, "resize_x", "The width.", HR_PER_SAMPLE, HR_EXTENT_RANGE);
const hr_parameter hr_resize_y =
    HR_PARAMETER(FLOAT, "resize_y", "The height.", HR_PER_SAMPLE, HR_EXTENT_RANGE);
const hr_parameter hr_resize_z = HR_PARAMETER(FLOAT, "resize_z", "The depth of a volume.",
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
    HR_PARAMETER(FLOAT, "max_size", "A limit on each side, or one for all.",
                 .max_count = HR_MAX_DIMENSIONS, HR_EXTENT_RANGE);
const hr_parameter hr_subpixel_scale = HR_PARAMETER(
    BOOL, "subpixel_scale",
    "When a size is rounded, keeps its exact scale and adjusts the region about its centre.",
    .initial = HR_NUMBERS(1));
const hr_parameter hr_roi_start = HR_PARAMETER(
    FLOAT, "roi_start",
    "Where the region to resize starts, on each axis. The filter also reads around the region.",
    HR_PER_SAMPLE, .max_count = HR_MAX_DIMENSIONS, HR_EXTENT_RANGE);
const hr_parameter hr_roi_end = HR_PARAMETER(
    FLOAT, "roi_end", "Where the region ends. An end before the start flips that axis.",
    HR_PER_SAMPLE, .max_count = HR_MAX_DIMENSIONS, HR_EXTENT_RANGE);
const hr_parameter hr_roi_relative =
    HR_PARAMETER(BOOL, "roi_relative", "The region is given as shares of the image, not in pixels.",
                 .initial = HR_NUMBERS(0));

hr_error *hr_check_resize(const hr_call *call) {
    int ways = hr_given(call, &hr_size) + hr_given(call, &hr_resize_shorter) +
               hr_given(call, &hr_resize_longer) +
               (hr_given(call, &hr_resize_x) || hr_given(call, &hr_resize_y));
    if (ways != 1 && (ways || !hr_given(call, &hr_resize_z)))
        return hr_fail(HR_ERROR_ARGUMENT, "give exactly one of `size`, `resize_shorter`, "
                                          "`resize_longer`, or `resize_x` and `resize_y`");
    HR_TRY(hr_exclusive(call, &hr_resize_mode, &hr_resize_shorter));
    HR_TRY(hr_exclusive(call, &hr_resize_mode, &hr_resize_longer));
    return hr_together(call, &hr_roi_start, &hr_roi_end);
}

static hr_error *read_request(const hr_call *call, int axes, float *request) {
    const hr_parameter *const sides[] = {&hr_resize_z, &hr_resize_y, &hr_resize_x};
    const hr_parameter *const lists[] = {&hr_size, &hr_max_size, &hr_roi_start, &hr_roi_end};
    const hr_parameter *all = hr_given(call, &hr_resize_shorter)  ? &hr_resize_shorter
                              : hr_given(call, &hr_resize_longer) ? &hr_resize_longer
                                                                  : &hr_size;
    if (axes == 3)
        HR_TRY(hr_exclusive(call, all, &hr_resize_z));
    for (size_t i = 0; i < HR_COUNT_OF(lists); i++)
        HR_TRY(hr_check_value_count(call, lists[i], axes));
    for (int i = 0; i < axes; i++)
        request[i] = (float)hr_number_at(call, hr_given(call, all) ? all : sides[3 - axes + i], i);
    return NULL;
}

hr_stretch hr_read_region(const hr_call *call, int index, int extent) {
    if (!hr_given(call, &hr_roi_start))
        return (hr_stretch){0, (float)extent, 0};
    double unit = hr_flag(call, &hr_roi_relative) ? extent : 1;
    double from = hr_number_at(call, &hr_roi_start, index) * unit;
    double to = hr_number_at(call, &hr_roi_end, index) * unit;
    double sliver = 5e-4 + 1e-7 * fabs(from); /* a point is sampled as a region this narrow */
    if (fabs(to - from) < 2 * sliver)
        return (hr_stretch){(float)(from - sliver), (float)(from + sliver), 0};
    return (hr_stretch){(float)from, (float)to, 0};
}

/* The scale of the axes that have no length of their own, if there are any. It is 0 if none has
 * one. */
static double common_scale(int mode, int axes, const float *input, const float *lengths) {
    double least = INFINITY, most = 0, product = 1;
    int given = 0;
    for (int i = 0; i < axes; i++) {
        if (!lengths[i])
            continue;
        float scale = lengths[i] / input[i];
        least = fmin(least, scale);
        most = fmax(most, scale);
        product *= scale;
        given++;
    }
    if (given < 2 || mode == MODE_NOT_SMALLER || (given == axes && mode < MODE_NOT_LARGER))
        return most;
    return mode == MODE_NOT_LARGER ? least : pow(product, 1.0 / given);
}

void hr_apply_resize_mode(const hr_call *call, int axes, const float *input, float *lengths) {
    int mode = hr_given(call, &hr_resize_shorter)  ? MODE_NOT_SMALLER
               : hr_given(call, &hr_resize_longer) ? MODE_NOT_LARGER
                                                   : hr_integer(call, &hr_resize_mode);
    double common = common_scale(mode, axes, input, lengths);
    if (!common) {
        memcpy(lengths, input, (size_t)axes * sizeof(float));
        return;
    }
    float limits[HR_MAX_DIMENSIONS];
    for (int i = 0; i < axes; i++) {
        float most = (float)hr_number_at(call, &hr_max_size, i);
        limits[i] = most > 0 ? most : INFINITY;
        if (mode >= MODE_NOT_LARGER)
            common = fmin(common, (double)limits[i] / input[i]);
    }
    for (int i = 0; i < axes; i++) {
        if (mode >= MODE_NOT_LARGER ? lengths[i] / input[i] != common : !lengths[i])
            lengths[i] = mode == MODE_STRETCH ? input[i] : (float)(input[i] * common);
        lengths[i] = fminf(lengths[i], limits[i]);
    }
}

hr_error *hr_finish_stretch(const hr_call *call, hr_stretch *span, float length, int size,
                            double alignment) {
    if (!(length <= HR_IMAGE_MAX_EXTENT) || fmaxf(fabsf(span->from), fabsf(span->to)) > 5e7F)
        return hr_fail(HR_ERROR_DATA,
                       "the output or its region is over the limit of %d pixels a side",
                       HR_IMAGE_MAX_EXTENT);
    span->size = size ? size : hr_max((int)roundf(length), 1);
    if (hr_flag(call, &hr_subpixel_scale) && (float)span->size != length) {
        double stretch = fmin((double)span->size / length, 10);
        double still = alignment == 0.5 ? (span->from + span->to) / 2.0
                                        : span->from + alignment * (span->to - span->from);
        span->from = (float)(still + (span->from - still) * stretch);
        span->to = (float)(still + (span->to - still) * stretch);
    }
    return NULL;
}

/* An empty axis stays empty, and has no say in the other's length. */
static void resize_empty_image(const hr_call *call, hr_image_job *job, const float request[2]) {
    int *extents[] = {&job->output.height, &job->output.width};
    hr_image_axis *axes[] = {&job->y, &job->x};
    for (int i = 0; i < 2; i++) {
        if (*extents[i] && request[i])
            *extents[i] = hr_max((int)roundf(fabsf(request[i])), 1);
        hr_image_axis_set_window(axes[i], *extents[i], 0, *extents[i], false);
    }
    job->output.dtype = hr_dtype_or(call, &hr_resampled_dtype, job->input.dtype);
}

hr_error *hr_set_resize(const hr_call *call, hr_image_job *job, hr_depth *depth) {
    const int axes = depth->is_spatial ? 3 : 2, rows = axes - 2;
    const int extents[] = {depth->extent, job->input.height, job->input.width};
    float request[3], input[3], lengths[3];
    hr_stretch spans[3];
    HR_TRY(read_request(call, axes, request));
    if (!extents[0] || !extents[1] || !extents[2]) {
        resize_empty_image(call, job, request + rows);
        return NULL;
    }
    for (int i = 0; i < axes; i++) {
        spans[i] = hr_read_region(call, i, extents[3 - axes + i]);
        input[i] = fabsf(spans[i].to - spans[i].from);
        lengths[i] = fabsf(request[i]);
        if (request[i] < 0)
            spans[i] = (hr_stretch){spans[i].to, spans[i].from};
    }
    hr_apply_resize_mode(call, axes, input, lengths);
    for (int i = 0; i < axes; i++)
        HR_TRY(hr_finish_stretch(call, &spans[i], lengths[i], 0, 0.5));
    if (depth->is_spatial)
        hr_resample_depth(call, depth, spans[0]);
    return hr_set_resampling(call, job, spans[rows], spans[rows + 1]);
}
