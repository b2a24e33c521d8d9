/* Element-wise arithmetic on up to three broadcast operands. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/strides.h"

typedef enum hr_operation {
    HR_NEGATE,
    HR_ADD,
    HR_SUBTRACT,
    HR_MULTIPLY,
    HR_DIVIDE, /* integers round towards zero, and give 0 for a divisor of 0 */
    HR_POWER,
    HR_MINIMUM,
    HR_MAXIMUM,
    HR_CLAMP,
    HR_AND,
    HR_OR,
    HR_XOR,
    HR_EQUAL,
    HR_NOT_EQUAL,
    HR_LESS,
    HR_LESS_EQUAL,
    HR_GREATER,
    HR_GREATER_EQUAL,
} hr_operation;

typedef struct hr_arithmetic_job {
    hr_job base;
    uint32_t count;
    hr_operation operation;
    int operand_count;
    hr_dtype operand_types[HR_WALK_ARRAYS];
    hr_dtype working_type; /* the output's too, but for comparisons, which give bool */
    hr_walk walk;
} hr_arithmetic_job;

extern const hr_kernel hr_arithmetic_kernel;
