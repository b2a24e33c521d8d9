#include "exec/executor.h"

#include "base/clock.h"
#include "base/sizes.h"
#include "exec/iteration.h"
#include "kernels/convert.h"

#include <stdlib.h>

/* A batch that usually takes fewer nanoseconds than this is not worth two changes of thread, and is
 * run by the thread that feeds it. Without prefetching, that thread is about to wait for it. */
enum { QUICK_BATCH = 100000, QUICK_AWAITED_BATCH = 1000000 };

/* By how many the bad samples must outnumber the good for most of the data to count as bad. */
enum { BAD_MARGIN = 16 };

typedef struct lane {
    hr_executor *executor;
    hr_iteration iteration;
    pthread_t thread;
    pthread_cond_t admitted;
    bool has_thread, is_woken;
    enum { IDLE, RUNNING, FINISHED } status;
    hr_batch **outputs;
    hr_error *error;
} lane;

typedef struct feed_queue {
    hr_batch **batches;
    size_t first, end, capacity;
} feed_queue;

struct hr_executor {
    const hr_plan *plan;
    hr_shared_state shared;
    bool takes_calls;
    int lane_count, initialized_lanes;
    lane *lanes; /* batch n runs on lane n % lane_count */

    pthread_mutex_t lock;
    pthread_cond_t finished;
    feed_queue *queues; /* for each step */
    uint64_t admitted, delivered;
    int64_t position, delivered_position; /* in samples */
    bool started, stopping;
    int seekers; /* threads in hr_executor_seek; nothing is admitted or delivered meanwhile */
    int64_t usual_time, quick_time; /* of a batch; the second is 0 if feeders never run one */
    hr_decoder_statistics decoded;
    hr_skips skips; /* for the batch delivered last */
    bool has_delivered;
    int64_t excess_of_bad;
};

static lane *lane_of(hr_executor *executor, uint64_t batch_number) {
    return &executor->lanes[batch_number % (uint64_t)executor->lane_count];
}

static const hr_step *find_unfed_step(const hr_executor *executor) {
    for (int i = 0; i < executor->plan->step_count; i++)
        if (executor->plan->steps[i].node->op->kind == HR_KIND_SOURCE &&
            executor->queues[i].first == executor->queues[i].end)
            return &executor->plan->steps[i];
    return NULL;
}

/* Gives the next batch its inputs and its lane, if both are there. Here and below, the lock is
 * held. */
static lane *admit_batch(hr_executor *executor) {
    const hr_plan *plan = executor->plan;
    lane *next = lane_of(executor, executor->admitted);
    if (!executor->started || executor->seekers || executor->takes_calls || next->status != IDLE ||
        find_unfed_step(executor))
        return NULL;
    hr_iteration *iteration = &next->iteration;
    iteration->count = plan->batch_size;
    for (int i = plan->step_count; i-- > 0;) { /* so the first source sets the count */
        if (plan->steps[i].node->op->kind == HR_KIND_SOURCE) {
            iteration->fed[i] = executor->queues[i].batches[executor->queues[i].first++];
            iteration->count = iteration->fed[i]->count;
        }
    }
    iteration->workspace.batch_number = executor->admitted++;
    iteration->position = executor->position;
    executor->position += iteration->count;
    next->status = RUNNING;
    return next;
}

static void admit_batches(hr_executor *executor) {
    for (lane *next; (next = admit_batch(executor));) {
        next->is_woken = true;
        pthread_cond_signal(&next->admitted);
    }
}

/* Lets go of the lock meanwhile. */
static void run_batch(lane *self) {
    hr_executor *executor = self->executor;
    pthread_mutex_unlock(&executor->lock);
    int64_t start = hr_now();
    self->error = hr_iteration_run(&self->iteration, self->outputs);
    int64_t time = hr_saturate(hr_now() - start, 0, 4 * executor->quick_time);
    pthread_mutex_lock(&executor->lock);
    executor->usual_time += (time - executor->usual_time) / 8;
    self->status = FINISHED;
    pthread_cond_broadcast(&executor->finished);
}

static void *run_lane(void *context) {
    lane *self = context;
    hr_executor *executor = self->executor;
    pthread_mutex_lock(&executor->lock);
    while (self->is_woken || !executor->stopping) {
        if (self->is_woken) {
            self->is_woken = false;
            run_batch(self);
        } else {
            pthread_cond_wait(&self->admitted, &executor->lock);
        }
    }
    pthread_mutex_unlock(&executor->lock);
    return NULL;
}

/* A file or a callback may take any time, and a callback expects a thread of ours. */
static int64_t choose_quick_time(const hr_plan *plan, int depth) {
    for (const hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (hr_operator_reads_files(step->node->op) || step->node->callback)
            return 0;
    return depth == 1 ? QUICK_AWAITED_BATCH : QUICK_BATCH;
}

static hr_error *start_lane(hr_executor *executor) {
    int index = executor->initialized_lanes++;
    lane *self = &executor->lanes[index];
    self->executor = executor;
    pthread_cond_init(&self->admitted, NULL);
    HR_TRY(hr_iteration_init(&self->iteration, &executor->shared, index));
    self->iteration.workspace.is_awaited = executor->lane_count == 1;
    self->outputs = calloc((size_t)executor->plan->output_count, sizeof(hr_batch *));
    if (!self->outputs)
        return hr_out_of_memory();
    if (executor->takes_calls)
        return NULL;
    HR_TRY(hr_thread_start(&self->thread, "headrace-lane", run_lane, self));
    self->has_thread = true;
    return NULL;
}

static hr_error *start_lanes(hr_executor *executor) {
    hr_shared_state *shared = &executor->shared;
    size_t steps = (size_t)executor->plan->step_count;
    HR_TRY(hr_statistics_init(&shared->statistics, executor->plan));
    HR_TRY(hr_read_ahead_create(executor->plan, &shared->read_ahead));
    shared->lane_count = executor->lane_count;
    shared->turns = calloc(steps, sizeof(uint64_t));
    executor->lanes = calloc((size_t)executor->lane_count, sizeof(lane));
    executor->queues = calloc(steps, sizeof(feed_queue));
    if (!shared->turns || !executor->lanes || !executor->queues)
        return hr_out_of_memory();
    while (executor->initialized_lanes < executor->lane_count)
        HR_TRY(start_lane(executor));
    return NULL;
}

hr_error *hr_executor_create(const hr_plan *plan, hr_pool *pool, const hr_pipeline_options *options,
                             bool takes_calls, hr_executor **result) {
    hr_executor *executor = calloc(1, sizeof *executor);
    if (!executor)
        return hr_out_of_memory();
    int depth = options->prefetch_depth;
    executor->plan = executor->shared.plan = plan;
    executor->shared.pool = pool;
    executor->shared.runtime = options->runtime;
    executor->takes_calls = takes_calls;
    executor->quick_time = choose_quick_time(plan, depth);
    executor->usual_time = 2 * executor->quick_time;
    executor->lane_count = hr_count_lanes(plan, depth);
    pthread_mutex_init(&executor->lock, NULL);
    pthread_mutex_init(&executor->shared.turn_lock, NULL);
    hr_timed_condition_init(&executor->finished);
    pthread_cond_init(&executor->shared.turn_changed, NULL);
    hr_error *error = start_lanes(executor);
    if (error) {
        hr_executor_destroy(executor);
        return error;
    }
    hr_executor_seek(executor, options->first_batch, options->first_sample, NULL);
    *result = executor;
    return NULL;
}

/* The lane is not running. */
static void discard_result(const hr_executor *executor, lane *self) {
    if (self->status != FINISHED)
        return;
    hr_error_free(self->error);
    for (int i = 0; i < executor->plan->output_count; i++)
        hr_batch_release(self->outputs[i]);
    self->status = IDLE;
}

static void discard_queue(feed_queue *queue) {
    while (queue->first < queue->end)
        hr_batch_release(queue->batches[queue->first++]);
}

void hr_executor_seek(hr_executor *executor, uint64_t batch, int64_t sample,
                      const int64_t *excess_of_bad) {
    pthread_mutex_lock(&executor->lock);
    executor->seekers++;
    hr_read_ahead_interrupt(executor->shared.read_ahead, true);
    for (lane *self = executor->lanes; self < executor->lanes + executor->lane_count; self++) {
        while (self->status == RUNNING)
            pthread_cond_wait(&executor->finished, &executor->lock);
        discard_result(executor, self);
    }
    for (int i = 0; i < executor->plan->step_count; i++) {
        discard_queue(&executor->queues[i]);
        executor->shared.turns[i] = batch;
    }
    executor->admitted = executor->delivered = batch;
    executor->position = executor->delivered_position = sample;
    if (excess_of_bad)
        executor->excess_of_bad = *excess_of_bad;
    executor->started = false;
    hr_read_ahead_interrupt(executor->shared.read_ahead, --executor->seekers);
    pthread_cond_broadcast(&executor->finished);
    pthread_mutex_unlock(&executor->lock);
}

hr_progress hr_executor_progress_unlocked(const hr_executor *executor) {
    return (hr_progress){sizeof(hr_progress), executor->delivered, executor->delivered_position,
                         executor->excess_of_bad};
}

hr_progress hr_executor_progress(hr_executor *executor) {
    pthread_mutex_lock(&executor->lock);
    hr_progress progress = hr_executor_progress_unlocked(executor);
    pthread_mutex_unlock(&executor->lock);
    return progress;
}

static void stop_lane(hr_executor *executor, lane *self) {
    pthread_mutex_lock(&executor->lock);
    executor->stopping = true;
    pthread_cond_signal(&self->admitted);
    pthread_mutex_unlock(&executor->lock);
    if (self->has_thread)
        pthread_join(self->thread, NULL);
    discard_result(executor, self);
    hr_iteration_destroy(&self->iteration);
    pthread_cond_destroy(&self->admitted);
    free(self->outputs);
}

void hr_executor_destroy(hr_executor *executor) {
    if (!executor)
        return;
    hr_read_ahead_interrupt(executor->shared.read_ahead, true);
    for (int i = 0; i < executor->initialized_lanes; i++)
        stop_lane(executor, &executor->lanes[i]);
    hr_read_ahead_destroy(executor->shared.read_ahead);
    for (int i = 0; executor->queues && i < executor->plan->step_count; i++) {
        discard_queue(&executor->queues[i]);
        free(executor->queues[i].batches);
    }
    hr_skips_free(&executor->skips);
    hr_statistics_destroy(&executor->shared.statistics);
    pthread_cond_destroy(&executor->shared.turn_changed);
    pthread_mutex_destroy(&executor->shared.turn_lock);
    free(executor->shared.turns);
    pthread_cond_destroy(&executor->finished);
    pthread_mutex_destroy(&executor->lock);
    free(executor->lanes);
    free(executor->queues);
    free(executor);
}

static bool push(feed_queue *queue, hr_batch *batch) {
    size_t waiting = queue->end - queue->first;
    if (queue->first > waiting) {
        memcpy(queue->batches, queue->batches + queue->first, waiting * sizeof(hr_batch *));
        queue->first = 0;
        queue->end = waiting;
    }
    if (!hr_reserve(&queue->batches, &queue->capacity, queue->end + 1, sizeof(hr_batch *)))
        return false;
    queue->batches[queue->end++] = hr_batch_retain(batch);
    return true;
}

static hr_error *check_threaded(const hr_executor *executor) {
    return executor->takes_calls
               ? hr_fail(HR_ERROR_ARGUMENT, "an operator's pipeline runs only through hr_op_run")
               : NULL;
}

hr_error *hr_executor_feed(hr_executor *executor, int step, hr_batch *batch) {
    HR_TRY(check_threaded(executor));
    pthread_mutex_lock(&executor->lock);
    bool pushed = push(&executor->queues[step], batch);
    lane *quick = executor->usual_time < executor->quick_time ? admit_batch(executor) : NULL;
    if (quick)
        run_batch(quick);
    admit_batches(executor);
    pthread_mutex_unlock(&executor->lock);
    return pushed ? NULL : hr_out_of_memory();
}

/* Returns the next batch's lane once it has finished or is found to lack an input, or else NULL at
 * the deadline. The lock is held. */
static lane *await_next(hr_executor *executor, const struct timespec *deadline) {
    for (int late = 0;;) {
        executor->started = true; /* again, since another thread may have sought meanwhile */
        admit_batches(executor);
        lane *next = lane_of(executor, executor->delivered);
        if (!executor->seekers && next->status != RUNNING)
            return next;
        if (late)
            return NULL;
        late = deadline ? pthread_cond_timedwait(&executor->finished, &executor->lock, deadline)
                        : pthread_cond_wait(&executor->finished, &executor->lock);
    }
}

bool hr_executor_poll(hr_executor *executor, int milliseconds) {
    int64_t end = hr_now() + (int64_t)hr_max(milliseconds, 0) * 1000000;
    struct timespec deadline = {end / 1000000000, end % 1000000000};
    pthread_mutex_lock(&executor->lock);
    bool ready = await_next(executor, &deadline);
    pthread_mutex_unlock(&executor->lock);
    return ready;
}

/* Replacements that are drawn at random tell how much of a data set is bad even if its bad files
 * lie together. Otherwise only the batches themselves can tell, so a whole bad one is forgiven. */
static hr_error *check_health(hr_executor *executor, const hr_iteration *iteration) {
    const hr_plan *plan = executor->plan;
    const hr_skips *skips = &executor->skips;
    bool is_drawn = plan->recovery == HR_RECOVER_BY_DRAWING;
    int64_t margin = BAD_MARGIN + (is_drawn ? 0 : plan->batch_size), bad = 0;
    for (size_t i = 0; i < skips->count; i++)
        bad += !skips->items[i].attempt;
    int64_t excess = executor->excess_of_bad + (is_drawn ? (int64_t)skips->count - 2 * bad
                                                         : 2 * bad - iteration->first_count);
    executor->excess_of_bad = hr_saturate(excess, -margin, 2 * margin);
    if (plan->on_error != HR_SKIP || excess < margin || !skips->count)
        return NULL;
    const hr_skip *last = &skips->items[skips->count - 1];
    return hr_fail(HR_ERROR_DATA, "most of the data set is bad; the latest is %s: %s",
                   last->source ? last->source : "a sample", hr_error_message(last->reason));
}

/* The lock is held. */
static void count_decoded(hr_executor *executor, const hr_iteration *iteration) {
    executor->decoded.on_gpu += (uint64_t)iteration->decoded.on_gpu;
    executor->decoded.on_cpu += (uint64_t)iteration->decoded.on_cpu;
    executor->decoded.redone_on_cpu += (uint64_t)iteration->decoded.redone_on_cpu;
}

/* The lock is held. */
static hr_error *deliver(hr_executor *executor, lane *next, hr_batch **outputs) {
    hr_skips_free(&executor->skips);
    executor->skips = next->iteration.skips;
    next->iteration.skips = (hr_skips){0};
    executor->has_delivered = true;
    hr_error *error = next->error;
    bool is_judged = !error || hr_error_kind_of(error) == HR_ERROR_ALL_SKIPPED;
    hr_error *verdict = is_judged ? check_health(executor, &next->iteration) : NULL;
    if (verdict) {
        hr_error_free(error);
        error = verdict;
    }
    for (int i = 0; i < executor->plan->output_count; i++) {
        outputs[i] = error ? NULL : next->outputs[i];
        if (error)
            hr_batch_release(next->outputs[i]);
    }
    if (!error)
        count_decoded(executor, &next->iteration);
    next->status = IDLE;
    executor->delivered++;
    executor->delivered_position += next->iteration.first_count;
    admit_batches(executor);
    return error;
}

hr_error *hr_executor_next(hr_executor *executor, hr_batch **outputs) {
    HR_TRY(check_threaded(executor));
    pthread_mutex_lock(&executor->lock);
    lane *next = await_next(executor, NULL);
    hr_error *error = next->status == FINISHED
                          ? deliver(executor, next, outputs)
                          : hr_error_in_node(hr_fail(HR_ERROR_NO_INPUT, "it has not been fed"),
                                             find_unfed_step(executor)->node);
    pthread_mutex_unlock(&executor->lock);
    return error;
}

hr_error *hr_executor_run_call(hr_executor *executor, const hr_op_call *call, hr_batch **outputs) {
    hr_iteration *iteration = &executor->lanes->iteration;
    for (int i = 0; i < executor->plan->step_count; i++)
        executor->shared.turns[i] = call->batch;
    HR_TRY(hr_iteration_run_call(iteration, call, outputs));
    pthread_mutex_lock(&executor->lock);
    count_decoded(executor, iteration);
    pthread_mutex_unlock(&executor->lock);
    return NULL;
}

const hr_skips *hr_executor_skips(const hr_executor *executor) {
    return executor->has_delivered ? &executor->skips : &executor->plan->skips;
}

hr_decoder_statistics hr_executor_decoder_statistics(hr_executor *executor) {
    pthread_mutex_lock(&executor->lock);
    hr_decoder_statistics decoded = executor->decoded;
    pthread_mutex_unlock(&executor->lock);
    return decoded;
}

hr_statistics *hr_executor_lock_statistics(hr_executor *executor) {
    for (int i = 0; i < executor->lane_count; i++)
        hr_meter_read_gpu_times(&executor->lanes[i].iteration.meter);
    pthread_mutex_lock(&executor->shared.statistics.lock);
    return &executor->shared.statistics;
}
