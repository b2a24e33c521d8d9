/* Dequantising and transforming the blocks that the region needs, one a thread. A thread block
 * takes a group of them. */
#pragma once

#include "codecs/jpeg/scratch.h"

enum { BLOCK_THREADS = 128 };

/* Element [i][thread], so that each thread keeps to one bank. It is a union because each value is
 * written by itself, through `coefficient_at`, and both are read as one word. */
typedef union coefficient_pair {
    int16_t values[2];
    uint32_t both;
} coefficient_pair;

typedef struct __attribute__((aligned(8))) zigzag_step {
    int quantizer;
    uint32_t offset; /* in bytes, from a thread's first coefficient */
} zigzag_step;

typedef struct block_space {
    zigzag_step steps[64];
    coefficient_pair coefficients[32][BLOCK_THREADS];
} block_space;

/* Zero only if `value` is safe. */
HR_INLINE uint32_t excess_of(int value) {
    return (uint32_t)(value < 0 ? -value : value) & ~(uint32_t)JPEG_LARGEST_SAFE_VALUE;
}

HR_INLINE int16_t *coefficient_at(block_space *space, uint32_t thread, zigzag_step step) {
    return (int16_t *)((char *)space + offsetof(block_space, coefficients) +
                       thread * sizeof(coefficient_pair) + step.offset);
}

HR_INLINE uint32_t put_coefficient(block_space *space, uint32_t thread, uint32_t zigzag,
                                   int value) {
    const zigzag_step step = space->steps[zigzag];
    value *= step.quantizer;
    *coefficient_at(space, thread, step) = (int16_t)value;
    return excess_of(value);
}

HR_INLINE bool transform_block(const block_space *space, uint32_t thread, uint8_t *to,
                               uint32_t stride) {
    int v[64];
    uint32_t excess = 0;
    HR_UNROLL
    for (int i = 0; i < 64; i++)
        v[i] = (int16_t)(space->coefficients[i / 2][thread].both >> (i % 2 * 16));
    HR_UNROLL
    for (int column = 0; column < 8; column++)
        jpeg_inverse_transform(v + column, 8, 1 << 10, 11);
    HR_UNROLL
    for (int i = 0; i < 64; i++)
        excess |= excess_of(v[i]);
    if (excess)
        return false;
    HR_UNROLL
    for (size_t row = 0; row < 8; row++) {
        jpeg_inverse_transform(v + 8 * row, 1, (1 << 17) + (128 << 18), 18);
        *(uint64_t *)(to + row * stride) =
            hr_pack_bytes(v + 8 * row) | (uint64_t)hr_pack_bytes(v + 8 * row + 4) << 32;
    }
    return true;
}

HR_INLINE uint32_t needed_blocks_of(const hr_jpeg_component *c) {
    return (uint32_t)((c->blocks.bottom - c->blocks.top) * (c->blocks.right - c->blocks.left));
}

HR_INLINE uint8_t *block_samples(const hr_jpeg_job *job, const hr_jpeg_component *c,
                                 uint32_t index) {
    uint32_t stride = jpeg_plane_stride(c), row = index / (stride / 8),
             column = index % (stride / 8);
    return (uint8_t *)job->base.scratch + c->plane_at + 8 * ((size_t)row * stride + column);
}

HR_INLINE uint32_t groups_of(const hr_jpeg_component *c) {
    return hr_divide_up(needed_blocks_of(c), BLOCK_THREADS);
}

HR_INLINE uint32_t count_block_groups(const hr_jpeg_job *job) {
    uint32_t groups = 0;
    for (int i = 0; i < job->output_components; i++)
        groups += groups_of(&job->components[i]);
    return groups;
}

/* A group keeps to one component, so that its blocks take about equally long. Gives that component,
 * and makes `group` count from its first. */
HR_INLINE uint32_t find_group_component(const hr_jpeg_job *job, uint32_t *group) {
    uint32_t component = 0;
    while (*group >= groups_of(&job->components[component]))
        *group -= groups_of(&job->components[component++]);
    return component;
}

/* The caller adds the barrier. */
HR_INLINE void load_steps(const hr_jpeg_job *job, const hr_jpeg_component *c, block_space *space) {
    HR_PARALLEL_FOR (i, 64) {
        const uint32_t natural = jpeg_natural_order[i];
        space->steps[i].quantizer = (int)jpeg_quantizer(job, c, i);
        space->steps[i].offset =
            natural / 2 * (uint32_t)sizeof space->coefficients[0] + natural % 2 * 2;
    }
}

HR_INLINE void transform_group(const hr_jpeg_job *job, const hr_jpeg_component *c, uint32_t first,
                               int count, const block_space *space) {
    hr_barrier(); /* threads finish decoding one by one, and must transform together */
    HR_PARALLEL_FOR (i, count)
        if (!transform_block(space, i, block_samples(job, c, first + i), jpeg_plane_stride(c)))
            jpeg_progress_of(job)->bad_values = 1;
}
