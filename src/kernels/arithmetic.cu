#include "kernels/arithmetic.h"

#include "kernels/convert.h"
#include "kernels/elementwise.h"

HR_INLINE bool is_true(hr_operation comparison, bool less, bool equal, bool greater) {
    switch (comparison) {
    case HR_EQUAL:
        return equal;
    case HR_NOT_EQUAL:
        return !equal;
    case HR_LESS:
        return less;
    case HR_LESS_EQUAL:
        return less || equal;
    case HR_GREATER:
        return greater;
    default:
        return greater || equal;
    }
}

/* Rounding a double's sum, product or quotient to float gives what float arithmetic would. */
HR_INLINE double apply_to_reals(hr_operation operation, const double *v) {
    switch (operation) {
    case HR_NEGATE:
        return -v[0];
    case HR_ADD:
        return v[0] + v[1];
    case HR_SUBTRACT:
        return v[0] - v[1];
    case HR_MULTIPLY:
        return v[0] * v[1];
    case HR_DIVIDE:
        return v[0] / v[1];
    case HR_POWER:
        return pow(v[0], v[1]);
    case HR_MINIMUM:
        return v[0] < v[1] ? v[0] : v[1];
    case HR_MAXIMUM:
        return v[0] > v[1] ? v[0] : v[1];
    case HR_CLAMP:
        return v[0] < v[1] ? v[1] : v[0] > v[2] ? v[2] : v[0];
    default:
        return is_true(operation, v[0]<v[1], v[0] == v[1], v[0]> v[1]);
    }
}

/* Holds every int64 and every uint64. */
typedef struct whole {
    uint64_t bits;
    bool negative;
} whole;

HR_INLINE bool is_less(whole a, whole b) {
    return a.negative == b.negative ? a.bits < b.bits : a.negative;
}

HR_INLINE uint64_t divide_wholes(whole a, whole b) {
    if (!b.bits)
        return 0;
    uint64_t quotient = (a.negative ? 0 - a.bits : a.bits) / (b.negative ? 0 - b.bits : b.bits);
    return a.negative == b.negative ? quotient : 0 - quotient;
}

HR_INLINE uint64_t raise_whole(uint64_t base, whole exponent) {
    uint64_t result = !exponent.negative;
    for (uint64_t rest = exponent.negative ? 0 : exponent.bits; rest; rest >>= 1, base *= base)
        result *= rest & 1 ? base : 1;
    return result;
}

/* The result wraps when it is stored. */
HR_INLINE uint64_t apply_to_wholes(hr_operation operation, const whole *v) {
    switch (operation) {
    case HR_NEGATE:
        return 0 - v[0].bits;
    case HR_ADD:
        return v[0].bits + v[1].bits;
    case HR_SUBTRACT:
        return v[0].bits - v[1].bits;
    case HR_MULTIPLY:
        return v[0].bits * v[1].bits;
    case HR_DIVIDE:
        return divide_wholes(v[0], v[1]);
    case HR_POWER:
        return raise_whole(v[0].bits, v[1]);
    case HR_MINIMUM:
        return is_less(v[0], v[1]) ? v[0].bits : v[1].bits;
    case HR_MAXIMUM:
        return is_less(v[0], v[1]) ? v[1].bits : v[0].bits;
    case HR_CLAMP:
        return is_less(v[0], v[1]) ? v[1].bits : is_less(v[2], v[0]) ? v[2].bits : v[0].bits;
    case HR_AND:
        return v[0].bits & v[1].bits;
    case HR_OR:
        return v[0].bits | v[1].bits;
    case HR_XOR:
        return v[0].bits ^ v[1].bits;
    default:
        return is_true(operation, is_less(v[0], v[1]), !is_less(v[0], v[1]) && !is_less(v[1], v[0]),
                       is_less(v[1], v[0]));
    }
}

HR_INLINE whole load_whole(const void *data, size_t index, hr_dtype dtype) {
    int64_t value = hr_load_integer(data, index, dtype == HR_UINT64 ? HR_INT64 : dtype);
    whole result = {(uint64_t)value, value < 0 && dtype != HR_UINT64};
    return result;
}

HR_INLINE void store_wrapped(void *data, size_t index, int size, uint64_t bits) {
    if (size == 1)
        ((uint8_t *)data)[index] = (uint8_t)bits;
    else if (size == 2)
        ((uint16_t *)data)[index] = (uint16_t)bits;
    else if (size == 4)
        ((uint32_t *)data)[index] = (uint32_t)bits;
    else
        ((uint64_t *)data)[index] = bits;
}

HR_INLINE void compute_element(const hr_arithmetic_job *job, uint32_t index) {
    int32_t at[HR_WALK_ARRAYS];
    hr_walk_offsets(&job->walk, index, HR_WALK_ARRAYS, at);
    hr_dtype working = job->working_type, result = job->operation >= HR_EQUAL ? HR_BOOL : working;
    double reals[HR_WALK_ARRAYS] = {0, 0, 0};
    whole wholes[HR_WALK_ARRAYS] = {{0, false}, {0, false}, {0, false}};
    HR_UNROLL
    for (int a = 0; a < HR_WALK_ARRAYS; a++) {
        if (a == job->operand_count)
            break;
        if (working == HR_FLOAT32)
            reals[a] = hr_load_float(job->base.input[a], (size_t)at[a], job->operand_types[a]);
        else if (working == HR_FLOAT64)
            reals[a] = hr_load_double(job->base.input[a], (size_t)at[a], job->operand_types[a]);
        else
            wholes[a] = load_whole(job->base.input[a], (size_t)at[a], job->operand_types[a]);
    }
    if (hr_dtype_is_float(working))
        hr_store_double(job->base.output[0], index, result, apply_to_reals(job->operation, reals));
    else
        store_wrapped(job->base.output[0], index, hr_dtype_size(result),
                      apply_to_wholes(job->operation, wholes));
}

HR_ELEMENTWISE_PASS(hr_arithmetic_pass, hr_arithmetic_job, compute_element);

#ifndef __CUDACC__
const hr_kernel hr_arithmetic_kernel = {.job_size = sizeof(hr_arithmetic_job),
                                        .passes = {&hr_arithmetic_pass}};
#endif
