/* Kernels that compute each element on its own. */
#pragma once

#include "kernels/kernel.h"

enum { HR_ELEMENTS_PER_BLOCK = 4096 };

/* Defines the pass `name` from `element(job, index)`. The job has a uint32_t `count`. */
#define HR_ELEMENTWISE_PASS(name, job_type, element)                                               \
    HR_INLINE uint32_t name##_count(const job_type *job) {                                         \
        return hr_divide_up(job->count, HR_ELEMENTS_PER_BLOCK);                                    \
    }                                                                                              \
    HR_INLINE void name##_body(const job_type *job, uint32_t block, hr_unshared *shared) {         \
        const job_type copy = *job; /* stores cannot alias it, so it stays in registers */         \
        uint32_t first = block * HR_ELEMENTS_PER_BLOCK;                                            \
        HR_PARALLEL_FOR (i, hr_min((int)(copy.count - first), HR_ELEMENTS_PER_BLOCK))              \
            element(&copy, first + i);                                                             \
    }                                                                                              \
    HR_PASS(name, job_type, hr_unshared, 256, name##_count, name##_body)
