/* Conversion between element types. */
#pragma once

#include "kernels/kernel.h"
#include "tensor/dtype.h"

typedef struct hr_cast_job {
    hr_job base;
    uint32_t count;
    hr_dtype from, to;
} hr_cast_job;

extern const hr_kernel hr_cast_kernel;
