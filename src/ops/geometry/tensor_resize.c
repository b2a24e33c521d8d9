/* Any array is resized as frames of volumes: the axes before the resized ones are its frames, and
 * those after them its channels. */
#include "ops/geometry/resampling.h"
#include "ops/tensor/axes.h"

enum { ROUND, TRUNCATE, CEIL };

#define LIST HR_PER_SAMPLE, .max_count = HR_MAX_DIMENSIONS

static const hr_parameter sizes = HR_PARAMETER(
    FLOAT, "sizes", "The length of each axis. Zero leaves it to `mode`; a negative one flips.",
    LIST, HR_EXTENT_RANGE);
static const hr_parameter scales =
    HR_PARAMETER(FLOAT, "scales", "The factor for each axis, instead.", LIST, HR_EXTENT_RANGE);
static const hr_parameter axes = HR_PARAMETER(
    INT, "axes", "The axes that the other arguments are for. The default is all.", HR_AXES_FIELDS);
static const hr_parameter size_rounding =
    HR_PARAMETER(STRING, "size_rounding", "How a length becomes whole.",
                 .choices = HR_CHOICES("round", "truncate", "ceil"));
static const hr_parameter alignment =
    HR_PARAMETER(FLOAT, "alignment",
                 "The point of the region that stays still when a length is rounded, from 0 at its "
                 "start to 1 at its end.",
                 LIST, .min = 0, .max = 1, .initial = HR_NUMBERS(0.5));

static hr_error *check(const hr_call *call) {
    if (hr_given(call, &sizes) == hr_given(call, &scales))
        return hr_fail(HR_ERROR_ARGUMENT, "give either `sizes` or `scales`");
    HR_TRY(hr_exclusive(call, &axes, &hr_axis_names));
    return hr_together(call, &hr_roi_start, &hr_roi_end);
}

/* Replaces the spans of the chosen axes. */
static hr_error *read_spans(const hr_call *call, hr_axes chosen, hr_stretch *spans) {
    const hr_parameter *const lists[] = {&sizes,       &scales,       &alignment,
                                         &hr_max_size, &hr_roi_start, &hr_roi_end};
    float input[HR_MAX_DIMENSIONS] = {0}, lengths[HR_MAX_DIMENSIONS] = {0};
    for (size_t i = 0; i < HR_COUNT_OF(lists); i++)
        HR_TRY(hr_check_value_count(call, lists[i], chosen.count));
    for (int i = 0; i < chosen.count; i++) {
        hr_stretch span = hr_read_region(call, i, spans[chosen.items[i]].size);
        input[i] = fabsf(span.to - span.from);
        float request = hr_given(call, &sizes) ? (float)hr_number_at(call, &sizes, i)
                                               : (float)hr_number_at(call, &scales, i) * input[i];
        lengths[i] = fabsf(request);
        spans[chosen.items[i]] = request < 0 ? (hr_stretch){span.to, span.from} : span;
    }
    hr_apply_resize_mode(call, chosen.count, input, lengths);
    for (int i = 0, rounding = hr_integer(call, &size_rounding); i < chosen.count; i++) {
        float whole = rounding == ROUND      ? roundf(lengths[i])
                      : rounding == TRUNCATE ? truncf(lengths[i])
                                             : ceilf(lengths[i]);
        HR_TRY(hr_finish_stretch(call, &spans[chosen.items[i]], lengths[i],
                                 (int)fminf(whole, HR_IMAGE_MAX_EXTENT),
                                 hr_number_at(call, &alignment, i)));
    }
    return NULL;
}

static hr_image_view view_of(const hr_tensor *tensor, int y, int x) {
    int channels = (int)hr_extent_of(tensor, x + 1, tensor->ndim), width = (int)tensor->shape[x];
    return (hr_image_view){tensor->dtype,
                           y < 0 ? 1 : (int)tensor->shape[y],
                           width,
                           channels,
                           width * channels,
                           channels,
                           1};
}

/* A Gaussian filter would blur even an axis that keeps its length. */
static void spare_unless_chosen(hr_image_axis *axis, int index, hr_axes chosen) {
    if (index < 0 || !(chosen.mask >> index & 1))
        hr_drop_filter(axis);
}

/* Resamples axes `x` - 2 to `x`, or those of them that exist. */
static hr_error *make_jobs(const hr_call *call, hr_image_job *job, const hr_stretch *spans,
                           hr_axes chosen, int x) {
    const hr_tensor *input = call->inputs[0];
    const int y = x - 1, z = x - 2;
    hr_image_job_init(job, view_of(input, y, x));
    HR_TRY(hr_set_resampling(call, job, y < 0 ? (hr_stretch){0, 1, 1} : spans[y], spans[x]));
    spare_unless_chosen(&job->y, y, chosen);
    spare_unless_chosen(&job->x, x, chosen);
    call->outputs[0]->dtype = job->output.dtype;
    job->output = view_of(call->outputs[0], y, x);
    if (z < 0)
        return NULL;
    hr_depth depth = {z, true, (int)input->shape[z]};
    hr_resample_depth(call, &depth, spans[z]);
    spare_unless_chosen(&depth.axis, z, chosen);
    job->slice_stride = (int)hr_extent_of(input, y, input->ndim);
    HR_TRY(hr_split_image_job(call, job, &depth, z));
    if (!z)
        return NULL;
    return hr_repeat_jobs(call, hr_extent_of(input, 0, z), hr_axis_stride(input, z - 1),
                          hr_axis_stride(call->outputs[0], z - 1));
}

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *input = call->inputs[0];
    hr_stretch spans[HR_MAX_DIMENSIONS] = {0};
    hr_axes chosen;
    if (!input->ndim || !hr_tensor_elements(input))
        return hr_fail(HR_ERROR_DATA, "a scalar or an empty array cannot be resized");
    HR_TRY(hr_read_axes(call, &axes, input, &chosen));
    for (int d = 0; d < input->ndim; d++) {
        if (input->shape[d] > HR_IMAGE_MAX_EXTENT)
            return hr_fail(HR_ERROR_DATA, "the array is over the limit of %d indices an axis",
                           HR_IMAGE_MAX_EXTENT);
        spans[d] = (hr_stretch){0, (float)input->shape[d], (int)input->shape[d]};
    }
    chosen = chosen.count ? chosen : hr_all_axes(input);
    HR_TRY(read_spans(call, chosen, spans));
    hr_shape_like(call->outputs[0], input);
    int first = input->ndim, last = hr_min(1, input->ndim - 1);
    for (int d = 0; d < input->ndim; d++) {
        call->outputs[0]->shape[d] = spans[d].size;
        if (spans[d].size != input->shape[d] || spans[d].from != 0 ||
            spans[d].to != (float)spans[d].size) {
            first = hr_min(first, d);
            last = hr_max(last, d);
        }
    }
    if (last - first > 2)
        return hr_fail(HR_ERROR_DATA,
                       "the axes that change must lie among three that are next to each other");
    HR_TRY(hr_tensor_check(call->outputs[0]));
    return make_jobs(call, job, spans, chosen, last);
}

const hr_operator hr_op_tensor_resize = {
    .name = "tensor_resize",
    .help = "Resamples up to three neighbouring axes of any array.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&sizes, &scales, &axes, &hr_axis_names, &size_rounding, &alignment,
                                &hr_resize_mode, &hr_max_size, &hr_subpixel_scale, &hr_roi_start,
                                &hr_roi_end, &hr_roi_relative, HR_FILTER_PARAMETERS),
    .check = check,
    .prepare = prepare,
    .kernel = &hr_image_kernel,
};
