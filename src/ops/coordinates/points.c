/* Linear maps of points and boxes, which lie along the last dimension. */
#include "kernels/colour/linear.h"
#include "ops/tensor/pasting.h"

#define FLIP(axis, otherwise)                                                                      \
    HR_PARAMETER(INT, "flip_" axis, "If not 0, " axis " is mirrored.", HR_PER_SAMPLE,              \
                 .initial = HR_NUMBERS(otherwise))
#define CENTER(axis)                                                                               \
    HR_PARAMETER(FLOAT, "center_" axis, "The " axis " that stays.", HR_PER_SAMPLE,                 \
                 .initial = HR_NUMBERS(0.5))
#define MATRIX HR_PER_SAMPLE, .max_count = HR_MAX_COMPONENTS * (HR_MAX_COMPONENTS + 1)
#define MAPPER HR_ONE_TO_ONE, .kernel = &hr_linear_kernel

static const hr_parameter flips[] = {FLIP("x", 1), FLIP("y", 0), FLIP("z", 0)};
static const hr_parameter centers[] = {CENTER("x"), CENTER("y"), CENTER("z")};
static const hr_parameter layout = HR_PARAMETER(
    STRING, "layout", "The order of the coordinates. The default is \"x\", \"xy\" or \"xyz\".");
static const hr_parameter matrix =
    HR_PARAMETER(FLOAT, "M", "The matrix, row by row, or one value for its diagonal.", MATRIX,
                 .initial = HR_NUMBERS(1));
static const hr_parameter offset =
    HR_PARAMETER(FLOAT, "T", "Is added to the product: one value, or one for each row.", MATRIX);
static const hr_parameter both =
    HR_PARAMETER(FLOAT, "MT", "`M` with `T` as a last column.", MATRIX);
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type.", .initial = HR_NUMBERS(HR_FLOAT32));
static const hr_parameter sides[] = {
    HR_PARAMETER(INT, "horizontal", "If not 0, left and right are swapped.", HR_PER_SAMPLE,
                 .initial = HR_NUMBERS(1)),
    HR_PARAMETER(INT, "vertical", "If not 0, top and bottom are swapped.", HR_PER_SAMPLE,
                 .initial = HR_NUMBERS(0))};
static const hr_parameter ltrb = HR_PARAMETER(
    BOOL, "ltrb", "A box is its left, top, right and bottom, not its left, top, width and height.",
    .initial = HR_NUMBERS(0));

static int last_extent(const hr_tensor *tensor) {
    return tensor->ndim ? (int)tensor->shape[tensor->ndim - 1] : 0;
}

/* Starts a job as the identity map on vectors of `size` coordinates. */
static hr_error *begin_job(const hr_call *call, hr_linear_job *job, int size) {
    const hr_tensor *input = call->inputs[0];
    if (size < 1 || size > HR_MAX_COMPONENTS)
        return hr_fail(HR_ERROR_DATA,
                       "the last dimension must have from 1 to %d coordinates, not %d",
                       HR_MAX_COMPONENTS, size);
    hr_shape_like(call->outputs[0], input);
    call->outputs[0]->layout[0] = 0;
    job->count = (uint32_t)(hr_tensor_elements(input) / (size_t)size);
    job->rows = job->columns = size;
    job->from = input->dtype;
    job->to = call->outputs[0]->dtype = (hr_dtype)hr_integer(call, &dtype);
    for (int i = 0; i < size; i++)
        job->matrix[i][i] = 1;
    return NULL;
}

static hr_error *prepare_coord_flip(const hr_call *call, void *opaque) {
    hr_linear_job *job = opaque;
    int size = last_extent(call->inputs[0]);
    const char *letters = *hr_string(call, &layout) ? hr_string(call, &layout) : "xyz";
    HR_TRY(begin_job(call, job, size));
    if ((int)strspn(letters, "xyz") < size || (*hr_string(call, &layout) && letters[size]))
        return hr_fail(HR_ERROR_DATA, "\"%s\" does not name %d coordinate(s) with x, y and z",
                       letters, size);
    for (int i = 0; i < size; i++) {
        if (!hr_flag(call, &flips[letters[i] - 'x']))
            continue;
        job->matrix[i][i] = -1;
        job->offset[i] = 2 * (float)hr_number(call, &centers[letters[i] - 'x']);
    }
    return NULL;
}

const hr_operator hr_op_coord_flip = {
    .name = "coord_flip",
    .help = "Mirrors points, and gives float32.",
    .devices = HR_ON_BOTH,
    .parameters = HR_PARAMETERS(&flips[0], &flips[1], &flips[2], &centers[0], &centers[1],
                                &centers[2], &layout),
    .prepare = prepare_coord_flip,
    MAPPER,
};

static hr_error *check_transform(const hr_call *call) {
    HR_TRY(hr_exclusive(call, &both, &matrix));
    return hr_exclusive(call, &both, &offset);
}

static hr_error *prepare_coord_transform(const hr_call *call, void *opaque) {
    hr_linear_job *job = opaque;
    hr_tensor *output = call->outputs[0];
    const hr_parameter *given = hr_given(call, &both) ? &both : &matrix;
    int size = last_extent(call->inputs[0]), count = hr_count(call, given);
    HR_TRY(begin_job(call, job, size));
    int width = hr_max(size, 1) + (given == &both), rows = count == 1 ? size : count / width;
    if (count != 1 && (count % width || rows < 1 || rows > HR_MAX_COMPONENTS))
        return hr_fail(HR_ERROR_DATA,
                       "`%s` must have from 1 to %d rows of %d values, not %d values", given->name,
                       HR_MAX_COMPONENTS, width, count);
    HR_TRY(hr_check_value_count(call, &offset, rows));
    for (int row = 0; row < rows; row++) {
        for (int k = 0; k < size; k++)
            job->matrix[row][k] =
                count > 1 || k == row ? (float)hr_number_at(call, given, row * width + k) : 0;
        job->offset[row] =
            (float)(given == &both && count > 1 ? hr_number_at(call, &both, row * width + size)
                                                : hr_number_at(call, &offset, row));
    }
    memcpy(output->layout, call->inputs[0]->layout, sizeof output->layout);
    output->shape[output->ndim - 1] = job->rows = rows;
    return hr_tensor_check(output);
}

const hr_operator hr_op_coord_transform = {
    .name = "coord_transform",
    .help = "Computes `M * x + T` for each point or pixel of up to 6 components.",
    .devices = HR_ON_BOTH,
    .parameters = HR_PARAMETERS(&matrix, &offset, &both, &dtype),
    .inputs = HR_INPUTS({HR_DATA, .takes_frames = true}),
    .check = check_transform,
    .prepare = prepare_coord_transform,
    MAPPER,
};

static hr_error *begin_box_job(const hr_call *call, hr_linear_job *job) {
    const hr_tensor *input = call->inputs[0];
    if (hr_tensor_elements(input) % 4 || (input->ndim > 1 && last_extent(input) != 4))
        return hr_fail(HR_ERROR_DATA, "expected boxes of 4 coordinates");
    return begin_job(call, job, 4);
}

static hr_error *prepare_bb_flip(const hr_call *call, void *opaque) {
    hr_linear_job *job = opaque;
    HR_TRY(begin_box_job(call, job));
    for (int start = 0, end = 2; start < 2; start++, end++) {
        if (!hr_flag(call, &sides[start]))
            continue;
        job->offset[start] = 1;
        job->matrix[start][end] = -1;
        job->matrix[start][start] = hr_flag(call, &ltrb) ? 0 : -1;
        if (hr_flag(call, &ltrb)) {
            job->offset[end] = 1;
            job->matrix[end][start] = -1;
            job->matrix[end][end] = 0;
        }
    }
    return NULL;
}

const hr_operator hr_op_bb_flip = {
    .name = "bb_flip",
    .help = "Mirrors boxes whose coordinates run from 0 to 1. `horizontal` is on unless it is "
            "turned off.",
    .devices = HR_ON_BOTH,
    .parameters = HR_PARAMETERS(&sides[0], &sides[1], &ltrb),
    .prepare = prepare_bb_flip,
    MAPPER,
};

static hr_error *prepare_bbox_paste(const hr_call *call, void *opaque) {
    hr_linear_job *job = opaque;
    HR_TRY(begin_box_job(call, job));
    float share = 1 / (float)hr_number(call, &hr_paste_ratio);
    for (int i = 0; i < 4; i++) {
        job->matrix[i][i] = share;
        if (i < 2 || hr_flag(call, &ltrb))
            job->offset[i] =
                (float)hr_number(call, i % 2 ? &hr_paste_y : &hr_paste_x) * (1 - share);
    }
    return NULL;
}

const hr_operator hr_op_bbox_paste = {
    .name = "bbox_paste",
    .help = "Moves boxes whose coordinates run from 0 to 1 as `paste` moves their image.",
    .devices = HR_ON_CPU,
    .parameters = HR_PARAMETERS(HR_PASTE_PARAMETERS, &ltrb),
    .prepare = prepare_bbox_paste,
    MAPPER,
};
