#include "kernels/reduce/reduce.h"

#include "kernels/elementwise.h"

HR_INLINE double reduce_reals(const hr_reduce_job *job, hr_totals totals, uint32_t group) {
    double size = job->groups.group_size;
    if (job->reduction <= HR_REDUCE_SUM)
        return job->reduction == HR_REDUCE_MAX ? totals.reals[1] : totals.reals[0];
    if (job->reduction == HR_REDUCE_MEAN)
        return totals.reals[0] / size;
    double squares = totals.reals[1];
    if (job->centres)
        squares = hr_squares_about(totals, size,
                                   hr_load_double(job->groups.base.input[1],
                                                  job->centres > 1 ? group : 0, job->centre_type));
    squares /= size - job->ddof;
    return job->reduction == HR_REDUCE_RMS ? sqrt(squares) : squares;
}

HR_INLINE void reduce_group(const hr_reduce_job *job, uint32_t group) {
    hr_totals totals = hr_group_totals(&job->groups, group);
    void *output = job->groups.base.output[0];
    int64_t whole = job->reduction == HR_REDUCE_MAX ? totals.wholes[1] : totals.wholes[0];
    if (job->groups.measure == HR_MEASURE_WHOLE_SUM) {
        hr_store_wrapped(output, group, hr_dtype_size(job->to), (uint64_t)whole);
    } else if (job->groups.measure == HR_MEASURE_WHOLE_EXTREMES) {
        bool is_flipped = job->to == HR_UINT64;
        hr_store_integer(output, group, is_flipped ? HR_INT64 : job->to,
                         is_flipped ? whole ^ INT64_MIN : whole);
    } else {
        double value = reduce_reals(job, totals, group);
        hr_store_double(output, group, job->to, hr_dtype_is_float(job->to) ? value : trunc(value));
    }
}

HR_INLINE uint32_t count_reduced(const hr_reduce_job *job) {
    return job->groups.groups;
}

HR_EACH_PASS(hr_reduce_pass, hr_reduce_job, count_reduced, reduce_group);

#ifndef __CUDACC__
static size_t reduce_scratch_bytes(const void *job) {
    return hr_groups_scratch_bytes(job);
}

const hr_kernel hr_reduce_kernel = {
    .job_size = sizeof(hr_reduce_job),
    .passes = {&hr_groups_pass, &hr_group_tiles_pass, &hr_reduce_pass},
    .scratch_bytes = reduce_scratch_bytes,
};
#endif
