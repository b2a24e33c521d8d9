#include "kernels/cast.h"

#include "kernels/convert.h"
#include "kernels/elementwise.h"

HR_INLINE void cast_element(const hr_cast_job *job, uint32_t index) {
    hr_convert_element(job->base.output[0], index, job->to, job->base.input[0], index, job->from);
}

HR_ELEMENTWISE_PASS(hr_cast_pass, hr_cast_job, cast_element);

#ifndef __CUDACC__
/* The usual case gets a loop that the compiler can vectorise. */
static void cast_on_cpu(const void *opaque) {
    const hr_cast_job *job = opaque;
    if (job->from != HR_UINT8 || job->to != HR_FLOAT32) {
        hr_pass_run_on_cpu(&hr_cast_pass, job);
        return;
    }
    const uint8_t *restrict from = job->base.input[0];
    float *restrict to = job->base.output[0];
    for (size_t i = 0, count = job->count; i < count; i++)
        to[i] = from[i];
}

const hr_kernel hr_cast_kernel = {
    .job_size = sizeof(hr_cast_job),
    .passes = {&hr_cast_pass},
    .run_on_cpu = cast_on_cpu,
};
#endif
