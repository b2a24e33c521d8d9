/* Moving frames and vectors between packed tensors and the optical flow engine's buffers. */
#pragma once

#include "kernels/kernel.h"

typedef enum hr_flow_move {
    HR_RGB_TO_ENGINE,
    HR_BGR_TO_ENGINE,
    HR_GRAY_TO_ENGINE,
    HR_HINTS_TO_ENGINE,     /* from float32 pairs, in pixels */
    HR_VECTORS_FROM_ENGINE, /* to the same */
} hr_flow_move;

typedef struct hr_flow_move_job {
    hr_job base;
    hr_flow_move move;
    uint32_t rows, columns;
    size_t pitch; /* of the engine's buffer, in bytes */
} hr_flow_move_job;

extern const hr_kernel hr_flow_move_kernel;
