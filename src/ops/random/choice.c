#include "kernels/convert.h"
#include "ops/tensor/axes.h"

#include <inttypes.h>

static const hr_parameter shape = HR_PARAMETER(
    INT, "shape", "The shape of the choices. The default is a second input's, or a scalar.",
    HR_SHAPE_FIELDS);
static const hr_parameter chances =
    HR_PARAMETER(FLOAT, "p", "The chance of each item. By default they are equal.", HR_PER_SAMPLE,
                 .max_count = HR_ANY_COUNT, .min = 0, .max = 1);

static hr_error *count_items(const hr_tensor *items, int64_t *count) {
    *count = items->ndim                       ? items->shape[0]
             : hr_dtype_is_float(items->dtype) ? 0
                                               : hr_load_integer(items->data, 0, items->dtype);
    return *count > 0
               ? NULL
               : hr_fail(HR_ERROR_DATA, "expected some items, or an integer from 1 to 2^63 - 1");
}

static hr_error *accumulate_chances(const hr_call *call, int64_t count, double **totals) {
    if (hr_count(call, &chances) != count)
        return hr_fail(HR_ERROR_DATA, "`p` has %d values for %" PRId64 " items",
                       hr_count(call, &chances), count);
    HR_TRY(hr_call_allocate(call, (size_t)count * sizeof(double), (void **)totals));
    double total = 0;
    for (int i = 0; i < count; i++)
        (*totals)[i] = total += hr_number_at(call, &chances, i);
    return fabs(total - 1) < 1e-3 ? NULL
                                  : hr_fail(HR_ERROR_DATA, "`p` adds up to %g, not 1", total);
}

static int64_t choose(hr_random random, size_t draw, const double *totals, int64_t count) {
    if (count > INT32_MAX) /* a double's steps would pass over some */
        return (int64_t)((unsigned __int128)hr_random_bits(random, draw) * (uint64_t)count >> 64);
    double unit = hr_random_unit(random, draw);
    int64_t low = 0, high = count - 1;
    while (totals && low < high) {
        int64_t middle = low + (high - low) / 2;
        if (totals[middle] > unit * totals[count - 1])
            high = middle;
        else
            low = middle + 1;
    }
    return totals ? low : (int64_t)(unit * (double)count);
}

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *items = call->inputs[0];
    hr_tensor *output = call->outputs[0];
    double *totals = NULL;
    int64_t count;
    HR_TRY(count_items(items, &count));
    if (hr_given(call, &chances))
        HR_TRY(accumulate_chances(call, count, &totals));
    HR_TRY(hr_shape_output(call, call->input_count == 2 ? call->inputs[1] : NULL, &shape,
                           items->dtype));
    size_t draws = hr_tensor_elements(output), bytes = hr_tensor_bytes(items) / (size_t)count;
    for (int d = 1; d < items->ndim; d++)
        HR_TRY(hr_insert_axis(output, output->ndim, items->shape[d], 0));
    /* The items' own axis becomes that of the draws, if there is just one such axis. */
    if (items->layout[0] && output->ndim <= items->ndim)
        HR_TRY(hr_set_layout(output, items->layout + (items->ndim - output->ndim)));
    HR_TRY(hr_allocate_output(call, 0));
    for (size_t i = 0; i < draws && (bytes || !items->ndim); i++) {
        int64_t chosen = choose(call->random, i, totals, count);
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
