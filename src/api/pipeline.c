#include "api/sized.h"
#include "base/cpu.h"
#include "base/process.h"
#include "exec/executor.h"

#include <stdlib.h>

struct hr_pipeline {
    hr_plan *plan;
    hr_pool *pool;
    hr_executor *executor;
    unsigned process;
};

static hr_error *check_option(const char *name, int value, int least, int most) {
    if (value >= least && value <= most)
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "%s must be from %d to %d, not %d", name, least, most, value);
}

static hr_error *assemble(hr_pipeline *pipeline, hr_graph *graph, hr_pipeline_options options) {
    int threads = options.threads ? options.threads : hr_min(hr_cpu_count(), HR_MAX_THREADS);
    int depth = options.prefetch_depth ? options.prefetch_depth : 2;
    HR_TRY(check_option("the batch size", options.batch_size, 1, HR_MAX_BATCH_SIZE));
    HR_TRY(check_option("the number of threads", threads, 1, HR_MAX_THREADS));
    HR_TRY(check_option("the prefetch depth", depth, 1, HR_MAX_PREFETCH_DEPTH));
    HR_TRY(hr_plan_create(graph, &options, &pipeline->plan));
    HR_TRY(hr_pool_create(pipeline->plan->device, &pipeline->pool));
    return hr_executor_create(pipeline->plan, pipeline->pool, threads, depth, &pipeline->executor);
}

hr_error *hr_pipeline_create(hr_graph *graph, const hr_pipeline_options *given,
                             hr_pipeline **result) {
    hr_pipeline_options options;
    hr_read_sized(&options, sizeof options, given);
    hr_pipeline *pipeline = malloc(sizeof *pipeline);
    if (!pipeline)
        return hr_out_of_memory();
    *pipeline = (hr_pipeline){.process = hr_process_generation()};
    hr_error *error = assemble(pipeline, graph, options);
    if (error)
        hr_pipeline_destroy(pipeline);
    else
        *result = pipeline;
    return error;
}

static bool is_inherited(const hr_pipeline *pipeline) {
    return pipeline->process != hr_process_generation();
}

static hr_error *check_process(const hr_pipeline *pipeline) {
    if (!is_inherited(pipeline))
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT,
                   "this pipeline was built before a fork; build one in the child");
}

void hr_pipeline_destroy(hr_pipeline *pipeline) {
    if (pipeline && !is_inherited(pipeline)) {
        hr_executor_destroy(pipeline->executor);
        hr_pool_close(pipeline->pool);
        hr_plan_destroy(pipeline->plan);
    }
    free(pipeline);
}

static hr_error *find_source(const hr_pipeline *pipeline, const char *name, const hr_step **found) {
    HR_TRY(check_process(pipeline));
    const hr_plan *plan = pipeline->plan;
    for (*found = plan->steps; *found < plan->steps + plan->step_count; ++*found)
        if ((*found)->node->op->is_fed && strcmp((*found)->node->name, name) == 0)
            return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "no output depends on an external source named \"%s\"", name);
}

static hr_error *check_samples(const hr_plan *plan, const hr_tensor *samples, int count) {
    if (count < 1 || count > plan->batch_size)
        return hr_fail(HR_ERROR_DATA, "it was fed %d samples, but a batch has from 1 to %d", count,
                       plan->batch_size);
    for (int i = 0; i < count; i++) {
        const hr_tensor *sample = &samples[i];
        HR_TRY(hr_tensor_check(sample));
        if (!sample->data && hr_tensor_elements(sample))
            return hr_fail(HR_ERROR_DATA, "sample %d has no data", i);
        if (sample->dtype != samples->dtype || sample->ndim != samples->ndim ||
            strcmp(sample->layout, samples->layout) != 0)
            return hr_fail(HR_ERROR_DATA,
                           "sample %d is %d-D %s \"%s\", but the first is %d-D %s \"%s\"", i,
                           sample->ndim, hr_dtype_name(sample->dtype), sample->layout,
                           samples->ndim, hr_dtype_name(samples->dtype), samples->layout);
    }
    return NULL;
}

/* Consumes `batch`. */
static hr_error *enqueue(hr_pipeline *pipeline, const hr_step *source, hr_batch *batch) {
    hr_error *error =
        hr_executor_feed(pipeline->executor, (int)(source - pipeline->plan->steps), batch);
    hr_batch_release(batch);
    return error;
}

static hr_error *feed_copy(hr_pipeline *pipeline, const hr_step *source, const hr_tensor *samples,
                           int count, bool from_gpu, hr_stream stream) {
    const hr_plan *plan = pipeline->plan;
    HR_TRY(check_samples(plan, samples, count));
    if (from_gpu && !plan->device)
        return hr_fail(HR_ERROR_DATA, "it was fed GPU data, but the pipeline uses no GPU");
    hr_memory_kind memory = plan->slots[source->outputs[0]].memory;
    if (memory != HR_MEMORY_GPU ? from_gpu : !from_gpu)
        memory = HR_MEMORY_PINNED;
    hr_batch *batch;
    HR_TRY(hr_batch_copy(pipeline->pool, memory, samples, count, from_gpu, stream, &batch));
    return enqueue(pipeline, source, batch);
}

hr_error *hr_pipeline_feed(hr_pipeline *pipeline, const char *name, const hr_tensor *samples,
                           int count, hr_placement where, hr_stream stream) {
    const hr_step *source;
    HR_TRY(find_source(pipeline, name, &source));
    hr_error *error = feed_copy(pipeline, source, samples, count, where == HR_GPU, stream);
    return error ? hr_error_in_node(error, source->node) : NULL;
}

static hr_error *feed_reference(hr_pipeline *pipeline, const hr_step *source, hr_batch *batch) {
    HR_TRY(check_samples(pipeline->plan, batch->samples, batch->count));
    if (source->placement == HR_GPU && hr_batch_gpu(batch) == hr_pipeline_gpu(pipeline))
        return enqueue(pipeline, source, hr_batch_retain(batch));
    hr_batch *host;
    HR_TRY(hr_batch_to_host(batch, &host));
    return enqueue(pipeline, source, host);
}

hr_error *hr_pipeline_feed_batch(hr_pipeline *pipeline, const char *name, hr_batch *batch) {
    const hr_step *source;
    HR_TRY(find_source(pipeline, name, &source));
    hr_error *error = feed_reference(pipeline, source, batch);
    return error ? hr_error_in_node(error, source->node) : NULL;
}

bool hr_pipeline_poll(hr_pipeline *pipeline, int milliseconds) {
    return is_inherited(pipeline) || hr_executor_poll(pipeline->executor, milliseconds);
}

hr_error *hr_pipeline_run(hr_pipeline *pipeline, hr_batch **outputs) {
    HR_TRY(check_process(pipeline));
    return hr_executor_next(pipeline->executor, outputs);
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
        if (plan->steps[i].node->op->is_fed && index-- == 0)
            return plan->steps[i].node->name;
    return NULL;
}

const char *hr_pipeline_reader(const hr_pipeline *pipeline, int index, hr_reader_info *result) {
    const hr_plan *plan = pipeline->plan;
    for (const hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (!step->node->op->describe_reader || index-- != 0)
            continue;
        hr_reader_info info = {0};
        step->node->op->describe_reader(step->state, &info);
        hr_write_sized(result, &info, sizeof info);
        return step->node->name ? step->node->name : "";
    }
    return NULL;
}

const char *hr_pipeline_warning(const hr_pipeline *pipeline, int index) {
    const hr_strings *warnings = &pipeline->plan->warnings;
    return (size_t)index < warnings->count ? hr_strings_at(warnings, (size_t)index) : NULL;
}

void hr_pipeline_decoder_statistics(hr_pipeline *pipeline, hr_decoder_statistics *result) {
    hr_decoder_statistics decoded = {0};
    if (!is_inherited(pipeline))
        decoded = hr_executor_decoder_statistics(pipeline->executor);
    hr_write_sized(result, &decoded, sizeof decoded);
}
