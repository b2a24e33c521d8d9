/* Waiting for storage. A thread's scope says whether it may wait, and when to give up. A thread
 * without a scope waits for as long as it takes. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct hr_io_scope {
    const atomic_bool *is_cancelled; /* optional */
    /* A worker's time is for computing, so it hands anything that must wait to the I/O queue. */
    bool must_not_block;
    bool expects_slow_files; /* then even a local file counts as sure to wait */
    int64_t waited;          /* nanoseconds that storage has kept the thread waiting */
} hr_io_scope;

/* Makes `scope`, which may be NULL, this thread's, and returns the one that it had. */
hr_io_scope *hr_swap_io_scope(hr_io_scope *scope);
hr_io_scope *hr_current_io_scope(void);

/* Fails if the thread's work has been cancelled. */
hr_error *hr_check_cancelled(void);
/* Call this before anything that is sure to wait. It also fails, with HR_ERROR_WOULD_BLOCK, if the
 * thread must not. */
hr_error *hr_before_blocking(void);
/* Call this before reading a local file. */
hr_error *hr_before_local_read(void);
void hr_note_waiting(int64_t nanoseconds);

/* Each of these fails as hr_before_blocking does, and notes the time. */
hr_error *hr_pause(int64_t nanoseconds);
/* As pthread_cond_wait, but it may return early, so call it in a loop. */
hr_error *hr_await(pthread_cond_t *condition, pthread_mutex_t *lock);

/* Never reaches a user: the executor runs the call again on the I/O queue. */
#define HR_ERROR_WOULD_BLOCK ((hr_error_kind)0)

HR_NEVER_NULL hr_error *hr_fail_would_block(void);

static inline bool hr_would_block(const hr_error *error) {
    return error && hr_error_kind_of(error) == HR_ERROR_WOULD_BLOCK;
}
