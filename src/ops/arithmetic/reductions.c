#include "kernels/reduce/reduce.h"
#include "ops/tensor/axes.h"

static const hr_parameter axes =
    HR_PARAMETER(INT, "axes", "The dimensions to reduce. The default is all.", HR_AXES_FIELDS);
static const hr_parameter keep_dims =
    HR_PARAMETER(BOOL, "keep_dims", "Keeps them, with an extent of 1.", .initial = HR_NUMBERS(0));
static const hr_parameter sum_dtype = HR_PARAMETER(
    DTYPE, "dtype",
    "The output's type, in which an integer wraps. The default is a float input's, or 64 bits.");
static const hr_parameter dtype = HR_PARAMETER(
    DTYPE, "dtype",
    "The output's type; an integer is truncated. The default is float32, or a float64 input's.");
static const hr_parameter ddof =
    HR_PARAMETER(INT, "ddof", "Is taken from the count that the squares are divided by.", .min = 0,
                 .max = INT32_MAX, .initial = HR_NUMBERS(0));

static hr_error *check(const hr_call *call) {
    return hr_exclusive(call, &axes, &hr_axis_names);
}

static hr_dtype result_type(const hr_call *call, hr_reduction reduction) {
    hr_dtype from = call->inputs[0]->dtype;
    if (reduction > HR_REDUCE_SUM)
        return hr_dtype_or(call, &dtype, from == HR_FLOAT64 ? from : HR_FLOAT32);
    if (reduction < HR_REDUCE_SUM || hr_dtype_is_float(from))
        return hr_dtype_or(call, &sum_dtype, from);
    return hr_dtype_or(call, &sum_dtype, hr_dtype_is_signed_integer(from) ? HR_INT64 : HR_UINT64);
}

static hr_measure choose_measure(hr_reduction reduction, hr_dtype from, hr_dtype to) {
    bool is_whole = !hr_dtype_is_float(from) && !hr_dtype_is_float(to);
    if (reduction < HR_REDUCE_SUM)
        return is_whole && hr_dtype_size(from) == 8 ? HR_MEASURE_WHOLE_EXTREMES
                                                    : HR_MEASURE_EXTREMES;
    /* A sum of bytes fits in a double, and needs no wrapping in 64 bits. */
    bool fits = from == HR_UINT8 && hr_dtype_size(to) == 8;
    return reduction == HR_REDUCE_SUM && is_whole && !fits ? HR_MEASURE_WHOLE_SUM
                                                           : HR_MEASURE_MOMENTS;
}

static hr_error *reduce(const hr_call *call, hr_reduce_job *job, hr_reduction reduction) {
    const hr_tensor *input = call->inputs[0];
    hr_tensor *output = call->outputs[0];
    hr_axes reduced = hr_all_axes(input);
    if (call->frames && input->layout[0] == 'C') /* weights would line up with W, and not C */
        return hr_fail(HR_ERROR_DATA, "expected the channels last, not the layout \"F%s\"",
                       input->layout);
    if (hr_given(call, &axes) || hr_given(call, &hr_axis_names))
        HR_TRY(hr_read_axes(call, &axes, input, &reduced));
    hr_shape_like(output, input);
    for (int i = 0; i < reduced.count; i++)
        output->shape[reduced.items[i]] = 1;
    hr_remove_axes(output, hr_flag(call, &keep_dims) || call->frames ? 0 : reduced.mask);
    job->reduction = reduction;
    job->to = output->dtype = result_type(call, reduction);
    hr_groups_job_init(&job->groups, input, reduced.mask,
                       choose_measure(reduction, input->dtype, job->to), (const hr_tensor *[2]){0});
    if (call->input_count == 1)
        return NULL;
    job->ddof = hr_integer(call, &ddof);
    job->centre_type = call->inputs[1]->dtype;
    job->centres = (uint32_t)hr_tensor_elements(call->inputs[1]);
    if (job->centres != 1 && job->centres != job->groups.groups)
        return hr_fail(HR_ERROR_DATA, "there are %u means for %u result(s)", job->centres,
                       job->groups.groups);
    return NULL;
}

#define PREPARE(name, reduction)                                                                   \
    static hr_error *name(const hr_call *call, void *job) {                                        \
        return reduce(call, job, reduction);                                                       \
    }

PREPARE(prepare_min, HR_REDUCE_MIN)
PREPARE(prepare_max, HR_REDUCE_MAX)
PREPARE(prepare_sum, HR_REDUCE_SUM)
PREPARE(prepare_mean, HR_REDUCE_MEAN)
PREPARE(prepare_mean_square, HR_REDUCE_MEAN_SQUARE)
PREPARE(prepare_rms, HR_REDUCE_RMS)

#define REDUCER(count, function, ...)                                                              \
    HR_ON_BOTH, count, count, 1, HR_PARAMETERS(&axes, &hr_axis_names, __VA_ARGS__),                \
        .check = check, .prepare = (function), .kernel = &hr_reduce_kernel

const hr_operator hr_op_reductions_min = {
    "reductions.min", "Gives the least element along some axes, passing over NaN.",
    REDUCER(1, prepare_min, &keep_dims)};
const hr_operator hr_op_reductions_max = {
    "reductions.max", "Gives the greatest element along some axes, passing over NaN.",
    REDUCER(1, prepare_max, &keep_dims)};
const hr_operator hr_op_reductions_sum = {"reductions.sum", "Adds the elements along some axes.",
                                          REDUCER(1, prepare_sum, &keep_dims, &sum_dtype)};
const hr_operator hr_op_reductions_mean = {"reductions.mean", "Gives the mean along some axes.",
                                           REDUCER(1, prepare_mean, &keep_dims, &dtype)};
const hr_operator hr_op_reductions_mean_square = {
    "reductions.mean_square", "Gives the mean of the squares along some axes.",
    REDUCER(1, prepare_mean_square, &keep_dims, &dtype)};
const hr_operator hr_op_reductions_rms = {"reductions.rms",
                                          "Gives the root of the mean square along some axes.",
                                          REDUCER(1, prepare_rms, &keep_dims, &dtype)};
const hr_operator hr_op_reductions_variance = {
    "reductions.variance",
    "Gives the variance along some axes. The second input has the mean, or one for each result.",
    REDUCER(2, prepare_mean_square, &keep_dims, &ddof)};
const hr_operator hr_op_reductions_std_dev = {"reductions.std_dev",
                                              "Gives the root of `reductions.variance`.",
                                              REDUCER(2, prepare_rms, &keep_dims, &ddof)};

/* For automatic augmentation. They reduce each frame of a clip by itself, and then keep its axes,
 * so that the result broadcasts against the clip. "C" and "" are what is left of a reduced image.
 */
static const hr_layouts image_layouts = {"an image",
                                         (const char *const[]){"HWC", "CHW", "HW", "C", "", NULL}};

#define IMAGE_REDUCER(function)                                                                    \
    REDUCER(1, function, &keep_dims),                                                              \
        .inputs = HR_INPUTS({HR_DATA, &image_layouts, .takes_frames = true})

const hr_operator hr_op_image_min = {"_image_min", "`reductions.min` of each image or frame.",
                                     IMAGE_REDUCER(prepare_min)};
const hr_operator hr_op_image_max = {"_image_max", "`reductions.max` of each image or frame.",
                                     IMAGE_REDUCER(prepare_max)};
const hr_operator hr_op_image_sum = {"_image_sum", "`reductions.sum` of each image or frame.",
                                     IMAGE_REDUCER(prepare_sum)};
const hr_operator hr_op_image_mean = {"_image_mean", "`reductions.mean` of each image or frame.",
                                      IMAGE_REDUCER(prepare_mean)};
