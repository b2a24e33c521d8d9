/* Creating the steps' states. A reader's may take minutes on slow storage, so where the caller can
 * be interrupted, it is made on the I/O queue and can be abandoned there. */
#include "plan/passes.h"

#include "base/clock.h"
#include "base/secrets.h"
#include "storage/queue.h"
#include "storage/waiting.h"

#include <stdlib.h>

/* In nanoseconds. */
enum { INTERRUPTION_CHECK_PERIOD = 50000000 };

typedef struct creation {
    hr_io_task task;
    hr_plan *plan;
    hr_step *step;
    hr_setup setup;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    atomic_bool is_abandoned;
    bool is_done;
    hr_error *error;
} creation;

static hr_error *create_state(hr_step *step, hr_setup setup) {
    hr_call call = hr_step_call(step);
    call.directory = setup.directory;
    return step->node->op->create(&call, setup, &step->state);
}

static void free_creation(creation *c) {
    hr_plan_release(c->plan);
    pthread_cond_destroy(&c->finished);
    pthread_mutex_destroy(&c->lock);
    free(c);
}

static void run_creation(hr_io_task *task) {
    creation *c = (creation *)task;
    hr_swap_io_scope(&(hr_io_scope){&c->is_abandoned});
    hr_error *error = create_state(c->step, c->setup);
    hr_swap_io_scope(NULL);
    pthread_mutex_lock(&c->lock);
    bool is_abandoned = c->is_abandoned;
    c->error = error;
    c->is_done = true;
    pthread_cond_signal(&c->finished);
    pthread_mutex_unlock(&c->lock);
    if (is_abandoned) {
        hr_error_free(error);
        free_creation(c);
    }
}

/* Returns whether it is done. If not, and `gives_up` is set, it is no longer the caller's. */
static bool wait_a_while(creation *c, bool gives_up) {
    int64_t end = hr_now() + INTERRUPTION_CHECK_PERIOD;
    pthread_mutex_lock(&c->lock);
    if (!c->is_done && !gives_up)
        pthread_cond_timedwait(&c->finished, &c->lock,
                               &(struct timespec){end / 1000000000, end % 1000000000});
    bool is_done = c->is_done;
    c->is_abandoned = gives_up && !is_done;
    pthread_mutex_unlock(&c->lock);
    return is_done;
}

static hr_error *create_on_queue(hr_plan *plan, hr_step *step, hr_setup setup,
                                 const hr_pipeline_options *options) {
    creation *c = malloc(sizeof *c);
    if (!c)
        return hr_out_of_memory();
    *c = (creation){{run_creation}, hr_plan_retain(plan), step, setup, PTHREAD_MUTEX_INITIALIZER};
    hr_timed_condition_init(&c->finished);
    hr_error *error = hr_io_submit(&c->task, HR_IO_UNLIMITED);
    while (!error && !wait_a_while(c, false)) {
        if (!options->is_interrupted(options->interruption_context))
            continue;
        error = hr_fail(HR_ERROR_STORAGE, "it was interrupted");
        if (!wait_a_while(c, true))
            return error;
    }
    if (error)
        hr_error_free(c->error);
    else
        error = c->error;
    free_creation(c);
    return error;
}

hr_error *hr_plan_create_states(hr_plan *plan, const hr_pipeline_options *options) {
    hr_setup setup = {
        .batch_size = plan->batch_size,
        .batches_in_flight = hr_count_lanes(plan, options->prefetch_depth),
        .warnings = &plan->warnings,
        .skips = plan->on_error ? &plan->skips : NULL,
        .directory = plan->directory,
    };
    for (hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        const hr_operator *op = step->node->op;
        bool may_wait = options->is_interrupted && hr_operator_reads_files(op);
        hr_error *error = !op->create ? NULL
                          : may_wait  ? create_on_queue(plan, step, setup, options)
                                      : create_state(step, setup);
        if (error)
            return hr_error_in_node(error, step->node);
    }
    for (size_t i = 0; i < plan->warnings.count; i++)
        hr_hide_secrets((char *)hr_strings_at(&plan->warnings, i));
    return NULL;
}
