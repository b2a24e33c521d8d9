#include "ops/filter/filtering.h"
#include "ops/geometry/volume.h"

enum { MAX_SIGMA = HR_MAX_FILTER_WINDOW / 6 };

static const hr_parameter sigma = HR_PARAMETER(
    FLOAT, "sigma", "One value, or one for each axis. With 0, it follows from the window.",
    HR_PER_SAMPLE, .max_count = 3, .min = 0, .max = MAX_SIGMA);
static const hr_parameter window_size =
    HR_PARAMETER(INT, "window_size",
                 "One odd size, or one for each axis. With 0, it reaches 3 sigmas to each side.",
                 HR_PER_SAMPLE, .max_count = 3, .min = 0, .max = HR_MAX_FILTER_WINDOW);
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type. The default is the input's.");

static hr_error *find_window(const hr_call *call, int axis, int *window) {
    double spread = hr_number_at(call, &sigma, axis);
    *window = (int)hr_number_at(call, &window_size, axis);
    if (!*window && !spread)
        return hr_fail(HR_ERROR_ARGUMENT, "give a `sigma` or a `window_size` above 0");
    if (!*window)
        *window = 2 * (int)ceilf(3 * (float)spread) + 1;
    if (*window % 2 == 0)
        return hr_fail(HR_ERROR_ARGUMENT, "`window_size` must be odd: use %d or %d, not %d",
                       *window - 1, *window + 1, *window);
    return NULL;
}

static void fill_weights(float *weights, int window, double spread) {
    int radius = window / 2;
    double total = 0;
    spread = spread ? fmax(spread, 1e-3) : 0.3 * (radius - 1) + 0.8;
    for (int k = 0; k <= radius; k++) {
        weights[radius + k] = (float)exp(-0.5 * k * k / (spread * spread));
        total += (k ? 2 : 1) * weights[radius + k];
    }
    for (int k = 0; k <= radius; k++)
        weights[radius - k] = weights[radius + k] = (float)(weights[radius + k] / total);
}

static hr_error *prepare_slices(const hr_call *call, int axes) {
    int windows[1][3];
    float *weights;
    hr_shape_like(call->outputs[0], call->inputs[0]);
    call->outputs[0]->dtype = hr_dtype_or(call, &dtype, call->inputs[0]->dtype);
    for (int axis = 0; axis < axes; axis++)
        HR_TRY(find_window(call, axis, &windows[0][axis]));
    HR_TRY(hr_set_separable_filter(call, 1, windows, &weights));
    for (int axis = 0; axis < axes; weights += windows[0][axis++])
        fill_weights(weights, windows[0][axis], hr_number_at(call, &sigma, axis));
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_filter_job *job = opaque;
    const int axes = hr_spatial_axes(call->inputs[0]);
    HR_TRY(hr_check_value_count(call, &sigma, axes));
    HR_TRY(hr_check_value_count(call, &window_size, axes));
    if (hr_depth_of(call->inputs[0]).place >= 0)
        return prepare_slices(call, axes);
    HR_TRY(find_window(call, 0, &job->y_window));
    HR_TRY(find_window(call, 1, &job->x_window));
    job->is_separable = true;
    float *weights;
    HR_TRY(hr_begin_filter(call, job, hr_dtype_or(call, &dtype, call->inputs[0]->dtype), &weights));
    fill_weights(weights, job->y_window, hr_number_at(call, &sigma, 0));
    fill_weights(weights + job->y_window, job->x_window, hr_number_at(call, &sigma, 1));
    return NULL;
}

const hr_operator hr_op_gaussian_blur = {
    .name = "gaussian_blur",
    .help = "Blurs each image or volume, mirroring it about its edge pixels.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS({HR_DATA, &hr_separable_layouts, .takes_frames = true}),
    .parameters = HR_PARAMETERS(&sigma, &window_size, &dtype),
    .prepare = prepare,
    .kernel = &hr_filter_kernel,
};
