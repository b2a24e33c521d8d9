/* What each instruction of a map computes, for one element of any type. */
#pragma once

#include "kernels/convert.h"
#include "kernels/map/map.h"

/* The formulas of the operands a, b and c that hold in every type. */
#define HR_ORDERING_FORMULAS(X)                                                                    \
    X(HR_MINIMUM, a < b ? a : b)                                                                   \
    X(HR_MAXIMUM, a > b ? a : b)                                                                   \
    X(HR_CLAMP, c < (a < b ? b : a) ? c : (a < b ? b : a))                                         \
    X(HR_EQUAL, a == b)                                                                            \
    X(HR_NOT_EQUAL, a != b)                                                                        \
    X(HR_LESS, (a < b))                                                                            \
    X(HR_LESS_EQUAL, a <= b)                                                                       \
    X(HR_GREATER, (a > b))                                                                         \
    X(HR_GREATER_EQUAL, a >= b)

/* The formulas that hold for floats, and for unsigned integers, which wrap. */
#define HR_RING_FORMULAS(X)                                                                        \
    X(HR_NEGATE, -a)                                                                               \
    X(HR_ADD, a + b)                                                                               \
    X(HR_SUBTRACT, a - b)                                                                          \
    X(HR_MULTIPLY, (a * b))

#define HR_BIT_FORMULAS(X)                                                                         \
    X(HR_AND, (a & b))                                                                             \
    X(HR_OR, a | b)                                                                                \
    X(HR_XOR, a ^ b)                                                                               \
    X(HR_INVERT, ~a)

/* The formulas whose float32 result equals the double result rounded to float32. `F` is the suffix
 * of the math functions. */
#define HR_REAL_FORMULAS(X, F)                                                                     \
    X(HR_DIVIDE, a / b)                                                                            \
    X(HR_ABSOLUTE, fabs##F(a))                                                                     \
    X(HR_FLOOR, floor##F(a))                                                                       \
    X(HR_CEIL, ceil##F(a))                                                                         \
    X(HR_SQRT, sqrt##F(a))

/* These call the device's math library in double. Libraries differ in the last bit, which almost
 * never survives rounding to float32. */
#define HR_LIBRARY_FORMULAS(X)                                                                     \
    X(HR_REMAINDER, fmod(a, b))                                                                    \
    X(HR_POWER, pow(a, b))                                                                         \
    X(HR_ATAN2, atan2(a, b))                                                                       \
    X(HR_RSQRT, 1 / sqrt(a))                                                                       \
    X(HR_CBRT, cbrt(a))                                                                            \
    X(HR_EXP, exp(a))                                                                              \
    X(HR_LOG, log(a))                                                                              \
    X(HR_LOG2, log2(a))                                                                            \
    X(HR_LOG10, log10(a))                                                                          \
    X(HR_SIN, sin(a))                                                                              \
    X(HR_COS, cos(a))                                                                              \
    X(HR_TAN, tan(a))                                                                              \
    X(HR_ASIN, asin(a))                                                                            \
    X(HR_ACOS, acos(a))                                                                            \
    X(HR_ATAN, atan(a))                                                                            \
    X(HR_SINH, sinh(a))                                                                            \
    X(HR_COSH, cosh(a))                                                                            \
    X(HR_TANH, tanh(a))                                                                            \
    X(HR_ASINH, asinh(a))                                                                          \
    X(HR_ACOSH, acosh(a))                                                                          \
    X(HR_ATANH, atanh(a))

#define HR_RETURN_FORMULA(operation, formula)                                                      \
    case operation:                                                                                \
        return formula;

HR_CALLED double hr_apply_to_reals(int operation, double a, double b, double c) {
    switch (operation) {
        HR_ORDERING_FORMULAS(HR_RETURN_FORMULA)
        HR_RING_FORMULAS(HR_RETURN_FORMULA)
        HR_REAL_FORMULAS(HR_RETURN_FORMULA, )
        HR_LIBRARY_FORMULAS(HR_RETURN_FORMULA)
    default:
        return a;
    }
}

/* Holds every int64 and every uint64. */
__extension__ typedef __int128 hr_whole;

HR_INLINE uint64_t hr_raise_whole(uint64_t base, hr_whole exponent) {
    uint64_t result = exponent >= 0;
    for (uint64_t rest = exponent < 0 ? 0 : (uint64_t)exponent; rest; rest >>= 1, base *= base)
        result *= rest & 1 ? base : 1;
    return result;
}

HR_INLINE uint64_t hr_apply_to_bits(int operation, uint64_t a, uint64_t b) {
    switch (operation) {
        HR_RING_FORMULAS(HR_RETURN_FORMULA)
        HR_BIT_FORMULAS(HR_RETURN_FORMULA)
    default:
        return a;
    }
}

/* The result wraps when it is stored. */
HR_CALLED hr_whole hr_apply_to_wholes(int operation, hr_whole a, hr_whole b, hr_whole c) {
    switch (operation) {
        HR_ORDERING_FORMULAS(HR_RETURN_FORMULA)
    case HR_DIVIDE:
        return b ? a / b : 0;
    case HR_REMAINDER:
        return b ? a % b : 0;
    case HR_SHIFT_LEFT:
        return b >= 0 && b < 64 ? (uint64_t)a << b : 0;
    case HR_SHIFT_RIGHT:
        return a >> (b >= 0 && b < 64 ? b : 64);
    case HR_POWER:
        return hr_raise_whole((uint64_t)a, b);
    case HR_ABSOLUTE:
        return a < 0 ? -a : a;
    default:
        return hr_apply_to_bits(operation, (uint64_t)a, (uint64_t)b);
    }
}

HR_INLINE float hr_look_up_key(const hr_map_job *job, int64_t key, float otherwise) {
    return (uint64_t)key < job->base.constant_bytes / sizeof(float)
               ? ((const float *)job->base.constants)[key]
               : otherwise;
}

/* An element, in the first bytes of `bits`. */
typedef struct hr_element {
    uint64_t bits;
    hr_dtype dtype;
} hr_element;

HR_INLINE hr_whole hr_whole_of(hr_element e) {
    return e.dtype == HR_UINT64 ? (hr_whole)e.bits : (hr_whole)hr_load_integer(&e.bits, 0, e.dtype);
}

HR_INLINE double hr_real_of(hr_element e, hr_dtype working_type) {
    return working_type == HR_FLOAT32 ? hr_load_float(&e.bits, 0, e.dtype)
                                      : hr_load_double(&e.bits, 0, e.dtype);
}

/* Operands that the instruction does not have are 0. */
HR_INLINE hr_element hr_execute(const hr_map_job *job, hr_instruction in, const hr_element *v) {
    hr_dtype working = (hr_dtype)in.working_type;
    hr_element r = {0, (hr_dtype)in.result_type};
    if (in.operation == HR_CAST)
        hr_convert_element(&r.bits, 0, r.dtype, &v[0].bits, 0, v[0].dtype);
    else if (in.operation > HR_CAST)
        hr_store_float(
            &r.bits, 0, r.dtype,
            in.operation == HR_SCALE
                ? in.plus + in.times * (float)hr_real_of(v[0], HR_FLOAT32)
                : hr_look_up_key(job, hr_load_integer(&v[0].bits, 0, v[0].dtype), in.plus));
    else if (hr_dtype_is_float(working))
        hr_store_double(&r.bits, 0, r.dtype,
                        hr_apply_to_reals(in.operation, hr_real_of(v[0], working),
                                          hr_real_of(v[1], working), hr_real_of(v[2], working)));
    else
        r.bits = (uint64_t)hr_apply_to_wholes(in.operation, hr_whole_of(v[0]), hr_whole_of(v[1]),
                                              hr_whole_of(v[2]));
    return r;
}
