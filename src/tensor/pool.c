#include "tensor/pool.h"

#include "base/system/process.h"
#include "tensor/quarantine.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { IDLE_TICKS = 256, SMALLEST_BLOCK = 4096, LARGE_BLOCK = 5 << 20 };

struct hr_pool {
    pthread_mutex_t lock;
    hr_device *device;
    unsigned process;
    hr_block *idle;            /* the most recently released first */
    hr_quarantine *quarantine; /* NULL without a device */
    size_t taken;
    hr_stream copy_stream;
    uint64_t ticks, allocations;
    bool closed;
};

/* Maps memory directly, since malloc would keep a freed block in one thread's arena. */
static hr_error *map_memory(size_t bytes, void **data) {
    *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*data == MAP_FAILED)
        return hr_out_of_memory();
    if (bytes > LARGE_BLOCK)
        madvise(*data, bytes, MADV_HUGEPAGE); /* only a hint */
    return NULL;
}

static void free_block(hr_block *block, hr_device *device) {
    if (block->may_be_unready)
        hr_error_free(device->methods->wait(device, block->ready));
    if (block->ready)
        device->methods->destroy_event(device, block->ready);
    if (!block->is_borrowed && block->kind == HR_MEMORY_HOST)
        munmap(block->data, block->capacity + HR_BLOCK_SLACK);
    else if (!block->is_borrowed)
        device->methods->free(device, block->kind, block->data);
    free(block);
}

/* The lock is held. */
static void make_idle(hr_pool *pool, hr_block *block) {
    block->idle_since = pool->ticks;
    block->next = pool->idle;
    pool->idle = block;
}

/* The lock is held. */
static void collect_cleared_blocks(hr_pool *pool) {
    hr_block *block = pool->quarantine ? hr_quarantine_collect(pool->quarantine) : NULL;
    for (hr_block *next; block; block = next) {
        next = block->next;
        make_idle(pool, block);
    }
}

static void free_idle_blocks(hr_pool *pool, uint64_t idle_ticks) {
    pthread_mutex_lock(&pool->lock);
    collect_cleared_blocks(pool);
    hr_block **link = &pool->idle;
    while (*link && pool->ticks - (*link)->idle_since < idle_ticks)
        link = &(*link)->next;
    hr_block *stale = *link;
    *link = NULL;
    pthread_mutex_unlock(&pool->lock);
    for (hr_block *next; stale; stale = next) {
        next = stale->next;
        free_block(stale, pool->device);
    }
}

/* Gives up one claim on the pool, whose lock is held. A closed pool keeps no idle block. */
static void leave_and_unlock(hr_pool *pool) {
    if (pool->closed) {
        pthread_mutex_unlock(&pool->lock);
        free_idle_blocks(pool, 0);
        pthread_mutex_lock(&pool->lock);
    }
    bool last = --pool->taken == 0;
    pthread_mutex_unlock(&pool->lock);
    if (last) {
        if (pool->quarantine)
            hr_quarantine_destroy(pool->quarantine);
        if (pool->copy_stream)
            pool->device->methods->destroy_stream(pool->device, pool->copy_stream);
        pthread_mutex_destroy(&pool->lock);
        free(pool);
    }
}

hr_error *hr_pool_create(hr_device *device, hr_pool **result) {
    hr_pool *pool = malloc(sizeof *pool);
    if (!pool)
        return hr_out_of_memory();
    /* The owner counts as one taken block. */
    *pool = (hr_pool){.device = device, .process = hr_process_generation(), .taken = 1};
    pthread_mutex_init(&pool->lock, NULL);
    *result = pool;
    if (!device)
        return NULL;
    HR_TRY(hr_quarantine_create(device, &pool->quarantine));
    return device->methods->create_stream(device, &pool->copy_stream);
}

void hr_pool_close(hr_pool *pool) {
    if (!pool)
        return;
    if (pool->quarantine)
        hr_quarantine_close(pool->quarantine);
    pthread_mutex_lock(&pool->lock);
    pool->closed = true;
    leave_and_unlock(pool);
}

hr_device *hr_pool_device(const hr_pool *pool) {
    return pool->device;
}

hr_stream hr_pool_copy_stream(const hr_pool *pool) {
    return pool->copy_stream;
}

uint64_t hr_pool_allocations(hr_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    uint64_t allocations = pool->allocations;
    pthread_mutex_unlock(&pool->lock);
    return allocations;
}

void hr_pool_tick_keeping(hr_pool *pool, uint64_t ticks) {
    pthread_mutex_lock(&pool->lock);
    pool->ticks++;
    pthread_mutex_unlock(&pool->lock);
    free_idle_blocks(pool, ticks);
}

void hr_pool_tick(hr_pool *pool) {
    hr_pool_tick_keeping(pool, IDLE_TICKS);
}

/* Rounds up to one of four sizes per power of two, so that batches of similar size can use each
 * other's blocks. */
static size_t size_class(size_t bytes) {
    if (bytes <= SMALLEST_BLOCK)
        return SMALLEST_BLOCK;
    return hr_align(bytes, (size_t)1 << (61 - __builtin_clzll(bytes)));
}

/* Takes the smallest idle block that fits, or returns NULL. */
static hr_block *take_idle(hr_pool *pool, hr_memory_kind kind, size_t bytes) {
    hr_block **best = NULL;
    size_t tightest = size_class(bytes);
    pthread_mutex_lock(&pool->lock);
    collect_cleared_blocks(pool);
    for (hr_block **link = &pool->idle; *link && !(best && (*best)->capacity == tightest);
         link = &(*link)->next) {
        const hr_block *block = *link;
        if (block->kind == kind && block->capacity >= bytes && block->capacity <= 2 * tightest &&
            (!best || block->capacity < (*best)->capacity))
            best = link;
    }
    hr_block *block = best ? *best : NULL;
    if (block) {
        *best = block->next;
        pool->taken++;
    }
    pthread_mutex_unlock(&pool->lock);
    return block;
}

static hr_error *allocate_data(hr_pool *pool, hr_memory_kind kind, size_t bytes, void **data) {
    if (kind != HR_MEMORY_HOST)
        return pool->device->methods->allocate(pool->device, kind, bytes, data);
    return map_memory(bytes, data);
}

/* Frees an idle block that is slightly too small. Otherwise, batch sizes near the boundary between
 * two size classes would keep blocks of both classes. */
static void free_outgrown_block(hr_pool *pool, hr_memory_kind kind, size_t bytes) {
    pthread_mutex_lock(&pool->lock);
    hr_block **link = &pool->idle;
    while (*link && ((*link)->kind != kind || (*link)->capacity >= bytes ||
                     (*link)->capacity < bytes / 4 * 3))
        link = &(*link)->next;
    hr_block *outgrown = *link;
    if (outgrown)
        *link = outgrown->next;
    pthread_mutex_unlock(&pool->lock);
    if (outgrown)
        free_block(outgrown, pool->device);
}

static hr_error *take_new(hr_pool *pool, hr_memory_kind kind, size_t bytes, hr_block **result) {
    hr_block *block = malloc(sizeof *block);
    if (!block)
        return hr_out_of_memory();
    if (bytes >= LARGE_BLOCK)
        free_outgrown_block(pool, kind, bytes);
    size_t capacity = size_class(bytes);
    void *data = NULL;
    hr_error *error = allocate_data(pool, kind, capacity + HR_BLOCK_SLACK, &data);
    if (error) {
        hr_error_free(error);
        if (pool->quarantine)
            hr_quarantine_drain(pool->quarantine);
        free_idle_blocks(pool, 0);
        error = allocate_data(pool, kind, capacity + HR_BLOCK_SLACK, &data);
    }
    if (error) {
        free(block);
        return hr_error_within(error, "%zu bytes are needed", bytes);
    }
    *block =
        (hr_block){.data = data, .capacity = capacity, .kind = kind, .pool = pool, .references = 1};
    pthread_mutex_lock(&pool->lock);
    pool->taken++;
    pool->allocations++;
    pthread_mutex_unlock(&pool->lock);
    *result = block;
    return NULL;
}

hr_error *hr_pool_take(hr_pool *pool, hr_memory_kind kind, size_t bytes, hr_stream stream,
                       hr_block **result) {
    if (pool->process != hr_process_generation())
        return hr_fail(HR_ERROR_DEVICE, "this memory belongs to the process before a fork");
    hr_block *block = take_idle(pool, kind, bytes);
    if (!block && kind != HR_MEMORY_HOST) {
        hr_quarantine_throttle(pool->quarantine, bytes);
        block = take_idle(pool, kind, bytes);
    }
    if (!block)
        return take_new(pool, kind, bytes, result);
    atomic_store(&block->references, 1);
    hr_error *error =
        block->may_be_unready
            ? pool->device->methods->make_stream_wait(pool->device, stream, block->ready)
            : NULL;
    if (error) {
        hr_block_release(block);
        return error;
    }
    block->may_be_unready = false;
    atomic_store_explicit(&block->is_exported, false, memory_order_relaxed);
    *result = block;
    return NULL;
}

hr_error *hr_pool_borrow(hr_pool *pool, hr_memory_kind kind, void *data, size_t bytes,
                         hr_block **block) {
    if (!(*block = malloc(sizeof **block)))
        return hr_out_of_memory();
    **block = (hr_block){data, bytes, kind, pool, .references = 1, .is_borrowed = true};
    pthread_mutex_lock(&pool->lock);
    pool->taken++;
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

hr_block *hr_block_retain(hr_block *block) {
    atomic_fetch_add(&block->references, 1);
    return block;
}

void hr_block_release(hr_block *block) {
    if (!block || atomic_fetch_sub(&block->references, 1) > 1)
        return;
    hr_pool *pool = block->pool;
    if (pool->process != hr_process_generation())
        return;
    bool is_idle = false;
    if (block->is_borrowed)
        free_block(block, pool->device);
    else if (block->is_exported && block->kind != HR_MEMORY_HOST)
        hr_quarantine_add(pool->quarantine, block);
    else
        is_idle = true;
    pthread_mutex_lock(&pool->lock);
    if (is_idle)
        make_idle(pool, block);
    leave_and_unlock(pool);
}
