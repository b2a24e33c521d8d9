#include "exec/read_ahead.h"

#include "storage/waiting.h"

#include <stdlib.h>

/* How many positions are read ahead of the latest batch. */
enum { FIRST_DEPTH = 32, MOST_DEPTH = 1024, RING = 2 * MOST_DEPTH };
/* Average waits for one sample, in nanoseconds. A fetch costs about 30,000 of a core's. */
enum { BECOMES_SLOW = 100000, BECOMES_QUICK = 10000 };

/* A step that reads files. */
typedef struct source {
    const hr_step *step;
    hr_fetch_averages *averages;
    atomic_bool is_slow;
    hr_fetch **ring; /* by position; NULL unless its samples can be foreseen and have been slow */
    int64_t next;    /* the first position that has had no fetch */
} source;

struct hr_read_ahead {
    const hr_plan *plan;
    hr_fetcher *fetcher;
    pthread_mutex_t lock;
    int depth, source_count;
    source sources[];
};

hr_error *hr_read_ahead_create(const hr_plan *plan, hr_read_ahead **result) {
    size_t count = 0;
    for (int i = 0; i < plan->step_count; i++)
        count += hr_operator_reads_files(plan->steps[i].node->op);
    if (!count)
        return NULL;
    hr_read_ahead *ahead = *result = calloc(1, sizeof *ahead + count * sizeof(source));
    if (!ahead)
        return hr_out_of_memory();
    ahead->plan = plan;
    ahead->depth = FIRST_DEPTH;
    pthread_mutex_init(&ahead->lock, NULL);
    HR_TRY(hr_fetcher_create(plan, &ahead->fetcher));
    for (const hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (hr_operator_reads_files(step->node->op))
            ahead->sources[ahead->source_count++] =
                (source){step, hr_fetcher_averages(ahead->fetcher, step)};
    return NULL;
}

static void clear_ring(source *s) {
    for (int i = 0; s->ring && i < RING; i++)
        hr_fetch_drop(s->ring[i]);
    free(s->ring);
    s->ring = NULL;
}

void hr_read_ahead_destroy(hr_read_ahead *ahead) {
    if (!ahead)
        return;
    for (int i = 0; i < ahead->source_count; i++)
        clear_ring(&ahead->sources[i]);
    hr_fetcher_release(ahead->fetcher);
    pthread_mutex_destroy(&ahead->lock);
    free(ahead);
}

void hr_read_ahead_interrupt(hr_read_ahead *ahead, bool is_interrupted) {
    if (ahead && ahead->fetcher)
        hr_fetcher_interrupt(ahead->fetcher, is_interrupted);
}

static size_t count_fetches(const hr_read_ahead *ahead) {
    return (size_t)ahead->source_count * (size_t)ahead->plan->batch_size;
}

hr_error *hr_batch_reads_init(hr_batch_reads *reads, hr_read_ahead *ahead) {
    reads->ahead = ahead;
    reads->fetches = ahead ? calloc(count_fetches(ahead), sizeof(hr_fetch *)) : NULL;
    return reads->fetches || !ahead ? NULL : hr_out_of_memory();
}

void hr_batch_reads_destroy(hr_batch_reads *reads) {
    free(reads->fetches);
}

static source *find_source(hr_read_ahead *ahead, const hr_step *step) {
    source *s = ahead->sources;
    while (s->step != step)
        s++;
    return s;
}

static hr_fetch **find_fetch(const hr_batch_reads *reads, const source *s, int index) {
    const hr_read_ahead *ahead = reads->ahead;
    return &reads->fetches[(s - ahead->sources) * ahead->plan->batch_size + index];
}

static bool is_streamed(const hr_step *step) {
    return step->node->op->kind == HR_KIND_READER && ((const hr_reader *)step->state)->stream;
}

/* A stream reads ahead by itself, and waits only when it has fallen behind. */
static bool is_slow(source *s) {
    int64_t wait = atomic_load_explicit(&s->averages->wait, memory_order_relaxed);
    bool was_slow = s->is_slow;
    bool result = wait > (was_slow ? BECOMES_QUICK : BECOMES_SLOW) && !is_streamed(s->step);
    if (result != was_slow)
        s->is_slow = result;
    return result;
}

static void claim_fetches(hr_batch_reads *reads, source *s, int64_t position, int count) {
    for (int i = 0; i < count; i++) {
        hr_fetch **place = &s->ring[(position + i) % RING];
        if (!*place || hr_fetch_position(*place) != position + i)
            continue;
        *find_fetch(reads, s, i) = hr_fetch_claim(*place);
        *place = NULL;
        reads->has_fetches = true;
    }
}

/* Whatever cannot be started now is read when its batch comes. */
static void fetch_from(hr_read_ahead *ahead, source *s, int64_t first) {
    int64_t usual_bytes = s->averages->bytes * ahead->source_count;
    /* Half of the budget is a margin for samples that are larger than usual. */
    int64_t fitting = usual_bytes ? HR_READ_AHEAD_BYTES / 2 / usual_bytes : 0;
    int64_t end = first + (fitting < ahead->depth ? fitting : ahead->depth);
    if (!s->ring) {
        s->ring = calloc(RING, sizeof(hr_fetch *));
        s->next = first;
    }
    hr_call call = hr_step_call(s->step);
    for (s->next = s->next > first ? s->next : first; s->ring && s->next < end; s->next++) {
        hr_fetch **place = &s->ring[s->next % RING];
        hr_fetch_drop(*place);
        *place = NULL;
        call.position = s->next;
        hr_error_free(hr_fetch_start(ahead->fetcher, s->step, &call, true, place));
    }
}

void hr_batch_reads_begin(hr_batch_reads *reads, int64_t position, int count) {
    hr_read_ahead *ahead = reads->ahead;
    if (!ahead)
        return;
    hr_fetcher_tick(ahead->fetcher);
    pthread_mutex_lock(&ahead->lock);
    for (source *s = ahead->sources; s < ahead->sources + ahead->source_count; s++) {
        if (s->ring)
            claim_fetches(reads, s, position, count);
        /* The pipeline has jumped, or has used up all that was read ahead. */
        if (position > s->next || position + RING + 4 * (int64_t)count < s->next)
            clear_ring(s);
        if (!s->step->node->edge_count && is_slow(s))
            fetch_from(ahead, s, position + count);
    }
    pthread_mutex_unlock(&ahead->lock);
}

static hr_error *try_without_waiting(hr_batch_reads *reads, source *s, const hr_call *call) {
    hr_io_scope scope = {hr_fetcher_interruption(reads->ahead->fetcher), .must_not_block = true,
                         .expects_slow_files = is_slow(s)};
    hr_io_scope *outer = hr_swap_io_scope(&scope);
    hr_error *error = hr_operator_prepare(s->step->node->op, call);
    hr_swap_io_scope(outer);
    if (scope.waited)
        reads->workers_waited += scope.waited;
    if (!hr_would_block(error))
        hr_note_wait(s->averages, scope.waited);
    return error;
}

hr_error *hr_prepare_reading(hr_batch_reads *reads, const hr_step *step, int index,
                             const hr_call *call) {
    source *s = find_source(reads->ahead, step);
    hr_fetch **fetch = find_fetch(reads, s, index);
    if (*fetch && hr_fetch_answers(*fetch, call))
        return hr_fetch_is_done(*fetch) ? hr_fetch_deliver(*fetch, call) : hr_fail_would_block();
    hr_error *error = try_without_waiting(reads, s, call);
    if (!hr_would_block(error))
        return error;
    hr_error_free(error);
    hr_fetch_drop(*fetch);
    *fetch = NULL;
    reads->has_fetches = true;
    HR_TRY(hr_fetch_start(reads->ahead->fetcher, step, call, false, fetch));
    return hr_fail_would_block();
}

hr_error *hr_batch_reads_await(hr_batch_reads *reads, const hr_step *step, int index) {
    return hr_fetch_await(*find_fetch(reads, find_source(reads->ahead, step), index));
}

void hr_batch_reads_fell_behind(hr_batch_reads *reads) {
    hr_read_ahead *ahead = reads->ahead;
    pthread_mutex_lock(&ahead->lock);
    ahead->depth = hr_min(2 * ahead->depth, MOST_DEPTH);
    pthread_mutex_unlock(&ahead->lock);
}

void hr_batch_reads_end(hr_batch_reads *reads) {
    if (!reads->has_fetches)
        return;
    for (size_t i = 0; i < count_fetches(reads->ahead); i++) {
        hr_fetch_drop(reads->fetches[i]);
        reads->fetches[i] = NULL;
    }
    reads->has_fetches = false;
}
