/* One batch's way through a plan. The same struct serves batch after batch.
 *
 * In each stage, every sample is first prepared, which also runs the early steps. Then the batch's
 * memory is taken, each sample runs through all its CPU steps on one worker, and last the lane runs
 * the steps that take the whole batch, which on the GPU means queueing them on the stream.
 *
 * A sample whose file has to be waited for is left unprepared. The lane waits for it, and has it
 * prepared again.
 *
 * A bad sample does not stop the others in its phase. If it is to be skipped, the batch starts
 * again with a replacement in its slot, or without it. */
#pragma once

#include "exec/read_ahead.h"
#include "exec/statistics.h"
#include "runtime/runtime.h"

/* What all the iterations of a pipeline share. */
typedef struct hr_shared_state {
    const hr_plan *plan;
    hr_pool *pool;
    hr_runtime *runtime;
    hr_statistics statistics;
    hr_read_ahead *read_ahead; /* NULL if no step reads files */
    int lane_count;

    /* A callback sees the batches one at a time, in order. */
    pthread_mutex_t turn_lock;
    pthread_cond_t turn_changed;
    uint64_t *turns; /* for each step: the batch that is next */
} hr_shared_state;

/* A place in the batch. */
typedef struct hr_slot {
    int index;         /* before any sample was left out */
    int attempt;       /* 0, or the number of the replacement */
    int lender;        /* with HR_RECOVER_BY_BORROWING and an attempt: the sample that it repeats */
    bool is_condemned; /* it has been skipped in this pass over the batch */
    const hr_step *failed_step;
} hr_slot;

typedef struct hr_prepared_batch {
    hr_batch_view view;
    int *places; /* of each sample in the view */
} hr_prepared_batch;

typedef struct hr_iteration {
    const hr_plan *plan;
    hr_shared_state *shared;
    hr_workspace workspace;
    hr_meter meter;

    /* Set these before each run, with workspace.batch_number. */
    int count;
    int64_t position; /* samples in the batches before */
    hr_batch **fed;   /* for each step that is fed; the run releases them */

    /* Of the last run. */
    hr_skips skips;  /* in order */
    int first_count; /* before any was left out */

    hr_decoder_counts decoded;

    /* The rest is private. */
    const hr_op_call *call; /* NULL in a pipeline */
    hr_slot *slots;
    hr_error **faults; /* for each slot */
    hr_batch_reads reads;
    int *delayed; /* the samples whose preparation waits for storage */
    bool starts_again;
    int stage;
    int timing_stride;      /* one sample in this many has its preparation timed */
    int part_size;          /* samples that one thread prepares together, if that is light work */
    hr_tensor_list *lists;  /* for each value */
    char **first_jobs;      /* for each step, room for each sample's job if it has only one */
    hr_job_list *job_lists; /* for each sample and step */
    hr_job **job_pointers;  /* of one step: each sample's first job, or NULL */
    bool *selected;         /* of one step: whether it runs on each sample */
    hr_prepared_batch *batches; /* for each step */
    hr_block *own_scratch;
} hr_iteration;

/* Must be destroyed even after a failure. */
hr_error *hr_iteration_init(hr_iteration *iteration, hr_shared_state *shared, int lane);
void hr_iteration_destroy(hr_iteration *iteration);
/* Gives a batch for each of the plan's outputs, or none. The GPU may still be writing them. */
hr_error *hr_iteration_run(hr_iteration *iteration, hr_batch **outputs);

/* The same for hr_op_run. The outputs are ready, and the iteration holds no memory afterwards. */
hr_error *hr_iteration_run_call(hr_iteration *iteration, const hr_op_call *call,
                                hr_batch **outputs);

/* prepare.c: turning a sample's shapes and arguments into jobs. */

hr_task hr_prepare_sample; /* its context is the iteration */
/* Comes first, for a step whose operator prepares whole batches. */
hr_error *hr_prepare_batch(hr_iteration *iteration, const hr_step *step);

/* jobs.c: running a sample's jobs on the CPU. */

hr_task hr_run_sample; /* its context is the iteration */
/* Points one of a sample's jobs at its inputs and outputs. */
hr_job *hr_bind_job(hr_iteration *iteration, const hr_step *step, int sample, int index);
/* Notes in each of the sample's jobs how much scratch memory it needs, and gives the most. */
size_t hr_measure_scratch(const hr_iteration *iteration, const hr_step *step, int sample);
/* The worker's scratch memory, which is valid until it next asks or its task ends. */
hr_error *hr_take_scratch(hr_iteration *iteration, int worker, size_t bytes, char **memory);
/* Idle workers help if there are several jobs. */
hr_error *hr_run_jobs(hr_iteration *iteration, const hr_step *step, int sample, char *scratch);

/* fusion.c: makes a sample's jobs, if it has any, do the work of the steps that they absorb, and
 * tells their decoder what they read. */

hr_error *hr_apply_fusion(hr_iteration *iteration, const hr_step *step, int sample,
                          const hr_call *call);

/* faults.c: bad samples. */

/* Keeps a sample's error, if there is one, and returns whether there is. */
bool hr_note_fault(hr_iteration *iteration, const hr_step *step, int sample, hr_error *error);
/* The random number by which a sample's replacement is chosen. It is never 0. */
uint64_t hr_draw_replacement(const hr_iteration *iteration, int sample);
/* Skips a sample whose preparation has failed, if its slot alone can be prepared again. */
bool hr_replace_at_once(hr_iteration *iteration, int sample);
/* Ends a phase. Gives the error that stops this pass over the batch, if any sample has a fault, and
 * sets `starts_again` if they were all skipped. */
hr_error *hr_judge_faults(hr_iteration *iteration, hr_error *phase_error);

/* values.c: between values and batches. */

/* Takes one block for a value whose shapes are known. */
hr_error *hr_pack_value(hr_iteration *iteration, int value);
/* Offers the memory of the values that a step was the last to use to later ones. */
void hr_retire_values(hr_iteration *iteration, const hr_step *step);
/* The batch's samples go to the slots that are `present`, or if that is NULL to all. Without a
 * batch, no sample is present. */
hr_error *hr_fill_value(hr_iteration *iteration, int value, hr_batch *batch, const bool *present);
/* The batch has the value's samples that exist and, unless that is NULL, are `selected`. */
hr_error *hr_publish_value(hr_iteration *iteration, int value, const bool *selected,
                           hr_batch **batch);

/* whole_batch.c: the steps that the lane runs. */

hr_error *hr_run_whole_batch(hr_iteration *iteration, const hr_step *step);
/* Gives up the batch's turn at every callback where it still has one. */
void hr_pass_remaining_turns(hr_iteration *iteration);

static inline hr_tensor *hr_tensor_at(const hr_iteration *it, int value, int sample) {
    return &it->lists[value].samples[sample];
}

static inline hr_job_list *hr_jobs_at(const hr_iteration *it, const hr_step *step, int sample) {
    return &it->job_lists[(size_t)sample * (size_t)it->plan->step_count +
                          (size_t)(step - it->plan->steps)];
}
