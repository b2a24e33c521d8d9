/* Kernels that compute each element on its own. */
#pragma once

#include "kernels/kernel.h"

enum { HR_ELEMENTS_PER_BLOCK = 2048 };

/* Defines the pass `name`, which calls `element(job, index)` for each index below `count(job)`. */
#define HR_EACH_PASS(name, job_type, count, element)                                               \
    HR_INLINE uint32_t name##_count(const job_type *job) {                                         \
        return hr_divide_up(count(job), HR_ELEMENTS_PER_BLOCK);                                    \
    }                                                                                              \
    HR_INLINE void name##_body(const job_type *__restrict__ job, uint32_t block,                   \
                               hr_unshared *shared) {                                              \
        uint32_t first = block * HR_ELEMENTS_PER_BLOCK;                                            \
        int here = hr_min((int)(count(job) - first), HR_ELEMENTS_PER_BLOCK);                       \
        HR_PARALLEL_FOR (i, here)                                                                  \
            element(job, first + i);                                                               \
    }                                                                                              \
    HR_PASS(name, job_type, hr_unshared, 256, name##_count, name##_body)

#define HR_COUNT_FIELD(job) ((job)->count)

/* The same, for a job with a uint32_t `count`. */
#define HR_ELEMENTWISE_PASS(name, job_type, element)                                               \
    HR_EACH_PASS(name, job_type, HR_COUNT_FIELD, element)
