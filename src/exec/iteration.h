/* One batch's way through a plan. The same struct serves batch after batch.
 *
 * In each stage, every sample is first prepared, which also runs the early steps. Then the batch's
 * memory is taken, each sample runs through all its CPU steps on one worker, and last the GPU steps
 * are queued on the stream. */
#pragma once

#include "plan/plan.h"

typedef struct hr_iteration {
    const hr_plan *plan;
    hr_workspace workspace;

    /* Set these before each run, with workspace.batch_number. */
    int count;
    int64_t position; /* samples in the batches before */
    hr_batch **fed;   /* for each step that is fed; the run releases them */

    /* The rest is private. */
    int stage;
    hr_value *values;          /* for each slot */
    char **jobs;               /* for each step, a job for each sample */
    hr_job **job_pointers;     /* of one step */
    hr_block **worker_scratch; /* shared by all iterations */
    hr_block *own_scratch;
} hr_iteration;

/* `worker_scratch` has an entry for each worker. Must be destroyed even after a failure. */
hr_error *hr_iteration_init(hr_iteration *iteration, const hr_plan *plan, hr_pool *pool,
                            hr_workers *workers, hr_block **worker_scratch);
void hr_iteration_destroy(hr_iteration *iteration);
/* Gives a batch for each of the plan's outputs, or none. The GPU may still be writing them. */
hr_error *hr_iteration_run(hr_iteration *iteration, hr_batch **outputs);

/* One sample's share of the work, as tasks whose context is the iteration. */
hr_task hr_prepare_sample, hr_run_sample;
/* Points a sample's job at its inputs and outputs. */
hr_job *hr_bind_job(hr_iteration *iteration, const hr_step *step, int sample);

static inline bool hr_step_runs_per_sample(const hr_step *step) {
    return !hr_step_uses_stream(step) && !step->is_absorbed && !step->is_early &&
           !step->node->op->is_fed;
}
