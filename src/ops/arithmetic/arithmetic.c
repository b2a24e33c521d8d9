#include "ops/arithmetic/mapping.h"
#include "ops/tensor/axes.h"

/* The choices are in hr_operation's order. The last three are "//", "**" and "abs" computed in
 * floating point. */
static const hr_parameter operation = HR_PARAMETER(
    STRING, "operation", "What to compute.", HR_REQUIRED,
    .choices = HR_CHOICES("negate", "+", "-", "*", "%", "//", "**", "abs", "min", "max", "clamp",
                          "&", "|", "^", "~", "<<", ">>", "==", "!=", "<", "<=", ">", ">=", "atan2",
                          "floor", "ceil", "sqrt", "rsqrt", "cbrt", "exp", "log", "log2", "log10",
                          "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh",
                          "asinh", "acosh", "atanh", "/", "fpow", "fabs"));

static hr_operation chosen_operation(const hr_call *call) {
    int choice = hr_integer(call, &operation);
    return (hr_operation)(choice > HR_ATANH ? HR_DIVIDE + choice - HR_ATANH - 1 : choice);
}

static hr_error *check(const hr_call *call) {
    hr_operation chosen = chosen_operation(call);
    bool is_unary =
        chosen == HR_NEGATE || chosen == HR_ABSOLUTE || chosen == HR_INVERT || chosen > HR_ATAN2;
    int wanted = is_unary ? 1 : chosen == HR_CLAMP ? 3 : 2;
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

/* A bool is stored in a byte, whose other bits must stay 0. */
static void keep_to_one_bit(hr_instruction *in) {
    if (in->operation == HR_INVERT)
        *in = (hr_instruction){HR_SCALE, 1, HR_FLOAT32, HR_BOOL, .times = -1, .plus = 1};
    else if (in->operation == HR_SHIFT_LEFT)
        in->operation = HR_CAST;
    else if (in->operation == HR_SHIFT_RIGHT)
        in->operation = HR_GREATER;
}

static hr_error *choose_types(const hr_call *call, hr_instruction *instruction) {
    const char *name = hr_string(call, &operation);
    hr_operation chosen = chosen_operation(call);
    hr_dtype type = HR_BOOL;
    for (int i = 0; i < call->input_count; i++) {
        hr_dtype operand = call->inputs[i]->dtype;
        if (operand == HR_FLOAT16 || operand == HR_BFLOAT16)
            return hr_fail(HR_ERROR_DATA, "`%s` does not take %s; cast it first", name,
                           hr_dtype_name(operand));
        type = promote(type, operand);
    }
    if (type == HR_BOOL && (chosen <= HR_ABSOLUTE || chosen >= HR_ATAN2) && chosen != HR_MULTIPLY)
        return hr_fail(HR_ERROR_DATA, "`%s` needs a number, not only bools; use &, | or ^, or cast",
                       name);
    if (hr_dtype_is_float(type) && chosen >= HR_AND && chosen <= HR_SHIFT_RIGHT)
        return hr_fail(HR_ERROR_DATA, "`%s` takes integers and bools, not %s", name,
                       hr_dtype_name(type));
    type = hr_integer(call, &operation) >= HR_ATAN2 ? promote(type, HR_FLOAT32) : type;
    *instruction = (hr_instruction){chosen, (uint8_t)call->input_count, type,
                                    hr_is_comparison(chosen) ? HR_BOOL : type};
    if (type == HR_BOOL)
        keep_to_one_bit(instruction);
    hr_dtype first = call->inputs[0]->dtype;
    /* Rounding a large integer to float32 would change its remainder altogether. */
    if (chosen == HR_REMAINDER && type == HR_FLOAT32 && first != type && hr_dtype_size(first) >= 4)
        instruction->working_type = HR_FLOAT64;
    return NULL;
}

/* An operand that has lost dimensions, such as "FC" beside "FHWC", would have its frames spread
 * over the columns whenever the two extents happen to agree. */
static hr_error *check_axes_line_up(const hr_tensor *lower, const hr_tensor *higher) {
    for (int d = 0; lower->ndim < higher->ndim && lower->layout[d]; d++) {
        int place = d + higher->ndim - lower->ndim;
        char letter = lower->layout[d];
        if (lower->shape[d] > 1 && strchr(higher->layout, letter) &&
            higher->layout[place] != letter)
            return hr_fail(HR_ERROR_DATA,
                           "the layouts \"%s\" and \"%s\" do not broadcast, since axis %c would "
                           "line up with axis %c",
                           higher->layout, lower->layout, letter, higher->layout[place]);
    }
    return NULL;
}

/* As in NumPy: shapes line up at their ends, and an extent of 1 stretches. */
static hr_error *broadcast(const hr_call *call, hr_tensor *output) {
    for (int i = 0; i < call->input_count; i++)
        output->ndim = hr_max(output->ndim, call->inputs[i]->ndim);
    for (int d = 0; d < output->ndim; d++) {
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
        }
    }
    return hr_tensor_check(output);
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_map_job *job = opaque;
    hr_tensor *output = call->outputs[0];
    HR_TRY(choose_types(call, job->instructions));
    output->dtype = (hr_dtype)job->instructions[0].result_type;
    for (int i = 0; i < call->input_count; i++)
        for (int k = 0; k < call->input_count; k++)
            HR_TRY(check_axes_line_up(call->inputs[i], call->inputs[k]));
    HR_TRY(broadcast(call, output));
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
    .devices = HR_ON_BOTH,
    .min_inputs = 1,
    .max_inputs = 3,
    .parameters = HR_PARAMETERS(&operation),
    .check = check,
    .prepare = prepare,
    HR_MAP,
};
