/* A fetch is one call of a step that reads files, made on the I/O queue. It has its own copy of the
 * call's inputs and its own memory, so it may run before its batch exists, and may be abandoned. */
#pragma once

#include "plan/plan.h"
#include "storage/queue.h"

/* What a pipeline's fetches share. It lasts, with the plan, until the last of them has ended. */
typedef struct hr_fetcher hr_fetcher;
typedef struct hr_fetch hr_fetch;

/* What the fetches of one step have been like. Each starts at 0. */
typedef struct hr_fetch_averages {
    _Atomic int64_t wait;  /* nanoseconds that storage keeps a call waiting */
    _Atomic int64_t bytes; /* that a call allocates */
} hr_fetch_averages;

/* The most that the fetches which no batch has claimed may hold together. */
enum { HR_READ_AHEAD_BYTES = 256 << 20 };

hr_error *hr_fetcher_create(const hr_plan *plan, hr_fetcher **fetcher);
/* Every fetch must have been dropped. This does not wait for those that are still running. */
void hr_fetcher_release(hr_fetcher *fetcher);
/* While this is set, every hr_fetch_await fails at once. */
void hr_fetcher_interrupt(hr_fetcher *fetcher, bool is_interrupted);
const atomic_bool *hr_fetcher_interruption(const hr_fetcher *fetcher);
/* Call once a batch. Frees the memory that has long been idle. */
void hr_fetcher_tick(hr_fetcher *fetcher);
hr_fetch_averages *hr_fetcher_averages(hr_fetcher *fetcher, const hr_step *step);
void hr_note_wait(hr_fetch_averages *averages, int64_t nanoseconds);

/* One that `is_ahead` has no batch yet, and is given up if it would exceed HR_READ_AHEAD_BYTES. */
hr_error *hr_fetch_start(hr_fetcher *fetcher, const hr_step *step, const hr_call *call,
                         bool is_ahead, hr_fetch **fetch);
/* Cancels it, and frees it once it has ended. `fetch` may be NULL. */
void hr_fetch_drop(hr_fetch *fetch);
int64_t hr_fetch_position(const hr_fetch *fetch);
/* Gives a batch a fetch that was ahead. If that has already failed for a reason that may have
 * passed, it is dropped instead, and the result is NULL. */
hr_fetch *hr_fetch_claim(hr_fetch *fetch);
/* Whether it makes this very call. */
bool hr_fetch_answers(const hr_fetch *fetch, const hr_call *call);
bool hr_fetch_is_done(const hr_fetch *fetch);
hr_error *hr_fetch_await(hr_fetch *fetch);
/* Gives `call` the outputs or the error of one that is done. They last until it is dropped. */
hr_error *hr_fetch_deliver(const hr_fetch *fetch, const hr_call *call);
