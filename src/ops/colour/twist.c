/* The colour adjustments that mix the channels, as one affine map. */
#include "base/matrix.h"
#include "kernels/colour/linear.h"
#include "ops/geometry/image.h"

#define FACTOR HR_PER_SAMPLE, .initial = HR_NUMBERS(1)
#define TWISTER                                                                                    \
    .devices = HR_ON_BOTH, HR_ONE_TO_ONE, .inputs = HR_INPUTS({HR_DATA, .takes_frames = true}),    \
    .kernel = &hr_linear_kernel

static const hr_parameter brightness =
    HR_PARAMETER(FLOAT, "brightness", "Multiplies the result.", FACTOR);
static const hr_parameter value = HR_PARAMETER(FLOAT, "value", "Multiplies the result.", FACTOR);
static const hr_parameter contrast =
    HR_PARAMETER(FLOAT, "contrast", "Multiplies the distance from mid-gray.", FACTOR);
static const hr_parameter saturation =
    HR_PARAMETER(FLOAT, "saturation", "Multiplies the chroma; 0 gives gray.", FACTOR);
static const hr_parameter hue = HR_PARAMETER(FLOAT, "hue", "Turns the chroma, in degrees, in YIQ.",
                                             HR_PER_SAMPLE, .initial = HR_NUMBERS(0));
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type. The default is the input's.");
static const hr_parameter hsv_dtype = HR_PARAMETER(
    DTYPE, "dtype", "The output's type. Values are not rescaled.", .initial = HR_NUMBERS(HR_UINT8));
static const hr_parameter image_type =
    HR_PARAMETER(INT, "image_type", "As in DALI, the channels are always taken to be RGB.",
                 .initial = HR_NUMBERS(0));

static void begin_job(const hr_call *call, hr_linear_job *job, const hr_parameter *type) {
    const hr_tensor *input = call->inputs[0];
    hr_shape_like_image(call);
    job->rows = job->columns = 3;
    job->count = (uint32_t)(hr_tensor_elements(input) / 3);
    job->from = input->dtype;
    job->to = call->outputs[0]->dtype = hr_dtype_or(call, type, input->dtype);
}

/* The matrix converts RGB to YIQ, rotates and scales I and Q, and converts back. */
static void set_matrix(hr_linear_job *job, double degrees, double vividness, double times) {
    static const double to_yiq[3][3] = {
        {0.299, 0.587, 0.114}, {0.596, -0.274, -0.321}, {0.211, -0.523, 0.311}};
    double c = cos(degrees * M_PI / 180) * vividness, s = sin(degrees * M_PI / 180) * vividness;
    double back[3][3];
    hr_invert_matrix(memcpy(back, to_yiq, sizeof back));
    for (int row = 0; row < 3; row++)
        for (int k = 0; k < 3; k++)
            job->matrix[row][k] =
                (float)(times * (back[row][0] * to_yiq[0][k] +
                                 back[row][1] * (c * to_yiq[1][k] + s * to_yiq[2][k]) +
                                 back[row][2] * (c * to_yiq[2][k] - s * to_yiq[1][k])));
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
    hr_linear_job *job = opaque;
    begin_job(call, job, &dtype);
    double times = hr_number(call, &brightness), spread = hr_number(call, &contrast);
    set_matrix(job, hr_number(call, &hue), hr_number(call, &saturation), times * spread);
    for (int c = 0; c < 3; c++)
        job->offset[c] = (float)(times * (1 - spread) * (hr_dtype_is_float(job->from) ? 0.5 : 128));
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
    begin_job(call, job, &hsv_dtype);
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

const hr_operator hr_op_hue = {
    .name = "hue",
    .help = "`color_twist`, for the hue alone.",
    .parameters = HR_PARAMETERS(&hue, &dtype, &image_type),
    .prepare = prepare_color_twist,
    TWISTER,
};

const hr_operator hr_op_saturation = {
    .name = "saturation",
    .help = "`color_twist`, for the saturation alone.",
    .parameters = HR_PARAMETERS(&saturation, &dtype, &image_type),
    .prepare = prepare_color_twist,
    TWISTER,
};
