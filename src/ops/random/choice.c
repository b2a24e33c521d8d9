#include "kernels/convert.h"
#include "ops/tensor/axes.h"

static const hr_parameter shape = HR_PARAMETER(
    INT, "shape", "The shape of the choices. The default is a second input's, or a scalar.",
    HR_SHAPE_FIELDS);
static const hr_parameter chances =
    HR_PARAMETER(FLOAT, "p", "The chance of each item. By default they are equal.", HR_PER_SAMPLE,
                 .max_count = HR_ANY_COUNT, .min = 0, .max = 1);

static hr_error *count_items(const hr_tensor *items, int *count) {
    int64_t wanted = items->ndim ? items->shape[0]
                     : hr_dtype_is_float(items->dtype)
                         ? 0
                         : hr_load_integer(items->data, 0, items->dtype);
    *count = (int)hr_saturate(wanted, 0, INT32_MAX);
    return wanted > 0 && wanted <= INT32_MAX
               ? NULL
               : hr_fail(HR_ERROR_DATA, "expected some items, or an integer from 1 to %d",
                         INT32_MAX);
}

static hr_error *accumulate_chances(const hr_call *call, int count, double **totals) {
    if (hr_count(call, &chances) != count)
        return hr_fail(HR_ERROR_DATA, "`p` has %d values for %d items", hr_count(call, &chances),
                       count);
    HR_TRY(hr_call_allocate(call, (size_t)count * sizeof(double), (void **)totals));
    double total = 0;
    for (int i = 0; i < count; i++)
        (*totals)[i] = total += hr_number_at(call, &chances, i);
    return fabs(total - 1) < 1e-3 ? NULL
                                  : hr_fail(HR_ERROR_DATA, "`p` adds up to %g, not 1", total);
}

static int choose(double unit, const double *totals, int count) {
    int low = 0, high = count - 1;
    while (totals && low < high) {
        int middle = low + (high - low) / 2;
        if (totals[middle] > unit * totals[count - 1])
            high = middle;
        else
            low = middle + 1;
    }
    return totals ? low : (int)(unit * count);
}

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *items = call->inputs[0];
    hr_tensor *output = call->outputs[0];
    double *totals = NULL;
    int count;
    HR_TRY(count_items(items, &count));
    if (hr_given(call, &chances))
        HR_TRY(accumulate_chances(call, count, &totals));
    HR_TRY(hr_shape_output(call, call->input_count == 2 ? call->inputs[1] : NULL, &shape,
                           items->dtype));
    size_t draws = hr_tensor_elements(output), bytes = hr_tensor_bytes(items) / (size_t)count;
    for (int d = 1; d < items->ndim; d++)
        HR_TRY(hr_insert_axis(output, output->ndim, items->shape[d], 0));
    HR_TRY(hr_allocate_output(call, 0));
    for (size_t i = 0; i < draws && (bytes || !items->ndim); i++) {
        int chosen = choose(hr_random_unit(call->random, i), totals, count);
        if (items->ndim)
            memcpy((char *)output->data + i * bytes, (const char *)items->data + chosen * bytes,
                   bytes);
        else
            hr_store_integer(output->data, i, items->dtype, chosen);
    }
    return NULL;
}

const hr_operator hr_op_random_choice = {
    .name = "random.choice",
    .help =
        "Draws items along the first dimension of its input or, for a scalar n, integers below n.",
    .devices = HR_ON_CPU,
    .min_inputs = 1,
    .max_inputs = 2,
    .outputs = 1,
    .inputs = HR_INPUTS({HR_HOST_DATA}, {HR_SHAPE_ONLY}),
    .kind = HR_KIND_HOST,
    .flags = HR_OP_RANDOM,
    .parameters = HR_PARAMETERS(&chances, &shape),
    .prepare = prepare,
};
