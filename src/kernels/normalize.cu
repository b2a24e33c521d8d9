#include "kernels/normalize.h"

#include "kernels/convert.h"
#include "kernels/elementwise.h"

enum { ELEMENTS_PER_PART = 128 };

typedef struct moments {
    double sum, squares;
} moments;

typedef struct group_map {
    float mean, multiplier;
} group_map;

HR_INLINE uint32_t parts_per_group(const hr_normalize_job *job) {
    return job->given_means && job->given_stddevs
               ? 0
               : hr_divide_up(job->group_size, ELEMENTS_PER_PART);
}

HR_INLINE uint32_t count_groups(const hr_normalize_job *job) {
    return job->groups;
}

HR_INLINE uint32_t count_parts(const hr_normalize_job *job) {
    return job->groups * parts_per_group(job);
}

/* The scratch memory holds these three arrays in turn. */
HR_INLINE moments *totals_of(const hr_normalize_job *job) {
    return (moments *)job->base.scratch;
}

HR_INLINE moments *parts_of(const hr_normalize_job *job) {
    return totals_of(job) + job->groups;
}

HR_INLINE group_map *maps_of(const hr_normalize_job *job) {
    return (group_map *)(parts_of(job) + count_parts(job));
}

/* Parts interleave, so that neighbouring threads read neighbouring elements. */
HR_INLINE void sum_part(const hr_normalize_job *job, uint32_t index) {
    uint32_t parts = (uint32_t)hr_max((int)parts_per_group(job), 1);
    int32_t first, member;
    hr_walk_offsets(&job->firsts, index / parts, 1, &first);
    moments m = {0, 0};
    for (uint32_t i = index % parts; i < job->group_size; i += parts) {
        hr_walk_offsets(&job->members, i, 1, &member);
        double value = hr_load_double(job->base.input[0], (uint32_t)(first + member), job->from);
        m.sum += value;
        m.squares += value * value;
    }
    parts_of(job)[index] = m;
}

HR_EACH_PASS(hr_normalize_parts_pass, hr_normalize_job, count_parts, sum_part);

HR_INLINE void sum_group(const hr_normalize_job *job, uint32_t group) {
    moments m = {0, 0};
    for (uint32_t i = 0, parts = parts_per_group(job); i < parts; i++) {
        m.sum += parts_of(job)[group * parts + i].sum;
        m.squares += parts_of(job)[group * parts + i].squares;
    }
    totals_of(job)[group] = m;
}

HR_EACH_PASS(hr_normalize_totals_pass, hr_normalize_job, count_groups, sum_group);

HR_INLINE void map_group(const hr_normalize_job *job, uint32_t group) {
    const hr_normalize_job *peers =
        job->spans_batch ? (const hr_normalize_job *)job->base.batch : job;
    double sum = 0, squares = 0, size = 0;
    for (uint32_t i = 0; i < (job->spans_batch ? job->base.batch_size : 1); i++) {
        sum += totals_of(&peers[i])[group].sum;
        squares += totals_of(&peers[i])[group].squares;
        size += peers[i].group_size;
    }
    int32_t at[HR_WALK_ARRAYS];
    hr_walk_offsets(&job->firsts, group, HR_WALK_ARRAYS, at);
    const float *means = (const float *)job->base.constants;
    double mean = job->given_means ? means[at[1]] : sum / size, variance = 0;
    if (job->given_stddevs)
        variance = (double)means[job->given_means + at[2]] * means[job->given_means + at[2]];
    else if (size > job->ddof)
        variance = fmax(squares - mean * (2 * sum - size * mean), 0.0) / (size - job->ddof);
    variance += job->epsilon;
    group_map map = {(float)mean, variance > 0 ? (float)(job->scale / sqrt(variance)) : 0};
    maps_of(job)[group] = map;
}

HR_EACH_PASS(hr_normalize_maps_pass, hr_normalize_job, count_groups, map_group);

HR_INLINE void normalize_element(const hr_normalize_job *job, uint32_t index) {
    int32_t group;
    hr_walk_offsets(&job->elements, index, 1, &group);
    group_map map = maps_of(job)[group];
    float value = hr_load_float(job->base.input[0], index, job->from);
    hr_store_float(job->base.output[0], index, job->to,
                   (value - map.mean) * map.multiplier + job->shift);
}

HR_ELEMENTWISE_PASS(hr_normalize_pass, hr_normalize_job, normalize_element);

#ifndef __CUDACC__
static size_t normalize_scratch_bytes(const void *opaque) {
    const hr_normalize_job *job = opaque;
    return job->groups * (sizeof(moments) + sizeof(group_map)) + count_parts(job) * sizeof(moments);
}

const hr_kernel hr_normalize_kernel = {
    .job_size = sizeof(hr_normalize_job),
    .passes = {&hr_normalize_parts_pass, &hr_normalize_totals_pass, &hr_normalize_maps_pass,
               &hr_normalize_pass},
    .scratch_bytes = normalize_scratch_bytes,
};
#endif
