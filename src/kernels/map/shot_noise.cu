#include "kernels/map/shot_noise.h"

#include "kernels/elementwise.h"
#include "kernels/filter/gaussian.h"
#include "kernels/map/strips.h"

enum { LEAST_MEAN_TO_REJECT = 24 };

/* exp(-x) for x up to LEAST_MEAN_TO_REJECT, within 1e-11 of its value, the same on every device. */
HR_INLINE double exp_of_minus(double x) {
    double part = x / 256, value = 1;
    HR_UNROLL
    for (int n = 8; n > 0; n--)
        value = 1 - value * (part * (1.0 / n));
    for (int i = 0; i < 8; i++)
        value *= value;
    return value;
}

/* Walks up the distribution until it has passed a uniform number. */
HR_INLINE double count_by_inversion(hr_random random, uint32_t index, double mean) {
    double left = hr_random_unit(random, index), chance = exp_of_minus(mean);
    int count = 0;
    for (; left >= chance && count < 4 * LEAST_MEAN_TO_REJECT; chance *= mean / ++count)
        left -= chance;
    return count;
}

/* The logarithm of the chance of `count`, by Stirling's series. */
HR_INLINE double log_chance(double count, double mean) {
    if (count == 0)
        return -mean;
    return count * hr_logarithm(mean / count) + (count - mean) -
           hr_logarithm(6.283185307179586 * count) / 2 -
           (1.0 / 12 - 1 / (360 * count * count)) / count;
}

/* Hoermann's transformed rejection with squeeze (1993). */
HR_CALLED double count_by_rejection(hr_random random, uint32_t index, double mean) {
    const double b = 0.931 + 2.53 * sqrt(mean), a = 0.02483 * b - 0.059;
    for (uint64_t attempt = 0;; attempt++) {
        uint64_t bits = hr_random_bits(random, attempt << 32 | index);
        double u = ((uint32_t)bits + 0.5) * 0x1p-32 - 0.5,
               v = ((uint32_t)(bits >> 32) + 0.5) * 0x1p-32;
        double edge = 0.5 - fabs(u), count = floor((2 * a / edge + b) * u + mean + 0.43);
        if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2))
            return count;
        if (count >= 0 && (edge >= 0.013 || v <= edge) &&
            hr_logarithm(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)) <=
                log_chance(count, mean))
            return count;
    }
}

HR_INLINE void add_shot_noise(const hr_shot_noise_job *job, uint32_t index) {
    double mean = hr_load_value(job->base.input[0], index, job->dtype) / (double)job->step;
    if (job->step == 0 || !(mean < 1e9)) { /* past this, the noise is below 1 in 30,000 */
        hr_copy_element(job->base.output[0], index, job->base.input[0], index,
                        hr_dtype_size(job->dtype));
        return;
    }
    double count = mean < LEAST_MEAN_TO_REJECT
                       ? count_by_inversion(job->random, index, mean > 0 ? mean : 0)
                       : count_by_rejection(job->random, index, mean);
    hr_store_value(job->base.output[0], index, job->dtype, (float)(count * job->step));
}

HR_ELEMENTWISE_PASS(hr_shot_noise_pass, hr_shot_noise_job, add_shot_noise);

#ifndef __CUDACC__
const hr_kernel hr_shot_noise_kernel = {.job_size = sizeof(hr_shot_noise_job),
                                        .passes = {&hr_shot_noise_pass}};
#endif
