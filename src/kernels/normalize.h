/* (x - mean) / stddev * scale + shift, where mean and stddev are given or are measured over groups
 * of elements. Sums are in double and in a fixed order, so every device gets the same ones. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/strides.h"

/* The job's constants are the given means, then the given stddevs, as float. */
typedef struct hr_normalize_job {
    hr_job base;
    uint32_t count, groups, group_size;
    hr_dtype from, to;
    hr_walk elements; /* to each element's group, in the first array */
    hr_walk firsts;   /* to each group's first element, given mean and given stddev */
    hr_walk members;  /* from a group's first element to each of its elements */
    uint32_t given_means, given_stddevs; /* counts; 0 to measure */
    bool spans_batch;                    /* groups take in the same group of every sample */
    int ddof;
    float epsilon, scale, shift;
} hr_normalize_job;

extern const hr_kernel hr_normalize_kernel;
