#include "op/workspace.h"

#include "base/clock.h"
#include "base/sizes.h"

#include <stdlib.h>

enum { CHUNK_BYTES = 4 << 20 };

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

hr_error *hr_workspace_take_passing(hr_workspace *workspace, size_t bytes, hr_block **block) {
    if (bytes < CHUNK_BYTES || workspace->passing_count == HR_PASSING_BLOCKS)
        return hr_workspace_take(workspace, HR_MEMORY_GPU, bytes, block);
    HR_TRY(hr_pool_take(workspace->pool, HR_MEMORY_GPU, bytes, workspace->stream, block));
    workspace->passing[workspace->passing_count++] = *block;
    return NULL;
}

static void release_passing(hr_workspace *workspace) {
    while (workspace->passing_count)
        hr_block_release(workspace->passing[--workspace->passing_count]);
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
    release_passing(workspace);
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
    release_passing(workspace);
    while (workspace->held_count)
        hr_block_release(workspace->held[--workspace->held_count]);
    workspace->chunk = NULL;
    workspace->has_copied_bulk = false;
}
