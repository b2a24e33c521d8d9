/* A thread pool that serves the loops of all batches in flight, oldest first. */
#pragma once

#include "base/error.h"

#include <pthread.h>

typedef struct hr_workers hr_workers;

/* `worker` is below the pool's thread count, or HR_CALLING_THREAD. */
typedef hr_error *hr_task(void *context, int index, int worker);

enum { HR_CALLING_THREAD = -1 };

hr_error *hr_workers_create(int count, hr_workers **workers);
void hr_workers_destroy(hr_workers *workers);
/* 1 for NULL. */
int hr_workers_count(const hr_workers *workers);

/* Runs `task` for each index below `count`, and sleeps until all are done. Loops with a lower
 * `order` go first. Gives the error of the lowest index that failed. A single task runs on the
 * calling thread, as do all when `workers` is NULL. */
hr_error *hr_workers_run(hr_workers *workers, uint64_t order, int count, hr_task *task,
                         void *context);

/* The same for short work, in which the calling thread takes part while the others wake. */
hr_error *hr_workers_share(hr_workers *workers, uint64_t order, int count, hr_task *task,
                           void *context);

/* Starts a named thread that takes no signals. */
hr_error *hr_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context);
/* The same for one that is never joined, and has a stack of only 1 MiB. */
hr_error *hr_thread_start_detached(const char *name, void *(*run)(void *), void *context);

/* Calls `visit` with the number of each worker that has no task. None starts one meanwhile. */
void hr_workers_visit_idle(hr_workers *workers, void (*visit)(void *context, int worker),
                           void *context);
