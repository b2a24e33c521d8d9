/* The colour adjustments that are one affine map. */
#include "kernels/recolour.h"
#include "op/operator.h"

#define FACTOR HR_PER_SAMPLE, .initial = HR_NUMBERS(1)
#define TWISTER                                                                                    \
    .devices = HR_ON_CPU | HR_ON_GPU, .min_inputs = 1, .max_inputs = 1, .outputs = 1,              \
    .kernel = &hr_twist_kernel

static const hr_parameter brightness =
    HR_PARAMETER(FLOAT, "brightness", "Multiplies the result.", FACTOR);
static const hr_parameter value = HR_PARAMETER(FLOAT, "value", "Multiplies the result.", FACTOR);
static const hr_parameter contrast =
    HR_PARAMETER(FLOAT, "contrast", "Multiplies the distance from mid-gray.", FACTOR);
static const hr_parameter saturation =
    HR_PARAMETER(FLOAT, "saturation", "Multiplies the chroma; 0 gives gray.", FACTOR);
static const hr_parameter hue = HR_PARAMETER(FLOAT, "hue", "Turns the chroma, in degrees, in YIQ.",
                                             HR_PER_SAMPLE, .initial = HR_NUMBERS(0));
static const hr_parameter brightness_shift = HR_PARAMETER(
    FLOAT, "brightness_shift",
    "Is added last, as a share of the output type's largest value, or of 1 for a float.",
    HR_PER_SAMPLE, .initial = HR_NUMBERS(0));
static const hr_parameter contrast_center = HR_PARAMETER(
    FLOAT, "contrast_center",
    "The value that contrast leaves alone. The default is half the input type's range, or 0.5.",
    HR_PER_SAMPLE);
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type. The default is the input's.");
static const hr_parameter hsv_dtype = HR_PARAMETER(
    DTYPE, "dtype", "The output's type. Values are not rescaled.", .initial = HR_NUMBERS(HR_UINT8));
static const hr_parameter image_type =
    HR_PARAMETER(INT, "image_type", "As in DALI, the channels are always taken to be RGB.",
                 .initial = HR_NUMBERS(0));

static void begin_job(const hr_call *call, hr_twist_job *job, const hr_parameter *type,
                      int channels) {
    const hr_tensor *input = call->inputs[0];
    hr_shape_like(call->outputs[0], input);
    job->channels = channels;
    job->count = (uint32_t)(hr_tensor_elements(input) / (size_t)channels);
    job->from = input->dtype;
    job->to = call->outputs[0]->dtype = hr_dtype_or(call, type, input->dtype);
}

/* To YIQ, where I and Q are turned and scaled, and back through the inverse. */
static void set_matrix(hr_twist_job *job, double degrees, double vividness, double times) {
    static const double to_yiq[3][3] = {
        {0.299, 0.587, 0.114}, {0.596, -0.274, -0.321}, {0.211, -0.523, 0.311}};
    double c = cos(degrees * M_PI / 180) * vividness, s = sin(degrees * M_PI / 180) * vividness;
    double cofactors[3][3], determinant = 0;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            cofactors[i][j] = to_yiq[(i + 1) % 3][(j + 1) % 3] * to_yiq[(i + 2) % 3][(j + 2) % 3] -
                              to_yiq[(i + 1) % 3][(j + 2) % 3] * to_yiq[(i + 2) % 3][(j + 1) % 3];
    for (int j = 0; j < 3; j++)
        determinant += to_yiq[0][j] * cofactors[0][j];
    for (int row = 0; row < 3; row++)
        for (int k = 0; k < 3; k++)
            job->matrix[row][k] =
                (float)(times / determinant *
                        (cofactors[0][row] * to_yiq[0][k] +
                         cofactors[1][row] * (c * to_yiq[1][k] + s * to_yiq[2][k]) +
                         cofactors[2][row] * (c * to_yiq[2][k] - s * to_yiq[1][k])));
}

static hr_error *check_rgb(const hr_tensor *input) {
    int last = input->ndim - 1;
    if (last >= 0 && input->shape[last] == 3 && (!input->layout[0] || input->layout[last] == 'C'))
        return NULL;
    return hr_fail(HR_ERROR_DATA,
                   "expected 3 channels in the last dimension, not %d with the layout \"%s\"",
                   last < 0 ? 0 : (int)input->shape[last], input->layout);
}

static hr_error *prepare_color_twist(const hr_call *call, void *opaque) {
    hr_twist_job *job = opaque;
    begin_job(call, job, &dtype, 3);
    double times = hr_number(call, &brightness), spread = hr_number(call, &contrast);
    set_matrix(job, hr_number(call, &hue), hr_number(call, &saturation), times * spread);
    job->offset = (float)(times * (1 - spread) * (hr_dtype_is_float(job->from) ? 0.5 : 128));
    return check_rgb(call->inputs[0]);
}

const hr_operator hr_op_color_twist = {
    .name = "color_twist",
    .help = "Adjusts hue, saturation, contrast and brightness, in that order, with one rounding.",
    .parameters = HR_PARAMETERS(&hue, &saturation, &contrast, &brightness, &dtype, &image_type),
    .prepare = prepare_color_twist,
    TWISTER,
};

static hr_error *prepare_hsv(const hr_call *call, void *job) {
    begin_job(call, job, &hsv_dtype, 3);
    set_matrix(job, hr_number(call, &hue), hr_number(call, &saturation), hr_number(call, &value));
    return check_rgb(call->inputs[0]);
}

const hr_operator hr_op_hsv = {
    .name = "hsv",
    .help = "Adjusts hue, saturation and value, by a linear approximation.",
    .parameters = HR_PARAMETERS(&hue, &saturation, &value, &hsv_dtype),
    .prepare = prepare_hsv,
    TWISTER,
};

/* One more than an integer type's largest value. */
static double range_of(hr_dtype type) {
    return type == HR_BOOL ? 2
                           : ldexp(1, 8 * hr_dtype_size(type) - hr_dtype_is_signed_integer(type));
}

static hr_error *prepare_brightness_contrast(const hr_call *call, void *opaque) {
    hr_twist_job *job = opaque;
    begin_job(call, job, &dtype, 1);
    double times = hr_number(call, &brightness), spread = hr_number(call, &contrast);
    double centre = hr_dtype_is_float(job->from) ? 0.5 : range_of(job->from) / 2;
    double largest = hr_dtype_is_float(job->to) ? 1 : range_of(job->to) - 1;
    if (hr_given(call, &contrast_center))
        centre = hr_number(call, &contrast_center);
    job->matrix[0][0] = (float)(times * spread);
    job->offset =
        (float)(times * (1 - spread) * centre + hr_number(call, &brightness_shift) * largest);
    return NULL;
}

const hr_operator hr_op_brightness_contrast = {
    .name = "brightness_contrast",
    .help = "Adjusts the contrast, then the brightness, of every element.",
    .parameters =
        HR_PARAMETERS(&contrast, &contrast_center, &brightness, &brightness_shift, &dtype),
    .prepare = prepare_brightness_contrast,
    TWISTER,
};
