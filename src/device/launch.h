/* What a kernel launch is given. One launch serves a whole ragged batch. */
#pragma once

#include "base/portable.h"

typedef struct hr_launch {
    const char *jobs;
    const uint32_t *first_block; /* of each job, and one more entry for the total */
    uint32_t job_size, job_count;
} hr_launch;

/* Finds the job that owns a thread block. The block can do nothing until this search ends, so on
 * the GPU a warp tests 32 entries at once. */
HR_INLINE uint32_t hr_launch_find_job(hr_launch launch, uint32_t block) {
    uint32_t low = 0;
    for (uint32_t count = launch.job_count; count > 1;) {
#ifdef __CUDACC__
        uint32_t step = (count + 31) / 32, own = threadIdx.x % 32 * step;
        bool is_reached = own < count && __ldg(launch.first_block + low + own) <= block;
        uint32_t passed = (__popc(__ballot_sync(~0u, is_reached)) - 1) * step;
#else
        uint32_t step = (count + 1) / 2,
                 passed = launch.first_block[low + step] <= block ? step : 0;
#endif
        low += passed;
        count = (uint32_t)hr_min((int)step, (int)(count - passed));
    }
    return low;
}

/* One GPU entry point, and the same body compiled for the host. */
typedef struct hr_pass {
    const char *entry;
    int threads; /* a multiple of 32 */
    uint32_t (*count_blocks)(const void *job);
    void (*run_block_on_host)(const void *job, uint32_t block);
} hr_pass;
