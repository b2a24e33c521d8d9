#include "kernels/convert.h"
#include "ops/tensor/axes.h"

#include <stdlib.h>

static const hr_parameter values =
    HR_PARAMETER(FLOAT, "values", "Every element, or one for them all.",
                 HR_REQUIRED | HR_ANY_NUMBER, .max_count = HR_ANY_COUNT);
static const hr_parameter low_bits =
    HR_PARAMETER(INT, "low_bits",
                 "For 64-bit integers that a double would round: each one's last 11 bits, which "
                 "are 0 in `values`.",
                 .max_count = HR_ANY_COUNT, .min = 0, .max = 2047);
static const hr_parameter shape =
    HR_PARAMETER(INT, "shape", "The default is a scalar.", .max_count = HR_MAX_DIMENSIONS, .min = 0,
                 .max = HR_MAX_ELEMENTS);
static const hr_parameter dtype = HR_PARAMETER(DTYPE, "dtype", "The elements' type.", HR_REQUIRED);
static const hr_parameter layout = HR_PARAMETER(STRING, "layout", "The layout.");

typedef struct constant {
    hr_tensor tensor;
    uint64_t data[];
} constant;

static hr_error *check(const hr_call *call) {
    hr_dtype type = (hr_dtype)hr_integer(call, &dtype);
    bool fits = (type == HR_INT64 || type == HR_UINT64) &&
                hr_count(call, &low_bits) == hr_count(call, &values);
    if (fits || !hr_given(call, &low_bits))
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT,
                   "`low_bits` needs a 64-bit integer type, and a number for each of `values`");
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    hr_tensor tensor = {.dtype = (hr_dtype)hr_integer(call, &dtype),
                        .ndim = hr_count(call, &shape)};
    for (int d = 0; d < tensor.ndim; d++)
        tensor.shape[d] = (int64_t)hr_number_at(call, &shape, d);
    HR_TRY(hr_set_layout(&tensor, hr_string(call, &layout)));
    HR_TRY(hr_tensor_check(&tensor));
    int count = (int)hr_tensor_elements(&tensor);
    if (hr_count(call, &values) != 1 && hr_count(call, &values) != count)
        return hr_fail(HR_ERROR_ARGUMENT, "there are %d values for %d elements",
                       hr_count(call, &values), count);
    constant *c = *state = malloc(sizeof *c + hr_tensor_bytes(&tensor));
    if (!c)
        return hr_out_of_memory();
    c->tensor = tensor;
    for (int i = 0; i < count; i++)
        hr_store_double(c->data, (size_t)i, tensor.dtype, hr_number_at(call, &values, i));
    for (int i = 0; i < count && hr_given(call, &low_bits); i++)
        c->data[i] |= (uint64_t)hr_number_at(call, &low_bits, i);
    return NULL;
}

/* The samples share one copy, which lies where the GPU can fetch it. */
static hr_error *prepare_batch(const hr_call *call, hr_batch_view *batch) {
    const constant *c = call->state;
    HR_TRY(hr_call_allocate(call, hr_tensor_bytes(&c->tensor), &batch->notes));
    memcpy(batch->notes, c->data, hr_tensor_bytes(&c->tensor));
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *job) {
    *call->outputs[0] = ((const constant *)call->state)->tensor;
    call->outputs[0]->data = call->batch->notes;
    return NULL;
}

const hr_operator hr_op_constant = {
    .name = "_constant",
    .help = "Gives the same tensor for every sample.",
    .devices = HR_ON_CPU,
    .outputs = 1,
    .kind = HR_KIND_HOST,
    .parameters = HR_PARAMETERS(&values, &shape, &dtype, &layout, &low_bits),
    .check = check,
    .create = create,
    .destroy = free,
    .batch = &(const hr_batch_methods){.prepare = prepare_batch},
    .prepare = prepare,
};
