#include "api/pipeline.h"

#include "api/sized.h"

#include <stdlib.h>

static hr_error *check_option(const char *name, int value, int least, int most) {
    if (value >= least && value <= most)
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "%s must be from %d to %d, not %d", name, least, most, value);
}

hr_error *hr_check_position(uint64_t batch, int64_t sample) {
    if (batch <= INT64_MAX / 4 && sample >= 0 && sample <= INT64_MAX / 4)
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT,
                   "the first batch and the first sample must be from 0 to 2^61");
}

static hr_error *assemble(hr_pipeline *pipeline, hr_graph *graph, hr_pipeline_options options,
                          const uint64_t *key) {
    options.prefetch_depth = options.prefetch_depth ? options.prefetch_depth : 2;
    HR_TRY(check_option("the batch size", options.batch_size, 1, HR_MAX_BATCH_SIZE));
    HR_TRY(check_option("the prefetch depth", options.prefetch_depth, 1, HR_MAX_PREFETCH_DEPTH));
    HR_TRY(hr_check_position(options.first_batch, options.first_sample));
    HR_TRY(check_option("the error policy", (int)options.on_error, HR_RAISE, HR_ALWAYS_SKIP));
    HR_TRY(options.runtime ? hr_runtime_retain(options.runtime)
                           : hr_runtime_create(options.threads, &options.runtime));
    pipeline->runtime = options.runtime;
    HR_TRY(hr_plan_create(graph, &options, key, &pipeline->plan));
    pipeline->plan->owner = pipeline;
    HR_TRY(hr_runtime_pool(pipeline->runtime, pipeline->plan->device, &pipeline->pool));
    return hr_executor_create(pipeline->plan, pipeline->pool, &options, key != NULL,
                              &pipeline->executor);
}

hr_error *hr_pipeline_assemble(hr_graph *graph, hr_pipeline_options options, const uint64_t *key,
                               hr_pipeline **result) {
    hr_pipeline *pipeline = malloc(sizeof *pipeline);
    if (!pipeline)
        return hr_out_of_memory();
    *pipeline = (hr_pipeline){.process = hr_process_generation()};
    hr_error *error = assemble(pipeline, graph, options, key);
    if (error)
        hr_pipeline_destroy(pipeline);
    else
        *result = pipeline;
    return error;
}

hr_error *hr_pipeline_create(hr_graph *graph, const hr_pipeline_options *given,
                             hr_pipeline **result) {
    hr_pipeline_options options;
    hr_read_sized(&options, sizeof options, given);
    return graph->output_count ? hr_pipeline_assemble(graph, options, NULL, result)
                               : hr_fail(HR_ERROR_ARGUMENT, "the graph has no outputs");
}

hr_error *hr_pipeline_check_process(const hr_pipeline *pipeline) {
    if (!hr_pipeline_is_inherited(pipeline))
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT,
                   "this pipeline was built before a fork; build one in the child");
}

void hr_pipeline_destroy(hr_pipeline *pipeline) {
    if (pipeline && !hr_pipeline_is_inherited(pipeline)) {
        hr_executor_destroy(pipeline->executor);
        hr_runtime_release(pipeline->runtime);
        hr_plan_release(pipeline->plan);
    }
    free(pipeline);
}

bool hr_pipeline_poll(hr_pipeline *pipeline, int milliseconds) {
    return hr_pipeline_is_inherited(pipeline) || hr_executor_poll(pipeline->executor, milliseconds);
}

hr_error *hr_pipeline_run(hr_pipeline *pipeline, hr_batch **outputs) {
    HR_TRY(hr_pipeline_check_process(pipeline));
    return hr_executor_next(pipeline->executor, outputs);
}

void hr_pipeline_progress(hr_pipeline *pipeline, hr_progress *result) {
    hr_progress progress = hr_pipeline_is_inherited(pipeline)
                               ? hr_executor_progress_unlocked(pipeline->executor)
                               : hr_executor_progress(pipeline->executor);
    hr_write_sized(result, &progress, sizeof progress);
}

hr_error *hr_pipeline_resume(hr_pipeline *pipeline, const hr_progress *given) {
    hr_progress progress;
    hr_read_sized(&progress, sizeof progress, given);
    HR_TRY(hr_pipeline_check_process(pipeline));
    HR_TRY(hr_check_position(progress.batch, progress.sample));
    if (progress.excess_of_bad < INT32_MIN || progress.excess_of_bad > INT32_MAX)
        return hr_fail(HR_ERROR_ARGUMENT, "the excess of bad samples is out of range");
    hr_executor_seek(pipeline->executor, progress.batch, progress.sample, &progress.excess_of_bad);
    return NULL;
}

void hr_pipeline_position(hr_pipeline *pipeline, uint64_t *batch, int64_t *sample) {
    hr_progress progress = {sizeof progress};
    hr_pipeline_progress(pipeline, &progress);
    *batch = progress.batch;
    *sample = progress.sample;
}

hr_error *hr_pipeline_seek(hr_pipeline *pipeline, uint64_t batch, int64_t sample) {
    HR_TRY(hr_pipeline_check_process(pipeline));
    HR_TRY(hr_check_position(batch, sample));
    hr_executor_seek(pipeline->executor, batch, sample, NULL);
    return NULL;
}

int hr_pipeline_output_count(const hr_pipeline *pipeline) {
    return pipeline->plan->output_count;
}

int hr_pipeline_gpu(const hr_pipeline *pipeline) {
    return pipeline->plan->device ? pipeline->plan->device->index : -1;
}

const char *hr_pipeline_explain(const hr_pipeline *pipeline) {
    return pipeline->plan->explanation.data;
}

const char *hr_pipeline_input_name(const hr_pipeline *pipeline, int index) {
    const hr_plan *plan = pipeline->plan;
    for (int i = 0; i < plan->step_count; i++)
        if (plan->steps[i].node->op->kind == HR_KIND_SOURCE && index-- == 0)
            return plan->steps[i].node->name;
    return NULL;
}
