/* Runs batches ahead of the consumer. Each batch in flight has a lane: a thread that walks it
 * through the plan, and sleeps while the workers or the GPU do the work. */
#pragma once

#include "exec/statistics.h"
#include "runtime/runtime.h"

typedef struct hr_executor hr_executor;

/* The plan, the pool and the options' runtime outlive the executor. The options have no defaults
 * left. One that `takes_calls` has no thread, and runs only through hr_executor_run_call. */
hr_error *hr_executor_create(const hr_plan *plan, hr_pool *pool, const hr_pipeline_options *options,
                             bool takes_calls, hr_executor **executor);
void hr_executor_destroy(hr_executor *executor);

/* Runs one batch on this thread, and waits for it. */
hr_error *hr_executor_run_call(hr_executor *executor, const hr_op_call *call, hr_batch **outputs);

/* Queues a reference to `batch` for a step that is fed. */
hr_error *hr_executor_feed(hr_executor *executor, int step, hr_batch *batch);
bool hr_executor_poll(hr_executor *executor, int milliseconds);
hr_error *hr_executor_next(hr_executor *executor, hr_batch **outputs);
hr_progress hr_executor_progress(hr_executor *executor);
/* For the child of a fork, where the lock may be held by a thread that no longer exists. */
hr_progress hr_executor_progress_unlocked(const hr_executor *executor);
/* Leaves the excess of bad samples as it is if that is NULL. */
void hr_executor_seek(hr_executor *executor, uint64_t batch, int64_t sample,
                      const int64_t *excess_of_bad);
/* For the batch that was given last or, before any, for the plan. */
const hr_skips *hr_executor_skips(const hr_executor *executor);
hr_decoder_statistics hr_executor_decoder_statistics(hr_executor *executor);
/* Brings the statistics up to date, and returns them with their lock held. */
hr_statistics *hr_executor_lock_statistics(hr_executor *executor);
