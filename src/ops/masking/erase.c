#include "ops/geometry/canvas.h"
#include "ops/tensor/axes.h"

#define COORDINATES HR_PER_SAMPLE, .max_count = HR_ANY_COUNT, .min = -0x1p31, .max = 0x1p31
#define FLAG .initial = HR_NUMBERS(0)

static const hr_parameter anchor =
    HR_PARAMETER(FLOAT, "anchor",
                 "Each region's start on the chosen axes, one region after another.", COORDINATES);
static const hr_parameter shape =
    HR_PARAMETER(FLOAT, "shape", "Each region's lengths.", COORDINATES);
static const hr_parameter axes = HR_PARAMETER(
    INT, "axes", "The axes that the coordinates belong to. The default is all but the channels.",
    HR_AXES_FIELDS);
static const hr_parameter fill_value = HR_PARAMETER(
    FLOAT, "fill_value", "One value, or one for each channel.", HR_PER_SAMPLE | HR_ANY_NUMBER,
    .max_count = HR_ANY_COUNT, .initial = HR_NUMBERS(0));
static const hr_parameter normalized_anchor =
    HR_PARAMETER(BOOL, "normalized_anchor", "`anchor` is a share of the extent.", FLAG);
static const hr_parameter normalized_shape =
    HR_PARAMETER(BOOL, "normalized_shape", "`shape` is a share of the extent.", FLAG);
static const hr_parameter normalized = HR_PARAMETER(BOOL, "normalized", "Both are.", FLAG);
static const hr_parameter centered_anchor =
    HR_PARAMETER(BOOL, "centered_anchor", "`anchor` is a region's centre.", FLAG);

static hr_error *check(const hr_call *call) {
    HR_TRY(hr_exclusive(call, &normalized, &normalized_anchor));
    return hr_exclusive(call, &normalized, &normalized_shape);
}

static hr_error *choose_axes(const hr_call *call, const hr_tensor *input, hr_axes *chosen) {
    HR_TRY(hr_read_axes(call, &axes, input, chosen));
    if (hr_given(call, &axes) || hr_given(call, &hr_axis_names))
        return NULL;
    for (int d = 0; d < input->ndim; d++)
        if (!input->layout[0] || input->layout[d] != 'C')
            chosen->items[chosen->count++] = d;
    return NULL;
}

static hr_box find_region(const hr_call *call, const hr_axes *chosen, int region) {
    const hr_tensor *input = call->inputs[0];
    bool both = hr_flag(call, &normalized);
    hr_box box = {0};
    memcpy(box.end, input->shape, sizeof box.end);
    for (int i = 0; i < chosen->count; i++) {
        int d = chosen->items[i], at = region * chosen->count + i;
        float extent = (float)input->shape[d];
        float start = (float)hr_number_at(call, &anchor, at) *
                      (both || hr_flag(call, &normalized_anchor) ? extent : 1);
        float length = (float)hr_number_at(call, &shape, at) *
                       (both || hr_flag(call, &normalized_shape) ? extent : 1);
        start -= hr_flag(call, &centered_anchor) ? length / 2 : 0;
        box.begin[d] = (int64_t)fmaxf(start, 0);
        box.end[d] = (int64_t)fminf(start + length, 0x1p32F);
    }
    return box;
}

static hr_error *prepare(const hr_call *call, void *job) {
    hr_axes chosen;
    HR_TRY(choose_axes(call, call->inputs[0], &chosen));
    int numbers = hr_count(call, &anchor), regions = numbers / hr_max(chosen.count, 1);
    if (numbers != hr_count(call, &shape) || numbers != regions * chosen.count)
        return hr_fail(HR_ERROR_DATA,
                       "`anchor` and `shape` need %d values for each region, but have %d and %d",
                       chosen.count, numbers, hr_count(call, &shape));
    hr_shape_like(call->outputs[0], call->inputs[0]);
    HR_TRY(hr_begin_canvas(call, job, hr_min(regions, HR_MAX_PIECES) + 1, &fill_value));
    hr_add_piece(call, job, call->inputs[0], (int64_t[HR_MAX_DIMENSIONS]){0}, NULL);
    for (int i = 0; i < regions; i++) {
        hr_box box = find_region(call, &chosen, i);
        hr_add_piece(call, job, NULL, NULL, &box);
    }
    hr_finish_canvas(job);
    return NULL;
}

const hr_operator hr_op_erase = {
    .name = "erase",
    .help = "Fills up to 1,023 boxes of each sample. They may reach outside it.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters =
        HR_PARAMETERS(&anchor, &shape, &axes, &hr_axis_names, &fill_value, &normalized_anchor,
                      &normalized_shape, &normalized, &centered_anchor),
    .check = check,
    .prepare = prepare,
    .kernel = &hr_paste_kernel,
};
