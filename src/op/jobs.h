/* A sample's jobs in one step. Most samples are one job; a clip is one for each frame, and a volume
 * one for each slice of its output. */
#pragma once

#include "kernels/kernel.h"

/* How many bytes into the sample's operands and outputs a job's own part begins. */
typedef struct hr_job_offsets {
    size_t input[HR_JOB_INPUTS], output[HR_JOB_OUTPUTS];
} hr_job_offsets;

typedef struct hr_job_list {
    char *jobs;
    size_t job_size;
    int count;               /* 0 for a sample that the step does not run on */
    hr_job_offsets *offsets; /* for each job, or NULL if the sample is one job */
    const hr_kernel *kernel; /* the operator's, unless `prepare` chose another */
} hr_job_list;

static inline hr_job *hr_job_in(const hr_job_list *list, int index) {
    return (hr_job *)(list->jobs + (size_t)index * list->job_size);
}
