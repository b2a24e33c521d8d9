/* The scratch memory holds the peak of each part of the input. */
#include "kernels/signal/logarithm.h"

#include "kernels/spans.h"

enum { PEAK_THREADS = 256, MOST_PEAK_PARTS = 32, LEAST_PEAK_PART = 16384 };

typedef struct peak_space {
    float peaks[PEAK_THREADS];
} peak_space;

HR_INLINE uint32_t peak_part_length(const hr_logarithm_job *job) {
    return (uint32_t)hr_max((int)hr_divide_up(job->count, MOST_PEAK_PARTS), LEAST_PEAK_PART);
}

HR_INLINE uint32_t count_peak_parts(const hr_logarithm_job *job) {
    return job->divides_by_peak ? hr_divide_up(job->count, peak_part_length(job)) : 0;
}

HR_INLINE float largest_of(const float *values, uint32_t count) {
    float largest = 0;
    for (uint32_t i = 0; i < count; i++)
        largest = values[i] > largest ? values[i] : largest;
    return largest;
}

/* Each thread has one place of the shared memory to itself until the barrier. */
HR_INLINE void find_peak(const hr_logarithm_job *job, uint32_t part, peak_space *space) {
    const uint32_t length = peak_part_length(job), begin = part * length;
    const uint32_t end = job->count - begin < length ? job->count : begin + length;
    HR_PARALLEL_FOR (i, PEAK_THREADS)
        space->peaks[i] = 0;
    for (uint32_t first = begin; first < end; first += PEAK_THREADS) {
        const float *values = (const float *)job->base.input[0] + first;
        HR_PARALLEL_FOR (i, hr_min((int)(end - first), PEAK_THREADS))
            space->peaks[i] = values[i] > space->peaks[i] ? values[i] : space->peaks[i];
    }
    hr_barrier();
    HR_PARALLEL_FOR (first_thread, 1)
        ((float *)job->base.scratch)[part] = largest_of(space->peaks, PEAK_THREADS);
}

HR_PASS(hr_peak_pass, hr_logarithm_job, peak_space, PEAK_THREADS, count_peak_parts, find_peak);

HR_INLINE void take_logarithms(const hr_logarithm_job *job, hr_row_span span) {
    const float *__restrict__ from = (const float *)job->base.input[0];
    float *__restrict__ to = (float *)job->base.output[0];
    const float peak = largest_of((const float *)job->base.scratch, count_peak_parts(job));
    hr_logarithm_formula formula = job->formula;
    if (peak > 0) /* the inverse of a subnormal peak would be infinite */
        formula.scale = 1 / (peak > 0x1p-126F ? peak : 0x1p-126F);
    HR_SPAN_FOR (i, span, span.begin, span.end)
        to[i] = hr_take_logarithm(formula, from[i]);
}

HR_SPAN_PASS(hr_logarithm_pass, hr_logarithm_job, HR_ONE_ROW, take_logarithms);

#ifndef __CUDACC__
static size_t logarithm_scratch_bytes(const void *job) {
    return count_peak_parts(job) * sizeof(float);
}

const hr_kernel hr_logarithm_kernel = {
    .job_size = sizeof(hr_logarithm_job),
    .passes = {&hr_peak_pass, &hr_logarithm_pass},
    .scratch_bytes = logarithm_scratch_bytes,
};
#endif
