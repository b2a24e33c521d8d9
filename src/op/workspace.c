#include "op/workspace.h"

#include "base/clock.h"
#include "base/sizes.h"

#include <stdlib.h>

enum { CHUNK_BYTES = 4 << 20, LEAST_SPARE_BYTES = 64 << 10 };

hr_error *hr_workspace_init(hr_workspace *workspace, hr_pool *pool, hr_workers *workers,
                            hr_stream lent) {
    hr_device *device = hr_pool_device(pool);
    *workspace = (hr_workspace){.pool = pool,
                                .workers = workers,
                                .device = device,
                                .stream = lent,
                                .owns_stream = device && !lent};
    pthread_mutex_init(&workspace->lock, NULL);
    return device && !lent ? device->methods->create_stream(device, &workspace->stream) : NULL;
}

void hr_workspace_destroy(hr_workspace *workspace) {
    hr_device *device = workspace->device;
    hr_workspace_clear(workspace);
    if (workspace->event)
        device->methods->destroy_event(device, workspace->event);
    if (workspace->alarm)
        device->methods->destroy_event(device, workspace->alarm);
    if (workspace->owns_stream && workspace->stream)
        device->methods->destroy_stream(device, workspace->stream);
    pthread_mutex_destroy(&workspace->lock);
    free(workspace->held);
}

/* Takes over a reference. The lock is held. */
static hr_error *keep(hr_workspace *workspace, hr_block *block) {
    if (!hr_reserve(&workspace->held, &workspace->held_capacity, workspace->held_count + 1,
                    sizeof(hr_block *))) {
        hr_block_release(block);
        return hr_out_of_memory();
    }
    workspace->held[workspace->held_count++] = block;
    return NULL;
}

hr_error *hr_workspace_hold(hr_workspace *workspace, hr_block *block) {
    pthread_mutex_lock(&workspace->lock);
    hr_error *error = keep(workspace, hr_block_retain(block));
    pthread_mutex_unlock(&workspace->lock);
    return error;
}

hr_error *hr_workspace_take(hr_workspace *workspace, hr_memory_kind kind, size_t bytes,
                            hr_block **block) {
    HR_TRY(hr_pool_take(workspace->pool, kind, bytes, workspace->stream, block));
    hr_error *error = hr_workspace_hold(workspace, *block);
    hr_block_release(*block);
    return error;
}

/* The tightest fit, or NULL. */
static hr_block *take_spare(hr_workspace *workspace, hr_memory_kind kind, size_t bytes) {
    hr_block **best = NULL, **end = workspace->spare + workspace->spare_count;
    for (hr_block **spare = workspace->spare; spare < end; spare++)
        if ((*spare)->kind == kind && (*spare)->capacity >= bytes &&
            (*spare)->capacity / 2 <= bytes && (!best || (*spare)->capacity < (*best)->capacity))
            best = spare;
    hr_block *block = best ? *best : NULL;
    if (best)
        *best = workspace->spare[--workspace->spare_count];
    return block;
}

void hr_workspace_spare(hr_workspace *workspace, hr_block *block) {
    if (block->capacity < LEAST_SPARE_BYTES)
        return;
    if (workspace->spare_count == HR_SPARE_BLOCKS) /* the oldest is the least likely to fit */
        memmove(workspace->spare, workspace->spare + 1,
                (size_t)--workspace->spare_count * sizeof(hr_block *));
    workspace->spare[workspace->spare_count++] = block;
}

hr_error *hr_workspace_take_for_value(hr_workspace *workspace, hr_memory_kind kind, size_t bytes,
                                      hr_block **block) {
    if ((*block = take_spare(workspace, kind, bytes)))
        return hr_workspace_hold(workspace, *block); /* it may be a temporary one */
    return hr_workspace_take(workspace, kind, bytes, block);
}

hr_error *hr_workspace_take_temporary(hr_workspace *workspace, size_t bytes, hr_block **block) {
    if ((*block = take_spare(workspace, HR_MEMORY_GPU, bytes)))
        return NULL;
    if (bytes < CHUNK_BYTES || workspace->temporary_count == HR_TEMPORARY_BLOCKS)
        return hr_workspace_take(workspace, HR_MEMORY_GPU, bytes, block);
    HR_TRY(hr_pool_take(workspace->pool, HR_MEMORY_GPU, bytes, workspace->stream, block));
    workspace->temporary[workspace->temporary_count++] = *block;
    return NULL;
}

static void release_temporary(hr_workspace *workspace) {
    while (workspace->temporary_count) {
        hr_block *block = workspace->temporary[--workspace->temporary_count];
        for (int i = 0; i < workspace->spare_count; i++)
            if (workspace->spare[i] == block)
                workspace->spare[i] = workspace->spare[--workspace->spare_count];
        hr_block_release(block);
    }
}

/* The start of a block. Workers cut small pieces from it all the time, so that takes no lock. */
typedef struct hr_chunk {
    atomic_size_t used;
} hr_chunk;

static void *cut_from_chunk(hr_chunk *chunk, size_t bytes) {
    size_t start = chunk ? atomic_fetch_add(&chunk->used, hr_align(bytes, 64)) : CHUNK_BYTES;
    return start + bytes < CHUNK_BYTES ? (char *)chunk + start : NULL;
}

/* The lock is held. */
static hr_error *cut_from_new_chunk(hr_workspace *workspace, hr_memory_kind kind, size_t bytes,
                                    void **data) {
    if ((*data = cut_from_chunk(workspace->chunk, bytes)))
        return NULL; /* another thread has just made one */
    hr_block *block;
    HR_TRY(hr_pool_take(workspace->pool, kind, CHUNK_BYTES, NULL, &block));
    HR_TRY(keep(workspace, block));
    hr_chunk *chunk = (hr_chunk *)block->data;
    atomic_init(&chunk->used, 64);
    *data = cut_from_chunk(chunk, bytes);
    workspace->chunk = chunk;
    return NULL;
}

hr_error *hr_workspace_allocate(hr_workspace *workspace, size_t bytes, void **data) {
    hr_memory_kind kind = workspace->device ? HR_MEMORY_PINNED : HR_MEMORY_HOST;
    if (bytes > CHUNK_BYTES / 2) {
        hr_block *block;
        HR_TRY(hr_workspace_take(workspace, kind, bytes, &block));
        *data = block->data;
        return NULL;
    }
    if ((*data = cut_from_chunk(workspace->chunk, bytes)))
        return NULL;
    pthread_mutex_lock(&workspace->lock);
    hr_error *error = cut_from_new_chunk(workspace, kind, bytes, data);
    pthread_mutex_unlock(&workspace->lock);
    return error;
}

hr_error *hr_workspace_parallel_for(hr_workspace *workspace, int count, hr_task *task,
                                    void *context) {
    return hr_workers_run(workspace->workers, workspace->batch_number, count, task, context);
}

hr_error *hr_workspace_finish(hr_workspace *workspace) {
    hr_device *device = workspace->device;
    return device ? device->methods->record(device, workspace->stream, &workspace->event) : NULL;
}

/* On a stream that is lent, the caller's work may follow the event. */
static hr_error *wait_for_event(hr_workspace *workspace) {
    hr_device *device = workspace->device;
    int64_t start = hr_now();
    hr_error *error = NULL;
    if (!workspace->is_awaited || !hr_device_spin(device, workspace->event))
        error = workspace->owns_stream
                    ? device->methods->finish(device, workspace->stream, &workspace->alarm)
                    : device->methods->wait(device, workspace->event);
    workspace->waits++;
    workspace->waited += hr_now() - start;
    return error;
}

hr_error *hr_workspace_wait(hr_workspace *workspace) {
    HR_TRY(hr_workspace_finish(workspace));
    HR_TRY(wait_for_event(workspace));
    release_temporary(workspace);
    return NULL;
}

void hr_workspace_clear(hr_workspace *workspace) {
    hr_device *device = workspace->device;
    if (workspace->event && !device->methods->has_passed(device, workspace->event)) {
        hr_error *error = wait_for_event(workspace);
        if (error) /* perhaps only for want of an event */
            hr_error_free(device->methods->wait(device, workspace->event));
        hr_error_free(error);
    }
    release_temporary(workspace);
    while (workspace->held_count)
        hr_block_release(workspace->held[--workspace->held_count]);
    workspace->spare_count = 0;
    workspace->chunk = NULL;
    workspace->copied_bytes = 0;
}
