#include "kernels/map/random.h"
#include "ops/tensor/axes.h"

static const hr_parameter shape =
    HR_PARAMETER(INT, "shape", "The shape of a sample. The default is the input's, or a scalar.",
                 HR_SHAPE_FIELDS);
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
static const hr_parameter real_dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type.", .initial = HR_NUMBERS(HR_FLOAT32));
static const hr_parameter mean =
    HR_PARAMETER(FLOAT, "mean", "Of the distribution.", HR_PER_SAMPLE, .initial = HR_NUMBERS(0));
static const hr_parameter stddev =
    HR_PARAMETER(FLOAT, "stddev", "Of the distribution.", HR_PER_SAMPLE, .initial = HR_NUMBERS(1));
static const hr_parameter alpha =
    HR_PARAMETER(FLOAT, "alpha", "Draws values towards 1.", HR_PER_SAMPLE, .min = 1e-38,
                 .max = 1e38, .initial = HR_NUMBERS(1));
static const hr_parameter beta = HR_PARAMETER(FLOAT, "beta", "Draws them towards 0.", HR_PER_SAMPLE,
                                              .min = 1e-38, .max = 1e38, .initial = HR_NUMBERS(1));

#define GENERATOR                                                                                  \
    .max_inputs = 1, .outputs = 1, .inputs = HR_INPUTS({HR_SHAPE_ONLY}), .flags = HR_OP_RANDOM,    \
    .kernel = &hr_random_kernel

static hr_error *begin_job(const hr_call *call, hr_random_job *job, const hr_parameter *dtype) {
    job->dtype = (hr_dtype)hr_integer(call, dtype);
    HR_TRY(hr_shape_output(call, call->input_count ? call->inputs[0] : NULL, &shape, job->dtype));
    job->count = (uint32_t)hr_tensor_elements(call->outputs[0]);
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
    .devices = HR_ON_BOTH,
    .parameters = HR_PARAMETERS(&probability, &shape, &coin_dtype),
    .prepare = prepare_coin_flip,
    GENERATOR,
};

static hr_error *check_uniform(const hr_call *call) {
    return hr_exclusive(call, &range, &values);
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
    .devices = HR_ON_BOTH,
    .parameters = HR_PARAMETERS(&range, &values, &shape, &uniform_dtype),
    .check = check_uniform,
    .prepare = prepare_uniform,
    GENERATOR,
};

static hr_error *prepare_normal(const hr_call *call, void *opaque) {
    hr_random_job *job = opaque;
    job->distribution = HR_NORMAL;
    job->low = hr_number(call, &mean);
    job->high = hr_number(call, &stddev);
    return begin_job(call, job, &real_dtype);
}

const hr_operator hr_op_random_normal = {
    .name = "random.normal",
    .help = "Draws each element from a normal distribution.",
    .devices = HR_ON_BOTH,
    .parameters = HR_PARAMETERS(&mean, &stddev, &shape, &real_dtype),
    .prepare = prepare_normal,
    GENERATOR,
};

static hr_error *prepare_beta(const hr_call *call, void *opaque) {
    hr_random_job *job = opaque;
    job->distribution = HR_BETA;
    job->low = hr_number(call, &alpha);
    job->high = hr_number(call, &beta);
    return begin_job(call, job, &real_dtype);
}

const hr_operator hr_op_random_beta = {
    .name = "random.beta",
    .help = "Draws each element from a beta distribution, as MixUp needs.",
    .devices = HR_ON_CPU,
    .parameters = HR_PARAMETERS(&alpha, &beta, &shape, &real_dtype),
    .prepare = prepare_beta,
    GENERATOR,
};
