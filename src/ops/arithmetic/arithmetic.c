#include "kernels/arithmetic.h"
#include "ops/common/axes.h"

/* In hr_operation's order. The last is a division in floating point. */
static const hr_parameter operation =
    HR_PARAMETER(STRING, "operation", "What to compute.", HR_REQUIRED,
                 .choices = HR_CHOICES("negate", "+", "-", "*", "//", "**", "min", "max", "clamp",
                                       "&", "|", "^", "==", "!=", "<", "<=", ">", ">=", "/"));

enum { TRUE_DIVIDE = HR_GREATER_EQUAL + 1 };

static hr_error *check(const hr_call *call) {
    int choice = hr_integer(call, &operation), wanted = choice == HR_NEGATE  ? 1
                                                        : choice == HR_CLAMP ? 3
                                                                             : 2;
    if (call->input_count == wanted)
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "`%s` takes %d operand(s)", hr_string(call, &operation),
                   wanted);
}

/* DALI's rules: a float beats any integer, and mixed signs get a signed type that holds both. */
static hr_dtype promote(hr_dtype a, hr_dtype b) {
    if (a == HR_BOOL || b == HR_BOOL)
        return a == HR_BOOL ? b : a;
    bool a_is_signed = hr_dtype_is_signed_integer(a);
    if (hr_dtype_is_float(a) || hr_dtype_is_float(b) ||
        a_is_signed == hr_dtype_is_signed_integer(b))
        return a > b ? a : b;
    int widened = hr_min((int)(a_is_signed ? b : a) - HR_UINT8 + HR_INT8 + 1, HR_INT64);
    return (hr_dtype)hr_max(widened, (int)(a_is_signed ? a : b));
}

static hr_error *choose_types(const hr_call *call, hr_arithmetic_job *job) {
    const char *name = hr_string(call, &operation);
    int choice = hr_integer(call, &operation);
    hr_dtype type = HR_BOOL;
    for (int i = 0; i < call->input_count; i++) {
        hr_dtype operand = job->operand_types[i] = call->inputs[i]->dtype;
        if (operand == HR_FLOAT16 || operand == HR_BFLOAT16)
            return hr_fail(HR_ERROR_DATA, "`%s` does not take %s; cast it first", name,
                           hr_dtype_name(operand));
        type = promote(type, operand);
    }
    job->operation = choice == TRUE_DIVIDE ? HR_DIVIDE : (hr_operation)choice;
    if (type == HR_BOOL && job->operation <= HR_POWER && job->operation != HR_MULTIPLY)
        return hr_fail(HR_ERROR_DATA, "`%s` needs a number, not only bools; use &, | or ^, or cast",
                       name);
    if (hr_dtype_is_float(type) && choice >= HR_AND && choice <= HR_XOR)
        return hr_fail(HR_ERROR_DATA, "`%s` takes integers and bools, not %s", name,
                       hr_dtype_name(type));
    job->working_type = choice == TRUE_DIVIDE ? promote(type, HR_FLOAT32) : type;
    job->operand_count = call->input_count;
    return NULL;
}

/* As in NumPy: shapes line up at their ends, and an extent of 1 stretches. */
static hr_error *broadcast(const hr_call *call, hr_tensor *output, hr_walk *walk) {
    for (int i = 0; i < call->input_count; i++)
        output->ndim = hr_max(output->ndim, call->inputs[i]->ndim);
    for (int d = 0; d < output->ndim; d++) {
        int32_t strides[HR_WALK_ARRAYS] = {0};
        output->shape[d] = 1;
        for (int i = 0; i < call->input_count; i++) {
            const hr_tensor *input = call->inputs[i];
            int own = d - output->ndim + input->ndim;
            if (own < 0 || input->shape[own] == 1)
                continue;
            if (output->shape[d] != 1 && output->shape[d] != input->shape[own])
                return hr_fail(HR_ERROR_DATA,
                               "operands with the extents %d and %d on axis %d do not broadcast",
                               (int)output->shape[d], (int)input->shape[own], d);
            output->shape[d] = input->shape[own];
            strides[i] = hr_broadcast_stride(input, own);
        }
        hr_walk_add(walk, output->shape[d], strides);
    }
    return hr_tensor_check(output);
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_arithmetic_job *job = opaque;
    hr_tensor *output = call->outputs[0];
    HR_TRY(choose_types(call, job));
    output->dtype = job->operation >= HR_EQUAL ? HR_BOOL : job->working_type;
    HR_TRY(broadcast(call, output, &job->walk));
    job->count = (uint32_t)hr_tensor_elements(output);
    for (int i = 0; i < call->input_count; i++) {
        if (!output->layout[0] && call->inputs[i]->ndim == output->ndim)
            HR_TRY(hr_set_layout(output, call->inputs[i]->layout));
        if (!output->source)
            output->source = call->inputs[i]->source;
    }
    return NULL;
}

const hr_operator hr_op_arithmetic = {
    .name = "_arithmetic",
    .help = "Computes one element-wise operation.",
    .devices = HR_ON_CPU | HR_ON_GPU,
    .min_inputs = 1,
    .max_inputs = 3,
    .outputs = 1,
    .parameters = HR_PARAMETERS(&operation),
    .check = check,
    .prepare = prepare,
    .kernel = &hr_arithmetic_kernel,
};
