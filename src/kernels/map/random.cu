#include "kernels/map/random.h"

#include "kernels/convert.h"
#include "kernels/elementwise.h"
#include "kernels/filter/gaussian.h"

HR_INLINE double draw_in_range(const hr_random_job *job, double unit) {
    double value = job->low + (job->high - job->low) * unit;
    /* The range excludes its upper end, so rounding to float must not produce it. */
    bool reaches_end = job->dtype == HR_FLOAT32 && (float)value >= (float)job->high;
    return reaches_end ? job->low : value;
}

/* The logarithm of a gamma variate, by Marsaglia and Tsang's method. `draws` counts those taken. */
HR_INLINE double draw_log_gamma(hr_random random, double shape, uint32_t *draws) {
    double base = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
    double boost = shape < 1 ? log(1 - hr_random_unit(random, (*draws)++)) / shape : 0;
    for (;;) {
        double normal = hr_random_gaussian(random, *draws), root = 1 + normal / sqrt(9 * base);
        double cube = root * root * root, unit = 1 - hr_random_unit(random, (*draws)++);
        if (root > 0 && log(unit) < normal * normal / 2 + base * (1 - cube + log(cube)))
            return log(base * cube) + boost;
    }
}

/* An element needs any number of draws, so it gets a stream of its own. */
HR_CALLED double draw_beta(const hr_random_job *job, uint32_t index) {
    hr_random own = {hr_random_bits(job->random, index), index};
    uint32_t draws = 0;
    double first = draw_log_gamma(own, job->low, &draws);
    return 1 / (1 + exp(draw_log_gamma(own, job->high, &draws) - first));
}

HR_INLINE void draw_element(const hr_random_job *job, uint32_t index) {
    double unit = hr_random_unit(job->random, index), value;
    if (job->distribution == HR_COIN_FLIP)
        value = unit < job->high;
    else if (job->distribution == HR_UNIFORM_RANGE)
        value = draw_in_range(job, unit);
    else if (job->distribution == HR_NORMAL)
        value = job->low + job->high * hr_random_gaussian(job->random, index);
    else if (job->distribution == HR_BETA)
        value = draw_beta(job, index);
    else
        value = ((const double *)job->base.constants)[(int)(unit * job->choice_count)];
    hr_store_double(job->base.output[0], index, job->dtype, value);
}

HR_ELEMENTWISE_PASS(hr_random_pass, hr_random_job, draw_element);

#ifndef __CUDACC__
const hr_kernel hr_random_kernel = {.job_size = sizeof(hr_random_job), .passes = {&hr_random_pass}};
#endif
