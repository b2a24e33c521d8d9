#include "kernels/random.h"
#include "op/operator.h"

static const hr_parameter shape =
    HR_PARAMETER(INT, "shape", "The shape of a sample. The default is the input's, or a scalar.",
                 HR_PER_SAMPLE, .max_count = HR_MAX_DIMENSIONS, .min = 0, .max = HR_MAX_ELEMENTS);
static const hr_parameter coin_dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type.", .initial = HR_NUMBERS(HR_INT32));
static const hr_parameter probability =
    HR_PARAMETER(FLOAT, "probability", "The chance of a 1.", HR_PER_SAMPLE, .min = 0, .max = 1,
                 .initial = HR_NUMBERS(0.5));
static const hr_parameter uniform_dtype = HR_PARAMETER(
    DTYPE, "dtype",
    "The output's type. An integer is a rounded draw, so the range's ends are half as likely.",
    .initial = HR_NUMBERS(HR_FLOAT32));
static const hr_parameter range =
    HR_PARAMETER(FLOAT, "range", "The lowest value, and the bound that values stay below.",
                 HR_PER_SAMPLE, .max_count = 2, .initial = HR_NUMBERS(-1, 1));
static const hr_parameter values =
    HR_PARAMETER(FLOAT, "values", "Equally likely values to choose from, instead of a range.",
                 HR_PER_SAMPLE, .max_count = HR_ANY_COUNT);

static hr_error *check_shape(const hr_call *call) {
    if (call->input_count && hr_given(call, &shape))
        return hr_fail(HR_ERROR_ARGUMENT, "give `shape` or an input to take it from, not both");
    return NULL;
}

static hr_error *begin_job(const hr_call *call, hr_random_job *job, const hr_parameter *dtype) {
    hr_tensor *output = call->outputs[0];
    const hr_tensor *like = call->input_count ? call->inputs[0] : NULL;
    output->dtype = job->dtype = (hr_dtype)hr_integer(call, dtype);
    output->ndim = like ? like->ndim : hr_count(call, &shape);
    for (int i = 0; i < output->ndim; i++)
        output->shape[i] = like ? like->shape[i] : (int64_t)hr_number_at(call, &shape, i);
    HR_TRY(hr_tensor_check(output));
    job->count = (uint32_t)hr_tensor_elements(output);
    job->random = call->random;
    return NULL;
}

static hr_error *prepare_coin_flip(const hr_call *call, void *opaque) {
    hr_random_job *job = opaque;
    job->distribution = HR_COIN_FLIP;
    job->high = hr_number(call, &probability);
    return begin_job(call, job, &coin_dtype);
}

const hr_operator hr_op_random_coin_flip = {
    .name = "random.coin_flip",
    .help = "Draws 0 or 1 for each element.",
    .devices = HR_ON_CPU | HR_ON_GPU,
    .max_inputs = 1,
    .outputs = 1,
    .parameters = HR_PARAMETERS(&probability, &shape, &coin_dtype),
    .is_random = true,
    .check = check_shape,
    .prepare = prepare_coin_flip,
    .kernel = &hr_random_kernel,
};

static hr_error *check_uniform(const hr_call *call) {
    HR_TRY(hr_exclusive(call, &range, &values));
    return check_shape(call);
}

static hr_error *set_choices(const hr_call *call, hr_random_job *job) {
    job->distribution = HR_UNIFORM_CHOICE;
    job->choice_count = hr_count(call, &values);
    if (!job->choice_count)
        return hr_fail(HR_ERROR_ARGUMENT, "`values` is empty");
    double *table;
    HR_TRY(hr_call_constants(call, &job->base, (size_t)job->choice_count * sizeof(double),
                             (void **)&table));
    for (int i = 0; i < job->choice_count; i++)
        table[i] = hr_number_at(call, &values, i);
    return NULL;
}

static hr_error *prepare_uniform(const hr_call *call, void *opaque) {
    hr_random_job *job = opaque;
    HR_TRY(begin_job(call, job, &uniform_dtype));
    if (hr_given(call, &values))
        return set_choices(call, job);
    job->distribution = HR_UNIFORM_RANGE;
    job->low = hr_number_at(call, &range, 0);
    job->high = hr_number_at(call, &range, 1);
    if (hr_count(call, &range) != 2 || job->low > job->high)
        return hr_fail(HR_ERROR_ARGUMENT, "`range` must be two numbers, the lower one first");
    return NULL;
}

const hr_operator hr_op_random_uniform = {
    .name = "random.uniform",
    .help = "Draws each element uniformly from a range or a list.",
    .devices = HR_ON_CPU | HR_ON_GPU,
    .max_inputs = 1,
    .outputs = 1,
    .parameters = HR_PARAMETERS(&range, &values, &shape, &uniform_dtype),
    .is_random = true,
    .check = check_uniform,
    .prepare = prepare_uniform,
    .kernel = &hr_random_kernel,
};
