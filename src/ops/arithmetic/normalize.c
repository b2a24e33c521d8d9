#include "kernels/reduce/normalize.h"
#include "ops/tensor/axes.h"

static const hr_parameter axes = HR_PARAMETER(
    INT, "axes",
    "The dimensions to measure over. The default is all, or those that a tensor `mean` or `stddev` "
    "has an extent of 1 on.",
    HR_AXES_FIELDS);
static const hr_parameter batch = HR_PARAMETER(
    BOOL, "batch", "Measures over the whole batch, not each sample.", .initial = HR_NUMBERS(0));
static const hr_parameter mean = HR_PARAMETER(
    FLOAT, "mean",
    "A scalar, or a tensor of the input's rank that broadcasts. The default is measured.",
    HR_PER_SAMPLE | HR_SHAPED, .max_count = HR_ANY_COUNT);
static const hr_parameter stddev =
    HR_PARAMETER(FLOAT, "stddev", "Like `mean`. Where it is 0, the output is `shift`.",
                 HR_PER_SAMPLE | HR_SHAPED, .max_count = HR_ANY_COUNT);
static const hr_parameter ddof =
    HR_PARAMETER(INT, "ddof", "Is taken from the count that a measured variance is divided by.",
                 .min = 0, .max = INT32_MAX, .initial = HR_NUMBERS(0));
static const hr_parameter epsilon = HR_PARAMETER(FLOAT, "epsilon", "Is added to the variance.",
                                                 .min = 0, .max = 1e30, .initial = HR_NUMBERS(0));
static const hr_parameter scale =
    HR_PARAMETER(FLOAT, "scale", "Multiplies the normalised value.", .initial = HR_NUMBERS(1));
static const hr_parameter shift =
    HR_PARAMETER(FLOAT, "shift", "Is added last.", .initial = HR_NUMBERS(0));
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type.", .initial = HR_NUMBERS(HR_FLOAT32));

static hr_error *check(const hr_call *call) {
    return hr_exclusive(call, &axes, &hr_axis_names);
}

static bool spans_batch(const hr_call *call) {
    return hr_flag(call, &batch);
}

/* Gives the argument's tensor, or NULL if it is a scalar or is not given. */
static hr_error *find_table(const hr_call *call, const hr_parameter *parameter,
                            const hr_tensor **table) {
    const hr_tensor *input = call->inputs[0];
    bool is_table = hr_given(call, parameter) && hr_count(call, parameter) != 1;
    *table = is_table ? hr_argument_tensor(call, parameter) : NULL;
    bool fits = !is_table || (*table && (*table)->ndim == input->ndim);
    for (int d = 0; is_table && fits && d < input->ndim; d++)
        fits = (*table)->shape[d] == 1 || (*table)->shape[d] == input->shape[d];
    return fits ? NULL
                : hr_fail(HR_ERROR_DATA,
                          "`%s` must be a scalar, or a tensor of the input's rank whose extents "
                          "are its or 1",
                          parameter->name);
}

static hr_error *find_reduced_axes(const hr_call *call, const hr_tensor *tables[2],
                                   unsigned *reduced) {
    const hr_tensor *input = call->inputs[0];
    bool is_named = hr_given(call, &axes) || hr_given(call, &hr_axis_names);
    hr_axes named;
    HR_TRY(hr_read_axes(call, &axes, input, &named));
    *reduced = is_named ? named.mask : ~0U;
    for (int d = 0; d < input->ndim; d++) {
        if ((!tables[0] || tables[0]->shape[d] == 1) && (!tables[1] || tables[1]->shape[d] == 1))
            continue;
        if (is_named && *reduced >> d & 1)
            return hr_fail(HR_ERROR_DATA, "`mean` and `stddev` must have an extent of 1 on axis %d",
                           d);
        *reduced &= ~(1U << d);
    }
    return NULL;
}

static void lay_out_groups(hr_normalize_job *job, const hr_tensor *input,
                           const hr_tensor *tables[2], unsigned reduced) {
    hr_tensor groups = *input;
    for (int d = 0; d < input->ndim; d++)
        groups.shape[d] = reduced >> d & 1 ? 1 : input->shape[d];
    for (int d = 0; d < input->ndim; d++)
        hr_walk_add(&job->elements, input->shape[d],
                    (int32_t[HR_WALK_ARRAYS]){hr_broadcast_stride(&groups, d)});
    bool measures = !job->given_means || !job->given_stddevs;
    hr_groups_job_init(&job->groups, input, reduced,
                       measures ? HR_MEASURE_MOMENTS : HR_MEASURE_NOTHING, tables);
}

static hr_error *copy_given_values(const hr_call *call, hr_normalize_job *job) {
    int means = hr_count(call, &mean), stddevs = hr_count(call, &stddev);
    float *table;
    HR_TRY(hr_call_constants(call, &job->groups.base,
                             ((size_t)means + (size_t)stddevs) * sizeof(float), (void **)&table));
    for (int i = 0; i < means; i++)
        *table++ = (float)hr_number_at(call, &mean, i);
    for (int i = 0; i < stddevs; i++)
        *table++ = (float)hr_number_at(call, &stddev, i);
    job->given_means = (uint32_t)means;
    job->given_stddevs = (uint32_t)stddevs;
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_normalize_job *job = opaque;
    const hr_tensor *tables[2];
    unsigned reduced;
    HR_TRY(find_table(call, &mean, &tables[0]));
    HR_TRY(find_table(call, &stddev, &tables[1]));
    HR_TRY(find_reduced_axes(call, tables, &reduced));
    HR_TRY(copy_given_values(call, job));
    lay_out_groups(job, call->inputs[0], tables, reduced);
    hr_shape_like(call->outputs[0], call->inputs[0]);
    job->to = call->outputs[0]->dtype = (hr_dtype)hr_integer(call, &dtype);
    job->spans_batch = spans_batch(call);
    job->ddof = hr_integer(call, &ddof);
    job->epsilon = (float)hr_number(call, &epsilon);
    job->scale = (float)hr_number(call, &scale);
    job->shift = (float)hr_number(call, &shift);
    return NULL;
}

static hr_error *check_peers(const void *first, const void *other) {
    if (((const hr_groups_job *)first)->groups == ((const hr_groups_job *)other)->groups)
        return NULL;
    return hr_fail(HR_ERROR_DATA,
                   "with `batch`, samples must agree on the axes that are not measured over");
}

const hr_operator hr_op_normalize = {
    .name = "normalize",
    .help = "Computes `(x - mean) / stddev * scale + shift`, measuring what is not given.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&axes, &hr_axis_names, &batch, &mean, &stddev, &ddof, &epsilon,
                                &scale, &shift, &dtype),
    .check = check,
    .prepare = prepare,
    .kernel = &hr_normalize_kernel,
    .batch = &(const hr_batch_methods){.spans = spans_batch, .check_peers = check_peers},
};
