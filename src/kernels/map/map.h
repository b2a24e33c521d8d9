/* Element-wise work: a short program over inputs that broadcast. Every instruction rounds to its
 * own type, so a program gives what its instructions would give one by one. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/strides.h"

enum { HR_MAX_INSTRUCTIONS = 16, HR_MAX_OPERANDS = 3, HR_MAX_TABLE_PERIOD = 4 };

typedef enum hr_operation {
    HR_NEGATE,
    HR_ADD,
    HR_SUBTRACT,
    HR_MULTIPLY,
    HR_REMAINDER, /* has the dividend's sign; integers give 0 for a divisor of 0 */
    HR_DIVIDE,    /* integers round towards zero, and give 0 for a divisor of 0 */
    HR_POWER,
    HR_ABSOLUTE,
    HR_MINIMUM,
    HR_MAXIMUM,
    HR_CLAMP, /* where the bounds cross, the upper one wins */
    HR_AND,
    HR_OR,
    HR_XOR,
    HR_INVERT,
    HR_SHIFT_LEFT, /* as in NumPy, a count that is negative or too large shifts every bit out */
    HR_SHIFT_RIGHT,
    HR_EQUAL,
    HR_NOT_EQUAL,
    HR_LESS,
    HR_LESS_EQUAL,
    HR_GREATER,
    HR_GREATER_EQUAL,
    /* These work in floating point. */
    HR_ATAN2,
    HR_FLOOR,
    HR_CEIL,
    HR_SQRT,
    HR_RSQRT,
    HR_CBRT,
    HR_EXP,
    HR_LOG,
    HR_LOG2,
    HR_LOG10,
    HR_SIN,
    HR_COS,
    HR_TAN,
    HR_ASIN,
    HR_ACOS,
    HR_ATAN,
    HR_SINH,
    HR_COSH,
    HR_TANH,
    HR_ASINH,
    HR_ACOSH,
    HR_ATANH,
    /* These round and saturate to any type. */
    HR_CAST,
    HR_SCALE,   /* plus + times * x, in float32; without an operand, `plus` */
    HR_LOOK_UP, /* in the job's constants, which are float32; past them, `plus` */
} hr_operation;

HR_INLINE bool hr_is_comparison(int operation) {
    return operation >= HR_EQUAL && operation <= HR_GREATER_EQUAL;
}

typedef struct hr_instruction {
    uint8_t operation, operand_count;
    uint8_t working_type, result_type;
    /* An input's number, or HR_JOB_INPUTS plus an earlier instruction's. */
    uint8_t operands[HR_MAX_OPERANDS];
    bool is_kept; /* an instruction after the next needs its result */
    float times, plus;
} hr_instruction;

typedef enum hr_map_method {
    HR_MAP_ELEMENTS,
    HR_MAP_STRIPS, /* for types that fit in int32 or float32 */
    /* One input is bytes, and the others have a value for each of a few channels. The program runs
     * once for each byte and channel. */
    HR_MAP_TABLE,
    HR_MAP_SCALE, /* one cast or scaling, between bytes and floats */
} hr_map_method;

typedef struct hr_map_job {
    hr_job base;
    uint32_t count;
    int length;
    hr_map_method method;
    bool fits_words;
    int table_input;
    uint32_t table_period;
    uint8_t input_types[HR_JOB_INPUTS];
    bool is_dense[HR_JOB_INPUTS], is_scalar[HR_JOB_INPUTS];
    hr_walk walk;
    hr_instruction instructions[HR_MAX_INSTRUCTIONS];
} hr_map_job;

#ifndef __CUDACC__
extern const hr_kernel hr_map_kernel;

/* Completes a job that has its instructions. The inputs broadcast to the output. */
void hr_map_job_finish(hr_map_job *job, const hr_tensor *const *inputs, int input_count,
                       const hr_tensor *output);
#endif
