/* Keeping the workers from waiting for storage.
 *
 * From the page cache, a worker reads a sample's file itself. If reads are seen to wait, or are
 * sure to, they become fetches on the I/O queue. A reader that follows its own order then also has
 * fetches made for the positions that come next, more of them each time that a batch has to wait.
 */
#pragma once

#include "exec/fetch.h"

typedef struct hr_read_ahead hr_read_ahead;

/* Gives NULL for a plan that reads no files. Must be destroyed even after a failure. */
hr_error *hr_read_ahead_create(const hr_plan *plan, hr_read_ahead **ahead);
void hr_read_ahead_destroy(hr_read_ahead *ahead);
/* While this is set, the batches that are running fail instead of reading on. */
void hr_read_ahead_interrupt(hr_read_ahead *ahead, bool is_interrupted);

/* One batch's fetches. Starts zeroed. */
typedef struct hr_batch_reads {
    hr_read_ahead *ahead; /* or NULL */
    hr_fetch **fetches;   /* for each step that reads files and each sample */
    atomic_bool has_fetches;
    _Atomic int64_t workers_waited; /* nanoseconds, before storage was seen to be slow */
} hr_batch_reads;

/* Must be destroyed even after a failure. */
hr_error *hr_batch_reads_init(hr_batch_reads *reads, hr_read_ahead *ahead);
void hr_batch_reads_destroy(hr_batch_reads *reads);
/* Takes over what has been read ahead for these positions, and reads further. */
void hr_batch_reads_begin(hr_batch_reads *reads, int64_t position, int count);
/* Prepares a step that reads files, for the sample that began the batch in place `index`. After
 * HR_ERROR_WOULD_BLOCK, call hr_batch_reads_await, and then this again. */
hr_error *hr_prepare_reading(hr_batch_reads *reads, const hr_step *step, int index,
                             const hr_call *call);
hr_error *hr_batch_reads_await(hr_batch_reads *reads, const hr_step *step, int index);
/* Says that the batch has had to wait. */
void hr_batch_reads_fell_behind(hr_batch_reads *reads);
/* Frees what the batch's samples point to. */
void hr_batch_reads_end(hr_batch_reads *reads);
