#include "tensor/quarantine.h"

#include "base/clock.h"
#include "base/workers.h"

#include <stdlib.h>

/* A barrier keeps a core busy while it waits, so each is followed by a rest of REST_FACTOR times
 * its length. The rest ends early once GATHERED_BYTES or GATHERED_BLOCKS are waiting. */
enum { REST_FACTOR = 100, GATHERED_BYTES = 128 << 20, GATHERED_BLOCKS = 128 };
enum { SHORTEST_REST_NANOSECONDS = 5000000 };
enum { THROTTLING_BYTES = 1 << 30 };
/* Throttling has a time limit, because the GPU's work may itself be waiting for the next batch, as
 * a receive from another rank can. */
enum { LONGEST_THROTTLE_SECONDS = 1 };

typedef struct block_list {
    hr_block *first;
    size_t count, bytes;
} block_list;

struct hr_quarantine {
    hr_device *device;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool has_thread, is_wanted, is_closed;
    block_list gathered, cleared;
    size_t bytes_at_barrier; /* of the blocks that a barrier is under way for */
    int64_t last_length, end_of_rest;
};

static void push(block_list *list, hr_block *block) {
    block->next = list->first;
    *list = (block_list){block, list->count + 1, list->bytes + block->capacity};
}

/* The lock is held on entry here and in the static functions below, except for `serve`. This
 * function releases it during the barrier. */
static void clear_gathered(hr_quarantine *q) {
    block_list blocks = q->gathered;
    q->gathered = (block_list){0};
    q->is_wanted = false;
    q->bytes_at_barrier += blocks.bytes;
    pthread_mutex_unlock(&q->lock);
    int64_t start = hr_now();
    hr_error *error = blocks.first ? q->device->methods->barrier(q->device) : NULL;
    int64_t end = hr_now(), length = end - start;
    pthread_mutex_lock(&q->lock);
    /* Uses the shorter of the last two barriers, since one slow barrier says little about the
     * next. */
    q->end_of_rest = end + SHORTEST_REST_NANOSECONDS +
                     REST_FACTOR * (length < q->last_length ? length : q->last_length);
    q->last_length = length;
    q->bytes_at_barrier -= blocks.bytes;
    /* A closed pool only frees its blocks, which is safe even after a failure. */
    for (hr_block *block = blocks.first, *next; block; block = next) {
        next = block->next;
        push(error && !q->is_closed ? &q->gathered : &q->cleared, block);
    }
    hr_error_free(error);
    pthread_cond_broadcast(&q->changed);
}

static void *serve(void *context) {
    hr_quarantine *q = context;
    pthread_mutex_lock(&q->lock);
    while (!q->is_closed) {
        if (q->is_wanted)
            clear_gathered(q);
        else
            pthread_cond_wait(&q->changed, &q->lock);
    }
    pthread_mutex_unlock(&q->lock);
    return NULL;
}

static void ask_for_barrier(hr_quarantine *q) {
    if (!q->has_thread && !q->is_closed) {
        hr_error *error = hr_thread_start(&q->thread, "headrace-reuse", serve, q);
        q->has_thread = !error;
        hr_error_free(error);
    }
    q->is_wanted = true;
    if (q->has_thread && !q->is_closed)
        pthread_cond_broadcast(&q->changed);
    else
        clear_gathered(q);
}

hr_error *hr_quarantine_create(hr_device *device, hr_quarantine **result) {
    hr_quarantine *q = *result = calloc(1, sizeof *q);
    if (!q)
        return hr_out_of_memory();
    q->device = device;
    pthread_mutex_init(&q->lock, NULL);
    hr_timed_condition_init(&q->changed);
    return NULL;
}

void hr_quarantine_close(hr_quarantine *q) {
    pthread_mutex_lock(&q->lock);
    q->is_closed = true;
    pthread_cond_broadcast(&q->changed);
    pthread_mutex_unlock(&q->lock);
    if (q->has_thread)
        pthread_join(q->thread, NULL);
    hr_quarantine_drain(q);
}

void hr_quarantine_destroy(hr_quarantine *q) {
    pthread_cond_destroy(&q->changed);
    pthread_mutex_destroy(&q->lock);
    free(q);
}

void hr_quarantine_add(hr_quarantine *q, hr_block *block) {
    pthread_mutex_lock(&q->lock);
    push(&q->gathered, block);
    bool has_rested = !q->bytes_at_barrier && hr_now() >= q->end_of_rest;
    if (q->is_closed || has_rested || q->gathered.bytes >= GATHERED_BYTES ||
        q->gathered.count >= GATHERED_BLOCKS)
        ask_for_barrier(q);
    pthread_mutex_unlock(&q->lock);
}

hr_block *hr_quarantine_collect(hr_quarantine *q) {
    pthread_mutex_lock(&q->lock);
    hr_block *first = q->cleared.first;
    q->cleared = (block_list){0};
    pthread_mutex_unlock(&q->lock);
    return first;
}

static bool holds_too_much(const hr_quarantine *q, size_t wanted_bytes) {
    size_t held = q->gathered.bytes + q->bytes_at_barrier;
    return held >= THROTTLING_BYTES && held / 2 >= wanted_bytes;
}

void hr_quarantine_throttle(hr_quarantine *q, size_t bytes) {
    int64_t now = hr_now();
    struct timespec deadline = {now / 1000000000 + LONGEST_THROTTLE_SECONDS, now % 1000000000};
    pthread_mutex_lock(&q->lock);
    for (int late = 0; !late && !q->cleared.first && holds_too_much(q, bytes);)
        late = pthread_cond_timedwait(&q->changed, &q->lock, &deadline);
    pthread_mutex_unlock(&q->lock);
}

void hr_quarantine_drain(hr_quarantine *q) {
    pthread_mutex_lock(&q->lock);
    clear_gathered(q);
    while (q->bytes_at_barrier)
        pthread_cond_wait(&q->changed, &q->lock);
    pthread_mutex_unlock(&q->lock);
}
