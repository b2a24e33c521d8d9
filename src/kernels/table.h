/* Looking bytes up in a table of 256 entries, a tile for each block. */
#pragma once

#include "kernels/block.h"

enum { HR_TABLE_THREADS = 256, HR_TABLE_TILE = 8192 };

typedef struct __attribute__((aligned(16))) hr_table_space {
    uint32_t entries[256];
} hr_table_space;

/* `size` is a constant. */
HR_INLINE void hr_look_up_as(const uint32_t *entries, const uint8_t *__restrict__ from,
                             void *__restrict__ to, uint32_t count, uint32_t stride, int size) {
    HR_UNROLL_BY_8
    HR_PARALLEL_FOR (i, count) {
        uint32_t entry = entries[from[(size_t)i * stride]];
        if (size == 1)
            ((uint8_t *)to)[(size_t)i * stride] = (uint8_t)entry;
        else if (size == 2)
            ((uint16_t *)to)[(size_t)i * stride] = (uint16_t)entry;
        else
            ((uint32_t *)to)[(size_t)i * stride] = entry;
    }
}

/* Stores the low `size` bytes, at most 4, of the entries for `count` bytes that lie `stride` apart.
 * Every thread calls it. `entries` is aligned to 16 bytes. */
HR_INLINE void hr_look_up_bytes(const uint32_t *entries, hr_table_space *space, const uint8_t *from,
                                void *to, uint32_t count, uint32_t stride, int size) {
    hr_barrier();
    hr_block_copy(space->entries, entries, sizeof space->entries);
    hr_barrier();
    if (size == 1)
        hr_look_up_as(space->entries, from, to, count, stride, 1);
    else if (size == 2)
        hr_look_up_as(space->entries, from, to, count, stride, 2);
    else
        hr_look_up_as(space->entries, from, to, count, stride, 4);
}
