#include "base/matrix.h"
#include "kernels/convert.h"
#include "ops/geometry/volume.h"
#include "ops/warp/warping.h"

#define WARPER .devices = HR_ON_BOTH, .min_inputs = 1, .outputs = 1, .kernel = &hr_warp_kernel

static const hr_parameter interp_type =
    HR_PARAMETER(INT, "interp_type", "`types.INTERP_NN`, `INTERP_LINEAR` or `INTERP_CUBIC`.",
                 .max = HR_FILTER_CUBIC, .initial = HR_NUMBERS(HR_FILTER_TRIANGLE));
static const hr_parameter fill_value = HR_PARAMETER(
    FLOAT, "fill_value",
    "What lies outside the image: one value, or one for each channel. By default its edges repeat.",
    HR_ANY_NUMBER, .max_count = HR_IMAGE_CHANNEL_VALUES);
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type. The default is the input's.");
static const hr_parameter axis =
    HR_PARAMETER(FLOAT, "axis", "The x, y and z of the axis that a volume turns about.",
                 HR_PER_SAMPLE, .max_count = 3);
static const hr_parameter matrix =
    HR_PARAMETER(FLOAT, "matrix",
                 "Row by row, for the point (x, y, 1), or a volume's (x, y, z, 1). A second input "
                 "may give it instead.",
                 HR_PER_SAMPLE, .max_count = 12);
static const hr_parameter inverse_map = HR_PARAMETER(
    BOOL, "inverse_map", "The matrix leads from the output to the input, not the other way.",
    .initial = HR_NUMBERS(1));
static const hr_parameter border_mode = HR_BORDER_MODE("What lies outside the image.");
static const hr_parameter constant_value =
    HR_PARAMETER(FLOAT, "fill_value", "The constant: one value, or one for each channel.",
                 HR_ANY_NUMBER, .max_count = HR_IMAGE_CHANNEL_VALUES, .initial = HR_NUMBERS(0));

static const hr_layouts layouts = {
    "an image (HWC, CHW or HW), a volume (DHWC, CDHW or DHW)",
    (const char *const[]){"HWC", "CHW", "HW", "DHWC", "CDHW", "DHW", NULL}};

static bool has_volume(const hr_call *call) {
    return hr_spatial_axes(call->inputs[0]) == 3;
}

static hr_error *set_up(const hr_call *call, hr_warp_job *job, const hr_parameter *fill) {
    HR_TRY(hr_begin_warp(call, job));
    job->filter = (hr_filter)hr_integer(call, &interp_type);
    job->border = hr_count(call, fill) ? HR_BORDER_CONSTANT : HR_BORDER_CLAMP;
    job->output.dtype = hr_dtype_or(call, &dtype, job->input.dtype);
    if (has_volume(call))
        return hr_read_warp_fill(call, job, fill);
    HR_TRY(hr_find_canvas(call, &job->output.height, &job->output.width));
    return hr_finish_warp(call, job, fill);
}

static hr_error *prepare_rotate(const hr_call *call, void *opaque) {
    hr_warp_job *job = opaque;
    HR_TRY(set_up(call, job, &fill_value));
    if (has_volume(call))
        return hr_rotate_volume(call, job, &axis);
    double radians = hr_number(call, &hr_rotation_angle) * (M_PI / 180), c = cos(radians),
           s = sin(radians);
    double x = job->output.width / 2.0, y = job->output.height / 2.0;
    const double turn[2][3] = {{c, -s, job->input.width / 2.0 - c * x + s * y},
                               {s, c, job->input.height / 2.0 - s * x - c * y}};
    memcpy(job->matrix, turn, sizeof turn);
    return NULL;
}

const hr_operator hr_op_rotate = {
    .name = "rotate",
    .help = "Turns each image or volume about its centre. `bbox_rotate` turns its boxes.",
    .max_inputs = 1,
    .inputs = HR_INPUTS({HR_DATA, &layouts, .takes_frames = true}),
    .parameters = HR_PARAMETERS(&hr_rotation_angle, &hr_keep_size, &hr_warp_size, &interp_type,
                                &fill_value, &dtype, &axis),
    .prepare = prepare_rotate,
    WARPER,
};

static hr_error *check_matrix(const hr_call *call) {
    if ((call->input_count == 2) != hr_given(call, &matrix))
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "give either `matrix` or a second input");
}

static hr_error *read_values(const hr_call *call, int rows, int columns, double *values) {
    const hr_tensor *input = call->input_count == 2 ? call->inputs[1] : NULL;
    int count = input ? (int)hr_tensor_elements(input) : hr_count(call, &matrix);
    if (count != rows * columns)
        return hr_fail(HR_ERROR_DATA, "the matrix must have %d rows of %d values, not %d values",
                       rows, columns, count);
    for (int i = 0; i < count; i++) {
        values[i] = input ? hr_load_double(input->data, (size_t)i, input->dtype)
                          : hr_number_at(call, &matrix, i);
        if (!isfinite(values[i]))
            return hr_fail(HR_ERROR_DATA, "the matrix must be finite");
    }
    return NULL;
}

static hr_error *read_matrix(const hr_call *call, int rows, double m[3][3]) {
    m[2][2] = 1;
    HR_TRY(read_values(call, rows, 3, (double *)m));
    if (!hr_flag(call, &inverse_map) && !hr_invert_matrix(m))
        return hr_fail(HR_ERROR_DATA, "the matrix has no inverse");
    return NULL;
}

static hr_error *prepare_affine(const hr_call *call, void *opaque) {
    hr_warp_job *job = opaque;
    HR_TRY(set_up(call, job, &fill_value));
    if (!has_volume(call))
        return read_matrix(call, 2, job->matrix);
    double m[3][4];
    HR_TRY(read_values(call, 3, 4, (double *)m));
    return hr_warp_volume(call, job, m, !hr_flag(call, &inverse_map));
}

const hr_operator hr_op_warp_affine = {
    .name = "warp_affine",
    .help = "Maps each image through a 2x3 matrix, such as `transforms` make, or each volume "
            "through a 3x4 one. (0, 0) is the first "
            "pixel's corner.",
    .max_inputs = 2,
    .inputs =
        HR_INPUTS({HR_DATA, &layouts, .takes_frames = true}, {HR_HOST_DATA, .takes_frames = true}),
    .parameters =
        HR_PARAMETERS(&matrix, &inverse_map, &hr_warp_size, &interp_type, &fill_value, &dtype),
    .check = check_matrix,
    .prepare = prepare_affine,
    WARPER,
};

static hr_error *prepare_perspective(const hr_call *call, void *opaque) {
    hr_warp_job *job = opaque;
    double(*m)[3] = job->matrix;
    HR_TRY(set_up(call, job, &constant_value));
    HR_TRY(read_matrix(call, 3, m));
    job->is_projective = true;
    job->border = hr_read_border_mode(call, &border_mode);
    if (!hr_flag(call, &hr_pixel_origin))
        return NULL;
    for (int row = 0; row < 3; row++)
        m[row][2] -= (m[row][0] + m[row][1]) / 2;
    for (int i = 0; i < 6; i++)
        m[i / 3][i % 3] += m[2][i % 3] / 2;
    return NULL;
}

const hr_operator hr_op_warp_perspective = {
    .name = "warp_perspective",
    .help = "Maps each image through a 3x3 matrix.",
    .max_inputs = 2,
    .inputs = HR_INPUTS(HR_IMAGE_OR_CLIP, {HR_HOST_DATA, .takes_frames = true}),
    .parameters = HR_PARAMETERS(&matrix, &inverse_map, &hr_warp_size, &interp_type, &border_mode,
                                &constant_value, &hr_pixel_origin),
    .check = check_matrix,
    .prepare = prepare_perspective,
    WARPER,
};
