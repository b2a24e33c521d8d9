/* Reference-counted blocks of host, pinned and GPU memory, kept for reuse. */
#pragma once

#include "device/device.h"

#include <stdatomic.h>

typedef struct hr_pool hr_pool;

enum {
    HR_BLOCK_ALIGNMENT = 256,
    /* Every block has this many bytes past those asked for, which wide loads may read. */
    HR_BLOCK_SLACK = 4096,
};

typedef struct hr_block {
    char *data;
    size_t capacity; /* without the slack */
    hr_memory_kind kind;
    hr_pool *pool;
    hr_event ready; /* recorded by the writer of a GPU batch */
    /* The block's holder sets these two flags, and the pool clears them when it reuses the
     * block. */
    bool may_be_unready;     /* it may be released before `ready` has passed */
    atomic_bool is_exported; /* a user may have queued GPU work on it: see quarantine.h */

    /* Only the pool uses the remaining fields. */
    atomic_int references;
    bool is_borrowed; /* the memory is the user's */
    struct hr_block *next;
    uint64_t idle_since;
} hr_block;

/* `device` is NULL for host memory alone. If `*pool` gets set, it must be closed even after a
 * failure. */
hr_error *hr_pool_create(hr_device *device, hr_pool **pool);
/* Frees the idle blocks. Each other block is freed when it is released, and the pool is freed after
 * the last one. */
void hr_pool_close(hr_pool *pool);
hr_device *hr_pool_device(const hr_pool *pool);
/* A stream for copies that the caller waits for, or NULL without a device. */
hr_stream hr_pool_copy_stream(const hr_pool *pool);
uint64_t hr_pool_allocations(hr_pool *pool);
/* Call once a batch. Frees the blocks that have long been idle. */
void hr_pool_tick(hr_pool *pool);
/* The same, for the blocks that have been idle for so many ticks. */
void hr_pool_tick_keeping(hr_pool *pool, uint64_t ticks);

/* A GPU block may be used only by work that is ordered on `stream`. A host block may be used at
 * once. */
hr_error *hr_pool_take(hr_pool *pool, hr_memory_kind kind, size_t bytes, hr_stream stream,
                       hr_block **block);
/* A block over memory that the user owns. It has no slack, and is never given out again. */
hr_error *hr_pool_borrow(hr_pool *pool, hr_memory_kind kind, void *data, size_t bytes,
                         hr_block **block);
hr_block *hr_block_retain(hr_block *block);
void hr_block_release(hr_block *block);
