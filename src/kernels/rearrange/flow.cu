#include "kernels/rearrange/flow.h"

enum { FLOW_THREADS = 256, FLOW_STEPS_A_PIXEL = 32 };

HR_INLINE uint32_t count_flow_rows(const hr_flow_move_job *job) {
    return job->rows;
}

HR_INLINE void frame_row_to_engine(const hr_flow_move_job *job, uint32_t row) {
    const int channels = job->move == HR_GRAY_TO_ENGINE ? 1 : 3;
    const uint8_t *from =
        (const uint8_t *)job->base.input[0] + (size_t)row * job->columns * channels;
    uint8_t *to = (uint8_t *)job->base.output[0] + row * job->pitch;
    HR_PARALLEL_FOR (i, 4 * job->columns) {
        const int c = (int)(i % 4), source = job->move == HR_BGR_TO_ENGINE ? 2 - c : c % channels;
        to[i] = c == 3 ? 255 : from[i / 4 * channels + source];
    }
}

HR_INLINE void hint_row_to_engine(const hr_flow_move_job *job, uint32_t row) {
    const float *from = (const float *)job->base.input[0] + (size_t)row * 2 * job->columns;
    int16_t *to = (int16_t *)((char *)job->base.output[0] + row * job->pitch);
    HR_PARALLEL_FOR (i, 2 * job->columns)
        to[i] = (int16_t)rintf(fminf(fmaxf(from[i] * FLOW_STEPS_A_PIXEL, INT16_MIN), INT16_MAX));
}

HR_INLINE void vector_row_from_engine(const hr_flow_move_job *job, uint32_t row) {
    const int16_t *from = (const int16_t *)((const char *)job->base.input[0] + row * job->pitch);
    float *to = (float *)job->base.output[0] + (size_t)row * 2 * job->columns;
    HR_PARALLEL_FOR (i, 2 * job->columns)
        to[i] = (float)from[i] / FLOW_STEPS_A_PIXEL;
}

HR_INLINE void move_flow_row(const hr_flow_move_job *job, uint32_t row, hr_unshared *unused) {
    if (job->move == HR_VECTORS_FROM_ENGINE)
        vector_row_from_engine(job, row);
    else if (job->move == HR_HINTS_TO_ENGINE)
        hint_row_to_engine(job, row);
    else
        frame_row_to_engine(job, row);
}

HR_PASS(hr_flow_move_pass, hr_flow_move_job, hr_unshared, FLOW_THREADS, count_flow_rows,
        move_flow_row);

#ifndef __CUDACC__
const hr_kernel hr_flow_move_kernel = {.job_size = sizeof(hr_flow_move_job),
                                       .passes = {&hr_flow_move_pass}};
#endif
