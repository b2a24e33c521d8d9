#pragma once

#include "base/system/process.h"
#include "exec/executor.h"

struct hr_pipeline {
    hr_plan *plan;
    hr_pool *pool;
    hr_runtime *runtime;
    hr_executor *executor;
    unsigned process;
};

static inline bool hr_pipeline_is_inherited(const hr_pipeline *pipeline) {
    return pipeline->process != hr_process_generation();
}

/* Fails in the child of a fork. */
hr_error *hr_pipeline_check_process(const hr_pipeline *pipeline);
hr_error *hr_check_position(uint64_t batch, int64_t sample);
/* If `key` is not NULL, the pipeline is for an hr_op: it has no thread of its own, and its operator
 * uses `key` for random numbers. */
hr_error *hr_pipeline_assemble(hr_graph *graph, hr_pipeline_options options, const uint64_t *key,
                               hr_pipeline **pipeline);
