/* Converting uint8 pixels between colour spaces. */
#pragma once

#include "kernels/colour/colour.h"
#include "kernels/kernel.h"

typedef struct hr_colour_space_job {
    hr_job base;
    uint32_t count; /* of pixels */
    hr_colour from, to;
} hr_colour_space_job;

extern const hr_kernel hr_colour_space_kernel;
