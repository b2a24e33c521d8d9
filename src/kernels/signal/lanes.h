/* Working on a tile of frames at once, with one frame in each lane.
 *
 * A tile's buffer is [item][lane] floats. On the CPU an hr_lanes is a vector of all the lanes, and
 * on the GPU it is the one lane that the thread has. Every lane gets the same arithmetic either
 * way, so the results have the same bits. */
#pragma once

#include "kernels/kernel.h"

enum { HR_LANES = 8 };

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#ifdef __CUDACC__

typedef float hr_lanes;
#define HR_OWN_LANE (threadIdx.x % HR_LANES)
#define HR_LANES_FOR(item, count)                                                                  \
    for (uint32_t item = threadIdx.x / HR_LANES; item < (count); item += blockDim.x / HR_LANES)
/* Lane i gets `from`[i * step]. */
#define HR_GATHER_LANES(from, step) ((from)[HR_OWN_LANE * (step)])

/* Whether the flag of any of the block's threads is set. Every thread calls it. */
HR_INLINE bool hr_any_thread_has(bool flag) {
    return __syncthreads_or(flag);
}

#else

typedef float hr_lanes __attribute__((vector_size(HR_LANES * sizeof(float)), aligned(4)));
#define HR_OWN_LANE 0
#define HR_LANES_FOR(item, count)                                                                  \
    for (uint32_t item = 0, item##_end = (count); item < item##_end; item++)
#define HR_GATHER_LANES(from, step)                                                                \
    ((hr_lanes){(from)[0], (from)[step], (from)[2 * (step)], (from)[3 * (step)],                   \
                (from)[4 * (step)], (from)[5 * (step)], (from)[6 * (step)], (from)[7 * (step)]})

HR_INLINE bool hr_any_thread_has(bool flag) {
    return flag;
}

#endif
/* NOLINTEND(bugprone-macro-parentheses) */

HR_INLINE hr_lanes *hr_lanes_at(float *buffer, size_t item) {
    return (hr_lanes *)(buffer + item * HR_LANES + HR_OWN_LANE);
}

/* Each step of a tile reads one buffer and writes the other. */
typedef struct hr_tile_buffers {
    float *full, *spare;
} hr_tile_buffers;

/* Every thread calls it, once the spare buffer has been written. */
HR_INLINE void hr_swap_tile_buffers(hr_tile_buffers *buffers) {
    float *written = buffers->spare;
    buffers->spare = buffers->full;
    buffers->full = written;
    hr_barrier();
}
