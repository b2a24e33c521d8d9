#include "kernels/convert.h"
#include "op/operator.h"
#include "ops/arithmetic/mapping.h"

#include <stdlib.h>

static const hr_parameter keys =
    HR_PARAMETER(INT, "keys", "Of a key that is repeated, the last counts.",
                 .max_count = HR_ANY_COUNT, .min = 0, .max = UINT16_MAX);
static const hr_parameter values =
    HR_PARAMETER(FLOAT, "values", "One for each key.", HR_ANY_NUMBER, .max_count = HR_ANY_COUNT);
static const hr_parameter default_value = HR_PARAMETER(
    FLOAT, "default_value", "For every other input.", HR_ANY_NUMBER, .initial = HR_NUMBERS(0));
static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type.", .initial = HR_NUMBERS(HR_FLOAT32));

typedef struct table {
    size_t count;
    float entries[];
} table;

/* The table holds float32, which must not change an integer that the output could hold. */
static hr_error *check_exact(const hr_call *call, const hr_parameter *parameter) {
    hr_dtype to = (hr_dtype)hr_integer(call, &dtype);
    for (int i = 0; !hr_dtype_is_float(to) && i < hr_count(call, parameter); i++) {
        double value = hr_number_at(call, parameter, i);
        uint64_t wanted = 0, stored = 0;
        hr_store_double(&wanted, 0, to, value);
        hr_store_float(&stored, 0, to, (float)value);
        if (value == floor(value) && wanted != stored)
            return hr_fail(HR_ERROR_ARGUMENT,
                           "`%s` has %.0f, which would be rounded, since the table holds float32",
                           parameter->name, value);
    }
    return NULL;
}

static hr_error *check(const hr_call *call) {
    HR_TRY(check_exact(call, &values));
    HR_TRY(check_exact(call, &default_value));
    if (hr_count(call, &keys) == hr_count(call, &values))
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "there are %d keys and %d values", hr_count(call, &keys),
                   hr_count(call, &values));
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    int count = 0;
    for (int i = 0; i < hr_count(call, &keys); i++)
        count = hr_max(count, (int)hr_number_at(call, &keys, i) + 1);
    table *t = *state = malloc(sizeof *t + (size_t)count * sizeof(float));
    if (!t)
        return hr_out_of_memory();
    t->count = (size_t)count;
    for (int key = 0; key < count; key++)
        t->entries[key] = (float)hr_number(call, &default_value);
    for (int i = 0; i < hr_count(call, &keys); i++)
        t->entries[(int)hr_number_at(call, &keys, i)] = (float)hr_number_at(call, &values, i);
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_map_job *job = opaque;
    const table *t = call->state;
    hr_dtype from = call->inputs[0]->dtype, to = (hr_dtype)hr_integer(call, &dtype);
    if (hr_dtype_is_float(from))
        return hr_fail(HR_ERROR_DATA, "expected integers, not %s", hr_dtype_name(from));
    hr_shape_like(call->outputs[0], call->inputs[0]);
    call->outputs[0]->dtype = to;
    job->instructions[0] =
        (hr_instruction){HR_LOOK_UP, 1, from, to, .plus = (float)hr_number(call, &default_value)};
    job->base.constants = t->entries;
    job->base.constant_bytes = t->count * sizeof(float);
    return NULL;
}

const hr_operator hr_op_lookup_table = {
    .name = "lookup_table",
    .help = "Replaces each integer with its value in a table.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&keys, &values, &default_value, &dtype),
    .check = check,
    .create = create,
    .destroy = free,
    .prepare = prepare,
    .kernel = &hr_map_kernel,
    .fusion = &hr_table_fusion,
};
