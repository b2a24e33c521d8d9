/* What pipelines and operators share: the worker threads, their scratch memory, and the pools. */
#pragma once

#include "base/workers.h"
#include "tensor/pool.h"

/* Others touch it only while its worker has no task. */
typedef struct hr_worker_scratch {
    hr_block *block;
    bool was_used; /* since the last look at it. Only a large block's use is noted */
} hr_worker_scratch;

struct hr_runtime {
    int threads;
    hr_workers *workers;
    hr_worker_scratch *scratch; /* for each worker */
    hr_pool *host_pool;

    /* The rest is private. */
    atomic_int references;
    unsigned process;
    pthread_mutex_t lock;
    hr_pool *gpu_pools[HR_MAX_GPUS];
    _Atomic uint64_t last_batch, ticks;
};

/* Fails in the child of a fork, which has none of the threads. */
hr_error *hr_runtime_retain(hr_runtime *runtime);
/* The pool for work on a GPU or, if `device` is NULL, on the host alone. The runtime owns it. */
hr_error *hr_runtime_pool(hr_runtime *runtime, hr_device *device, hr_pool **pool);
/* A worker's scratch memory, which is valid until it next asks or its task ends. The calling
 * thread's is `own`. */
hr_error *hr_runtime_scratch(hr_runtime *runtime, int worker, hr_block **own, size_t bytes,
                             char **memory);
/* Says that a batch begins, so that memory which has long been idle is freed. Many operators that
 * run for the same batch count as one. */
void hr_runtime_tick(hr_runtime *runtime, hr_pool *pool, uint64_t batch);
