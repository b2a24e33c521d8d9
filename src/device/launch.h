/* What a kernel launch is given. One launch serves a whole ragged batch. */
#pragma once

#include "base/portable.h"

typedef struct hr_launch {
    const char *jobs;
    const uint32_t *first_block; /* of each job, and one more entry for the total */
    uint32_t job_size, job_count;
} hr_launch;

/* The job that owns a thread block. */
HR_INLINE uint32_t hr_launch_find_job(hr_launch launch, uint32_t block) {
    uint32_t low = 0, high = launch.job_count;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        if (launch.first_block[middle] <= block)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* One GPU entry point, and the same body compiled for the host. */
typedef struct hr_pass {
    const char *entry;
    int threads;
    uint32_t (*count_blocks)(const void *job);
    void (*run_block_on_host)(const void *job, uint32_t block);
} hr_pass;
