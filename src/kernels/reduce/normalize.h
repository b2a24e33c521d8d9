/* (x - mean) / stddev * scale + shift, where mean and stddev are given or are measured over groups
 * of elements. */
#pragma once

#include "kernels/reduce/groups.h"

/* The job's constants are the given means, then the given stddevs, as float. They are the second
 * and third arrays of groups.firsts. */
typedef struct hr_normalize_job {
    hr_groups_job groups;
    hr_dtype to;
    hr_walk elements;                    /* its array 0 gives the index of each element's group */
    uint32_t given_means, given_stddevs; /* counts; 0 to measure */
    bool spans_batch;                    /* each group is measured over all samples of the batch */
    int ddof;
    float epsilon, scale, shift;
} hr_normalize_job;

extern const hr_kernel hr_normalize_kernel;
