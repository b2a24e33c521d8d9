#include "storage/waiting.h"

#include "base/clock.h"

/* How often, in nanoseconds, a waiting thread looks whether it has been cancelled. */
enum { CANCEL_CHECK_PERIOD = 100000000 };

static _Thread_local hr_io_scope *current;

hr_io_scope *hr_swap_io_scope(hr_io_scope *scope) {
    hr_io_scope *previous = current;
    current = scope;
    return previous;
}

hr_io_scope *hr_current_io_scope(void) {
    return current;
}

hr_error *hr_check_cancelled(void) {
    return current && current->is_cancelled && *current->is_cancelled
               ? hr_fail(HR_ERROR_STORAGE, "reading was cancelled")
               : NULL;
}

hr_error *hr_fail_would_block(void) {
    return hr_fail(HR_ERROR_WOULD_BLOCK, "it has to wait");
}

hr_error *hr_before_blocking(void) {
    HR_TRY(hr_check_cancelled());
    return current && current->must_not_block ? hr_fail_would_block() : NULL;
}

hr_error *hr_before_local_read(void) {
    return current && current->expects_slow_files ? hr_before_blocking() : hr_check_cancelled();
}

void hr_note_waiting(int64_t nanoseconds) {
    if (current)
        current->waited += nanoseconds;
}

static struct timespec to_timespec(int64_t nanoseconds) {
    return (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
}

hr_error *hr_pause(int64_t nanoseconds) {
    for (int64_t end = hr_now() + nanoseconds, left; (left = end - hr_now()) > 0;) {
        HR_TRY(hr_before_blocking());
        struct timespec span = to_timespec(left < CANCEL_CHECK_PERIOD ? left : CANCEL_CHECK_PERIOD);
        nanosleep(&span, NULL);
    }
    hr_note_waiting(nanoseconds);
    return NULL;
}

hr_error *hr_await(pthread_cond_t *condition, pthread_mutex_t *lock) {
    HR_TRY(hr_before_blocking());
    int64_t start = hr_now();
    /* The wall clock serves any condition variable, and a jump in it only moves one check. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct timespec end = to_timespec(now.tv_sec * 1000000000 + now.tv_nsec + CANCEL_CHECK_PERIOD);
    pthread_cond_timedwait(condition, lock, &end);
    hr_note_waiting(hr_now() - start);
    return NULL;
}
