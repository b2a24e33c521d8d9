#include "ops/filter/filtering.h"
#include "ops/geometry/volume.h"

#define WINDOW HR_PER_SAMPLE, .max_count = 3, .max = 23

static const hr_parameter window_size =
    HR_PARAMETER(INT, "window_size",
                 "The odd size of the second derivative's window: one, or one for each axis.",
                 WINDOW, .min = 3, .initial = HR_NUMBERS(3));
static const hr_parameter smoothing_size = HR_PARAMETER(
    INT, "smoothing_size",
    "The odd size of the window that smooths an axis for the others' derivatives. The default is "
    "the size of each derivative's own window.",
    WINDOW, .min = 1);
static const hr_parameter scale =
    HR_PARAMETER(FLOAT, "scale", "Multiplies each axis's derivative.", HR_PER_SAMPLE,
                 .max_count = 3, .initial = HR_NUMBERS(1));
static const hr_parameter normalized_kernel = HR_PARAMETER(
    BOOL, "normalized_kernel", "Scales each derivative so that the windows' sizes do not matter.",
    .initial = HR_NUMBERS(0));
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type. The default is the input's.");

static hr_error *check(const hr_call *call) {
    if (hr_flag(call, &normalized_kernel) && hr_given(call, &scale))
        return hr_fail(HR_ERROR_ARGUMENT, "give `scale` or `normalized_kernel`, not both");
    return NULL;
}

/* Binomial weights, whose first two factors are differences for a derivative. */
static void fill_weights(float *weights, int size, bool derives, double times) {
    weights[0] = 1;
    for (int n = 1; n < size; n++) {
        weights[n] = 0;
        for (int k = n; k > 0; k--)
            weights[k] += derives && n <= 2 ? -weights[k - 1] : weights[k - 1];
    }
    for (int k = 0; k < size; k++)
        weights[k] = (float)(weights[k] * times);
}

static hr_error *read_size(const hr_call *call, const hr_parameter *parameter, int axis,
                           int *size) {
    *size = (int)hr_number_at(call, parameter, axis);
    return *size % 2
               ? NULL
               : hr_fail(HR_ERROR_ARGUMENT, "`%s` must be odd, not %d", parameter->name, *size);
}

static hr_error *prepare(const hr_call *call, void *job) {
    const int axes = hr_spatial_axes(call->inputs[0]);
    int sizes[3][3];
    float *weights;
    HR_TRY(hr_check_value_count(call, &window_size, axes));
    HR_TRY(hr_check_value_count(call, &smoothing_size, axes));
    HR_TRY(hr_check_value_count(call, &scale, axes));
    for (int term = 0; term < axes; term++)
        for (int axis = 0; axis < axes; axis++)
            HR_TRY(axis != term && hr_count(call, &smoothing_size)
                       ? read_size(call, &smoothing_size, axis, &sizes[term][axis])
                       : read_size(call, &window_size, term, &sizes[term][axis]));
    hr_shape_like(call->outputs[0], call->inputs[0]);
    call->outputs[0]->dtype = hr_dtype_or(call, &dtype, call->inputs[0]->dtype);
    HR_TRY(hr_set_separable_filter(call, axes, sizes, &weights));
    for (int term = 0; term < axes; term++) {
        double times =
            hr_number_at(call, &scale, term) * (hr_flag(call, &normalized_kernel) ? 4 : 1);
        for (int axis = 0; axis < axes && hr_flag(call, &normalized_kernel); axis++)
            times = ldexp(times, 1 - sizes[term][axis]);
        for (int axis = 0; axis < axes; weights += sizes[term][axis++])
            fill_weights(weights, sizes[term][axis], axis == term, axis == axes - 1 ? times : 1);
    }
    return NULL;
}

const hr_operator hr_op_laplacian = {
    .name = "laplacian",
    .help = "Sums the second derivatives of each image or volume, mirroring it about its edges.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS({HR_DATA, &hr_separable_layouts, .takes_frames = true}),
    .parameters = HR_PARAMETERS(&window_size, &smoothing_size, &scale, &normalized_kernel, &dtype),
    .check = check,
    .prepare = prepare,
    .kernel = &hr_separable_kernel,
};
