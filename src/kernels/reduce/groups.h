/* Measuring groups of elements, for reductions and normalising. Sums are in a fixed order, so every
 * device gets the same ones. */
#pragma once

#include "kernels/convert.h"
#include "kernels/kernel.h"
#include "kernels/strides.h"

typedef enum hr_measure {
    HR_MEASURE_NOTHING,
    HR_MEASURE_MOMENTS,  /* the sum, and the sum of squares */
    HR_MEASURE_EXTREMES, /* the least and the greatest */
    /* These measures are for integers that a double would round. The sum wraps, and no sum of
     * squares is taken. */
    HR_MEASURE_WHOLE_SUM,
    HR_MEASURE_WHOLE_EXTREMES,
} hr_measure;

typedef union hr_totals {
    double reals[2];
    int64_t wholes[2]; /* extremes of uint64 have their top bit flipped */
} hr_totals;

/* The first member of a job that has hr_groups_pass and hr_group_tiles_pass as its first passes.
 * Its scratch memory starts with the totals of each group's parts. */
typedef struct hr_groups_job {
    hr_job base;
    hr_dtype from;
    hr_measure measure;
    uint32_t count, groups, group_size;
    uint32_t parts;  /* how many parts a group is split into, or 0 if it is small */
    uint32_t inner;  /* if not 0, the input is [groups / inner][group_size][inner], in tiles */
    hr_walk firsts;  /* its array 0 gives the offset of each group's first element */
    hr_walk members; /* from there to each of its elements */
} hr_groups_job;

HR_INLINE hr_totals hr_no_totals(hr_measure measure) {
    hr_totals totals = {{0, 0}};
    if (measure == HR_MEASURE_EXTREMES) {
        totals.reals[0] = INFINITY;
        totals.reals[1] = -INFINITY;
    } else if (measure == HR_MEASURE_WHOLE_EXTREMES) {
        totals.wholes[0] = INT64_MAX;
        totals.wholes[1] = INT64_MIN;
    }
    return totals;
}

/* Combines two partial values of total `k`, for moments or extremes. */
HR_INLINE double hr_join_reals(hr_measure measure, int k, double total, double other) {
    if (measure == HR_MEASURE_MOMENTS)
        return total + other;
    return (k ? other > total : other < total) ? other : total;
}

HR_INLINE hr_totals hr_join_totals(hr_measure measure, hr_totals a, hr_totals b) {
    for (int k = 0; k < 2; k++) {
        if (measure < HR_MEASURE_WHOLE_SUM)
            a.reals[k] = hr_join_reals(measure, k, a.reals[k], b.reals[k]);
        else if (measure == HR_MEASURE_WHOLE_SUM)
            a.wholes[k] = (int64_t)((uint64_t)a.wholes[k] + (uint64_t)b.wholes[k]);
        else if (k ? b.wholes[k] > a.wholes[k] : b.wholes[k] < a.wholes[k])
            a.wholes[k] = b.wholes[k];
    }
    return a;
}

HR_INLINE hr_totals hr_totals_of_element(const hr_groups_job *job, uint32_t index) {
    hr_totals t;
    if (job->measure < HR_MEASURE_WHOLE_SUM) {
        t.reals[0] = hr_load_double(job->base.input[0], index, job->from);
        t.reals[1] = job->measure == HR_MEASURE_MOMENTS ? t.reals[0] * t.reals[0] : t.reals[0];
    } else {
        bool is_unsigned = job->from == HR_UINT64;
        t.wholes[0] = t.wholes[1] =
            hr_load_integer(job->base.input[0], index, is_unsigned ? HR_INT64 : job->from) ^
            (is_unsigned && job->measure == HR_MEASURE_WHOLE_EXTREMES ? INT64_MIN : 0);
    }
    return t;
}

/* Measures every `step`th element of a group, from `member` on. */
HR_INLINE hr_totals hr_measure_members(const hr_groups_job *job, uint32_t group, uint32_t member,
                                       uint32_t step) {
    hr_totals totals = hr_no_totals(job->measure);
    int32_t first = hr_walk_offset(&job->firsts, 0, group);
    for (; member < job->group_size; member += step)
        totals =
            hr_join_totals(job->measure, totals,
                           hr_totals_of_element(
                               job, (uint32_t)(first + hr_walk_offset(&job->members, 0, member))));
    return totals;
}

/* A group's totals, for a pass that runs after the measuring ones. */
HR_INLINE hr_totals hr_group_totals(const hr_groups_job *job, uint32_t group) {
    if (!job->parts && job->measure != HR_MEASURE_NOTHING)
        return hr_measure_members(job, group, 0, 1);
    hr_totals totals = hr_no_totals(job->measure);
    for (uint32_t i = 0; i < job->parts; i++)
        totals = hr_join_totals(job->measure, totals,
                                ((const hr_totals *)job->base.scratch)[group * job->parts + i]);
    return totals;
}

HR_INLINE size_t hr_groups_scratch_bytes(const hr_groups_job *job) {
    return (size_t)job->groups * job->parts * sizeof(hr_totals);
}

/* The sum of squared distances from `centre`, of `size` elements with these moments. */
HR_INLINE double hr_squares_about(hr_totals moments, double size, double centre) {
    double squares = moments.reals[1] - centre * (2 * moments.reals[0] - size * centre);
    return squares < 0 ? 0 : squares;
}

#ifndef __CUDACC__
extern const hr_pass hr_groups_pass, hr_group_tiles_pass;

/* `reduced` has a bit for each dimension that a group runs along. The two tables may be NULL;
 * otherwise they broadcast to the input, and are the next arrays of job->firsts. */
void hr_groups_job_init(hr_groups_job *job, const hr_tensor *input, unsigned reduced,
                        hr_measure measure, const hr_tensor *const tables[2]);
#endif
