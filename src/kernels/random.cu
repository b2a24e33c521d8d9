#include "kernels/random.h"

#include "kernels/convert.h"
#include "kernels/elementwise.h"

HR_INLINE double draw_in_range(const hr_random_job *job, double unit) {
    double value = job->low + (job->high - job->low) * unit;
    /* Rounding to float must not reach the open end. */
    bool reaches_end = job->dtype == HR_FLOAT32 && (float)value >= (float)job->high;
    return reaches_end ? job->low : value;
}

HR_INLINE void draw_element(const hr_random_job *job, uint32_t index) {
    double unit = hr_random_unit(job->random, index), value;
    if (job->distribution == HR_COIN_FLIP)
        value = unit < job->high;
    else if (job->distribution == HR_UNIFORM_RANGE)
        value = draw_in_range(job, unit);
    else
        value = ((const double *)job->base.constants)[(int)(unit * job->choice_count)];
    hr_store_double(job->base.output[0], index, job->dtype, value);
}

HR_ELEMENTWISE_PASS(hr_random_pass, hr_random_job, draw_element);

#ifndef __CUDACC__
const hr_kernel hr_random_kernel = {.job_size = sizeof(hr_random_job), .passes = {&hr_random_pass}};
#endif
