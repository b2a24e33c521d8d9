#include "kernels/convert.h"
#include "ops/tensor/axes.h"

#define PLACE_FIELDS(flags)                                                                        \
    HR_PER_SAMPLE | (flags), .max_count = HR_MAX_DIMENSIONS, .min = -INT32_MAX, .max = INT32_MAX

static const hr_parameter crop_shape = HR_PARAMETER(
    INT, "crop_shape", "The window's length on each axis.", HR_REQUIRED | HR_SHAPE_FIELDS);
static const hr_parameter roi_start = HR_PARAMETER(
    INT, "roi_start", "The region's first index on each axis.", PLACE_FIELDS(HR_REQUIRED));
static const hr_parameter roi_end =
    HR_PARAMETER(INT, "roi_end", "The index past its last.", PLACE_FIELDS(0));
static const hr_parameter roi_shape =
    HR_PARAMETER(INT, "roi_shape", "Its length, instead.", HR_SHAPE_FIELDS);
static const hr_parameter in_shape = HR_PARAMETER(
    INT, "in_shape", "The shape that the window must stay inside. An input may give it instead.",
    HR_SHAPE_FIELDS);

static hr_error *check(const hr_call *call) {
    if (hr_given(call, &roi_end) == hr_given(call, &roi_shape))
        return hr_fail(HR_ERROR_ARGUMENT, "give either `roi_end` or `roi_shape`");
    if (call->input_count && hr_given(call, &in_shape))
        return hr_fail(HR_ERROR_ARGUMENT, "give `in_shape` or an input to take it from, not both");
    return NULL;
}

static hr_error *draw_start(const hr_call *call, int axis, int64_t *start) {
    int64_t size = (int64_t)hr_number_at(call, &crop_shape, axis),
            begin = (int64_t)hr_number_at(call, &roi_start, axis);
    int64_t end = hr_given(call, &roi_end) ? (int64_t)hr_number_at(call, &roi_end, axis)
                                           : begin + (int64_t)hr_number_at(call, &roi_shape, axis);
    if (end < begin)
        return hr_fail(HR_ERROR_DATA, "`roi_end` is before `roi_start` on axis %d", axis);
    int64_t low = end - size < begin ? end - size : begin, high = begin + end - size - low;
    if (call->input_count || hr_given(call, &in_shape)) {
        int64_t extent = call->input_count ? call->inputs[0]->shape[axis]
                                           : (int64_t)hr_number_at(call, &in_shape, axis);
        if (size > extent || begin < 0 || end > extent)
            return hr_fail(HR_ERROR_DATA, "%s does not fit in the input's %d indices on axis %d",
                           size > extent ? "`crop_shape`" : "the region", (int)extent, axis);
        low = hr_saturate(low, 0, extent - size);
        high = hr_saturate(high, 0, extent - size);
    }
    *start =
        low + (int64_t)(hr_random_unit(call->random, (uint64_t)axis) * (double)(high - low + 1));
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_parameter *const lists[] = {&roi_start, &roi_end, &roi_shape, &in_shape};
    const int axes = hr_count(call, &crop_shape);
    int64_t start[HR_MAX_DIMENSIONS];
    for (size_t i = 0; i < HR_COUNT_OF(lists); i++)
        if (hr_given(call, lists[i]) && hr_count(call, lists[i]) != axes)
            return hr_fail(HR_ERROR_DATA, "`%s` has %d value(s), but `crop_shape` has %d",
                           lists[i]->name, hr_count(call, lists[i]), axes);
    if (call->input_count && call->inputs[0]->ndim != axes)
        return hr_fail(HR_ERROR_DATA, "the input has %d dimension(s), but `crop_shape` has %d",
                       call->inputs[0]->ndim, axes);
    for (int axis = 0; axis < axes; axis++)
        HR_TRY(draw_start(call, axis, &start[axis]));
    return hr_write_numbers(call, 0, HR_INT64, start, HR_INT64, axes);
}

const hr_operator hr_op_roi_random_crop = {
    .name = "roi_random_crop",
    .help = "Gives the start of a random window that holds a region, or that lies inside it if the "
            "region is the longer.",
    .devices = HR_ON_CPU,
    .max_inputs = 1,
    .outputs = 1,
    .inputs = HR_INPUTS({HR_SHAPE_ONLY}),
    .kind = HR_KIND_HOST,
    .flags = HR_OP_RANDOM,
    .parameters = HR_PARAMETERS(&crop_shape, &roi_start, &roi_end, &roi_shape, &in_shape),
    .check = check,
    .prepare = prepare,
};
