#include "runtime/runtime.h"

#include "base/cpu.h"
#include "base/system/process.h"

#include <stdlib.h>

/* Taken at once, so that a worker which is seldom woken allocates nothing later. Its pages cost
 * nothing until they are touched. */
enum { FIRST_SCRATCH_BYTES = 2 << 20 };
/* A worker keeps up to this much scratch memory however little it needs. */
enum { SCRATCH_KEPT_BYTES = 16 << 20 };
/* A larger block goes back to the pool if its worker has had no task for this many batches. */
enum { SCRATCH_IDLE_TICKS = 16 };

static hr_error *start(hr_runtime *runtime) {
    HR_TRY(hr_workers_create(runtime->threads, &runtime->workers));
    HR_TRY(hr_pool_create(NULL, &runtime->host_pool));
    if (!(runtime->scratch = calloc((size_t)runtime->threads, sizeof *runtime->scratch)))
        return hr_out_of_memory();
    for (int i = 0; i < runtime->threads; i++)
        HR_TRY(hr_pool_take(runtime->host_pool, HR_MEMORY_HOST, FIRST_SCRATCH_BYTES, NULL,
                            &runtime->scratch[i].block));
    return NULL;
}

hr_error *hr_runtime_create(int threads, hr_runtime **result) {
    if (threads < 0 || threads > HR_MAX_THREADS)
        return hr_fail(HR_ERROR_ARGUMENT, "the number of threads must be from 1 to %d, not %d",
                       HR_MAX_THREADS, threads);
    hr_runtime *runtime = malloc(sizeof *runtime);
    if (!runtime)
        return hr_out_of_memory();
    *runtime = (hr_runtime){.threads = threads ? threads : hr_min(hr_cpu_count(), HR_MAX_THREADS),
                            .references = 1,
                            .process = hr_process_generation()};
    pthread_mutex_init(&runtime->lock, NULL);
    hr_error *error = start(runtime);
    if (error)
        hr_runtime_release(runtime);
    else
        *result = runtime;
    return error;
}

hr_error *hr_runtime_retain(hr_runtime *runtime) {
    if (runtime->process != hr_process_generation())
        return hr_fail(HR_ERROR_ARGUMENT,
                       "this runtime was made before a fork; make one in the child");
    atomic_fetch_add(&runtime->references, 1);
    return NULL;
}

void hr_runtime_release(hr_runtime *runtime) {
    if (!runtime || runtime->process != hr_process_generation() ||
        atomic_fetch_sub(&runtime->references, 1) > 1)
        return;
    hr_workers_destroy(runtime->workers);
    for (int i = 0; runtime->scratch && i < runtime->threads; i++)
        hr_block_release(runtime->scratch[i].block);
    for (int i = 0; i < HR_MAX_GPUS; i++)
        hr_pool_close(runtime->gpu_pools[i]);
    hr_pool_close(runtime->host_pool);
    pthread_mutex_destroy(&runtime->lock);
    free(runtime->scratch);
    free(runtime);
}

hr_error *hr_runtime_pool(hr_runtime *runtime, hr_device *device, hr_pool **result) {
    *result = runtime->host_pool;
    if (!device)
        return NULL;
    pthread_mutex_lock(&runtime->lock);
    hr_pool **pool = &runtime->gpu_pools[device->index];
    hr_error *error = *pool ? NULL : hr_pool_create(device, pool);
    if (error) {
        hr_pool_close(*pool);
        *pool = NULL;
    }
    *result = *pool;
    pthread_mutex_unlock(&runtime->lock);
    return error;
}

hr_error *hr_runtime_scratch(hr_runtime *runtime, int worker, hr_block **own, size_t bytes,
                             char **memory) {
    hr_block **block = worker == HR_CALLING_THREAD ? own : &runtime->scratch[worker].block;
    size_t capacity = *block ? (*block)->capacity : 0;
    if (!*block || capacity < bytes || (capacity > SCRATCH_KEPT_BYTES && capacity / 4 > bytes)) {
        hr_block_release(*block);
        *block = NULL;
        HR_TRY(hr_pool_take(runtime->host_pool, HR_MEMORY_HOST, bytes, NULL, block));
    }
    if (worker != HR_CALLING_THREAD && (*block)->capacity > SCRATCH_KEPT_BYTES)
        runtime->scratch[worker].was_used = true;
    *memory = (*block)->data;
    return NULL;
}

static void release_unused_scratch(void *runtime, int worker) {
    hr_worker_scratch *scratch = &((hr_runtime *)runtime)->scratch[worker];
    if (scratch->was_used) {
        scratch->was_used = false;
    } else if (scratch->block && scratch->block->capacity > SCRATCH_KEPT_BYTES) {
        hr_block_release(scratch->block);
        scratch->block = NULL;
    }
}

void hr_runtime_tick(hr_runtime *runtime, hr_pool *pool, uint64_t batch) {
    if (atomic_exchange(&runtime->last_batch, batch) == batch)
        return;
    if (++runtime->ticks % SCRATCH_IDLE_TICKS == 0)
        hr_workers_visit_idle(runtime->workers, release_unused_scratch, runtime);
    hr_pool_tick(pool);
    if (pool != runtime->host_pool)
        hr_pool_tick(runtime->host_pool);
}
