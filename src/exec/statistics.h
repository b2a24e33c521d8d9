/* Where the time and the memory go. Lanes add to the totals once a batch. */
#pragma once

#include "plan/plan.h"

enum { HR_KEPT_SPANS = 8192 };

typedef struct hr_step_totals {
    uint64_t calls, gpu_timed_calls;
    int64_t host_time, gpu_time; /* nanoseconds */
    hr_output_memory memory[HR_MAX_OUTPUTS];
} hr_step_totals;

typedef struct hr_statistics {
    pthread_mutex_t lock;
    bool is_on; /* off only with HEADRACE_STATISTICS=0, to measure what it costs */
    hr_step_totals *steps;
    hr_activity activity;
    hr_span spans[HR_KEPT_SPANS]; /* a ring */
    uint64_t span_count;
    int64_t next_thorough; /* when a batch is next measured in full */
} hr_statistics;

/* One lane's measurements of one batch. */
typedef struct hr_meter {
    hr_statistics *statistics;
    const hr_plan *plan;
    hr_workspace *workspace;
    int lane;
    bool is_thorough; /* GPU time and memory are measured on only some batches */
    struct hr_step_meter *steps;
    uint64_t unread_batch; /* one more than the batch whose GPU times are still in the events */
} hr_meter;

/* Both must be destroyed even after a failure. */
hr_error *hr_statistics_init(hr_statistics *statistics, const hr_plan *plan);
hr_error *hr_meter_init(hr_meter *meter, hr_statistics *statistics, const hr_plan *plan,
                        hr_workspace *workspace, int lane);
void hr_statistics_destroy(hr_statistics *statistics);
void hr_meter_destroy(hr_meter *meter);

void hr_meter_begin_batch(hr_meter *meter);
/* `lists` is NULL for a batch that failed. */
void hr_meter_end_batch(hr_meter *meter, const hr_tensor_list *lists, int count);
/* Adds the last batch's GPU times to the totals, waiting for them if need be. For any thread. */
void hr_meter_read_gpu_times(hr_meter *meter);

/* The time now, or 0 if nothing is being measured. */
int64_t hr_meter_now(const hr_meter *meter);
/* Charges `weight` times the time since `*since` to a step, and moves `*since` to now. */
void hr_meter_charge(hr_meter *meter, const hr_step *step, int64_t *since, int weight);
/* Notes that the lane has spent the time since `start` on a step, or on an HR_SPAN_ phase. */
void hr_meter_add_span(hr_meter *meter, int what, int64_t start);
/* Notes time for which storage has held up the whole pipeline. */
void hr_meter_add_storage_wait(hr_meter *meter, int64_t nanoseconds);
/* These surround a step that the lane runs for the whole batch. */
void hr_meter_begin_step(hr_meter *meter, const hr_step *step);
void hr_meter_end_step(hr_meter *meter, const hr_step *step);
