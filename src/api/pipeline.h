#pragma once

#include "base/process.h"
#include "exec/executor.h"

struct hr_pipeline {
    hr_plan *plan;
    hr_pool *pool;
    hr_workers *workers;
    hr_executor *executor;
    int threads;
    unsigned process;
};

static inline bool hr_pipeline_is_inherited(const hr_pipeline *pipeline) {
    return pipeline->process != hr_process_generation();
}

/* Fails in the child of a fork. */
hr_error *hr_pipeline_check_process(const hr_pipeline *pipeline);
