/* Kernels that only move elements. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/strides.h"

/* Output element i is the first input's element at hr_walk_offset(walk, 0, i). */
typedef struct hr_gather_job {
    hr_job base;
    uint32_t count;
    int element_size;
    int32_t start;
    hr_walk walk;
} hr_gather_job;

/* Each output row is a row of each input, end to end. The job's constants are the inputs'
 * addresses, and then, as uint32, where each one's part of a row ends. */
typedef struct hr_join_job {
    hr_job base;
    uint32_t count, row_length;
    int element_size, input_count;
} hr_join_job;

/* The input is [outer][inner], and the output [outer][classes][inner]. */
typedef struct hr_one_hot_job {
    hr_job base;
    uint32_t count, classes, inner;
    hr_dtype from, to;
    double on, off;
} hr_one_hot_job;

#ifndef __CUDACC__
extern const hr_kernel hr_gather_kernel, hr_join_kernel, hr_one_hot_kernel;

/* Makes the job copy all of its input, which is like `tensor`. */
void hr_gather_job_copy(hr_gather_job *job, const hr_tensor *tensor);
#endif
