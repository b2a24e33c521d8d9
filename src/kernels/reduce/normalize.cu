#include "kernels/reduce/normalize.h"

#include "kernels/elementwise.h"
#include "kernels/map/strips.h"

typedef struct group_map {
    float mean, multiplier;
} group_map;

HR_INLINE uint32_t count_groups(const hr_normalize_job *job) {
    return job->groups.groups;
}

/* The scratch memory holds these three after the groups' own. */
HR_INLINE hr_totals *totals_of(const hr_normalize_job *job) {
    return (hr_totals *)(job->groups.base.scratch + hr_groups_scratch_bytes(&job->groups));
}

HR_INLINE group_map *maps_of(const hr_normalize_job *job) {
    return (group_map *)(totals_of(job) + count_groups(job));
}

/* How many elements a group has in the whole batch. */
HR_INLINE double *batch_group_size_of(const hr_normalize_job *job) {
    return (double *)(maps_of(job) + count_groups(job));
}

HR_INLINE void sum_group(const hr_normalize_job *job, uint32_t group) {
    totals_of(job)[group] = hr_group_totals(&job->groups, group);
}

HR_EACH_PASS(hr_normalize_totals_pass, hr_normalize_job, count_groups, sum_group);

HR_INLINE uint32_t count_batch_groups(const hr_normalize_job *job) {
    return job->spans_batch ? count_groups(job) : 0;
}

/* The first job adds up the batch, in the samples' order, and keeps the totals in place of its own.
 */
HR_INLINE void sum_batch_group(const hr_normalize_job *job, uint32_t group) {
    const hr_normalize_job *peers = (const hr_normalize_job *)job->groups.base.batch;
    if (job != peers)
        return;
    hr_totals moments = hr_no_totals(HR_MEASURE_MOMENTS);
    double size = 0;
    for (uint32_t i = 0; i < job->groups.base.batch_size; i++) {
        moments = hr_join_totals(HR_MEASURE_MOMENTS, moments, totals_of(&peers[i])[group]);
        size += peers[i].groups.group_size;
    }
    totals_of(job)[group] = moments;
    if (group == 0)
        *batch_group_size_of(job) = size;
}

HR_EACH_PASS(hr_normalize_batch_pass, hr_normalize_job, count_batch_groups, sum_batch_group);

HR_INLINE void map_group(const hr_normalize_job *job, uint32_t group) {
    const hr_job *base = &job->groups.base;
    const hr_normalize_job *keeper = job->spans_batch ? (const hr_normalize_job *)base->batch : job;
    hr_totals moments = totals_of(keeper)[group];
    double size = job->spans_batch ? *batch_group_size_of(keeper) : job->groups.group_size;
    double variance = 0;
    const float *given = (const float *)base->constants;
    double mean = job->given_means ? given[hr_walk_offset(&job->groups.firsts, 1, group)]
                                   : moments.reals[0] / size;
    if (job->given_stddevs) {
        variance = given[job->given_means + hr_walk_offset(&job->groups.firsts, 2, group)];
        variance *= variance;
    } else if (size > job->ddof) {
        variance = hr_squares_about(moments, size, mean) / (size - job->ddof);
    }
    variance += job->epsilon;
    group_map map = {(float)mean, variance > 0 ? (float)(job->scale / sqrt(variance)) : 0};
    maps_of(job)[group] = map;
}

HR_EACH_PASS(hr_normalize_maps_pass, hr_normalize_job, count_groups, map_group);

/* Consecutive strips usually cover the same groups: a single group, or a few channels in turn. */
HR_INLINE void normalize_span(const hr_normalize_job *job, hr_row_span span) {
    const hr_walk *walk = &job->elements;
    const group_map *maps = maps_of(job);
    int strip = HR_STRIP_LENGTH(span), period = walk->ndim == 2 ? (int)walk->extents[1] : 1;
    bool repeats = walk->ndim <= 2 && !walk->strides[0][0] && period <= strip;
    strip -= repeats ? strip % period : 0;
    float means[HR_STRIP_ITEMS], multipliers[HR_STRIP_ITEMS], values[HR_STRIP_ITEMS],
        shift = job->shift;
    for (int first = span.begin, length; (length = hr_min(span.end - first, strip)) > 0;
         first += length) {
        HR_STRIP_FOR (item, i, span, 0, repeats && first > span.begin ? 0 : length) {
            group_map map = maps[hr_walk_offset(walk, 0, (uint32_t)(first + i))];
            means[item] = map.mean;
            multipliers[item] = map.multiplier;
        }
        hr_load_strip(values, span, length, job->groups.base.input[0], (size_t)first,
                      job->groups.from);
        HR_STRIP_FOR (item, i, span, 0, length)
            values[item] = (values[item] - means[item]) * multipliers[item] + shift;
        hr_store_strip(values, span, length, job->groups.base.output[0], (size_t)first, job->to);
    }
}

HR_INLINE hr_rows normalized_rows(const hr_normalize_job *job) {
    return HR_ONE_ROW(&job->groups);
}

HR_SPAN_PASS(hr_normalize_pass, hr_normalize_job, normalized_rows, normalize_span);

#ifndef __CUDACC__
static size_t normalize_scratch_bytes(const void *job) {
    return hr_groups_scratch_bytes(job) +
           count_groups(job) * (sizeof(hr_totals) + sizeof(group_map)) + sizeof(double);
}

const hr_kernel hr_normalize_kernel = {
    .job_size = sizeof(hr_normalize_job),
    .passes = {&hr_groups_pass, &hr_group_tiles_pass, &hr_normalize_totals_pass,
               &hr_normalize_batch_pass, &hr_normalize_maps_pass, &hr_normalize_pass},
    .scratch_bytes = normalize_scratch_bytes,
};
#endif
