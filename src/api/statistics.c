/* A pipeline's steps, and what has been measured of them. */
#include "api/pipeline.h"
#include "api/sized.h"

static hr_step_role role_of(const hr_step *step) {
    static const hr_step_role roles[] = {
        [HR_KIND_KERNEL] = HR_ROLE_OPERATOR,   [HR_KIND_HOST] = HR_ROLE_OPERATOR,
        [HR_KIND_READER] = HR_ROLE_READER,     [HR_KIND_DECODER] = HR_ROLE_DECODER,
        [HR_KIND_SOURCE] = HR_ROLE_SOURCE,     [HR_KIND_TRANSFER] = HR_ROLE_TRANSFER,
        [HR_KIND_CALLBACK] = HR_ROLE_CALLBACK,
    };
    return roles[step->node->op->kind];
}

bool hr_pipeline_step(hr_pipeline *pipeline, int index, hr_step_info *result) {
    if (index < 0 || index >= pipeline->plan->step_count || hr_pipeline_is_inherited(pipeline))
        return false;
    const hr_step *step = &pipeline->plan->steps[index];
    hr_statistics *statistics = hr_executor_lock_statistics(pipeline->executor);
    const hr_step_totals *totals = &statistics->steps[index];
    double calls_per_timed =
        totals->gpu_timed_calls ? (double)totals->calls / (double)totals->gpu_timed_calls : 0;
    hr_step_info info = {
        .op = step->node->op->name,
        .name = step->node->name,
        .placement = step->placement,
        .role = role_of(step),
        .absorbs = step->absorbs,
        .uses_workers = !step->takes_whole_batch && step->node->op->kind != HR_KIND_SOURCE,
        .input_count = step->node->edge_count,
        .output_count = step->node->output_count,
        .inputs = step->edges,
        .outputs = step->outputs,
        .calls = totals->calls,
        .host_seconds = (double)totals->host_time * 1e-9,
        .gpu_seconds = (double)totals->gpu_time * 1e-9 * calls_per_timed,
    };
    memcpy(info.memory, totals->memory, sizeof info.memory);
    pthread_mutex_unlock(&statistics->lock);
    hr_write_sized(result, &info, sizeof info);
    return true;
}

int hr_pipeline_output_value(const hr_pipeline *pipeline, int output) {
    return output >= 0 && output < pipeline->plan->output_count ? pipeline->plan->outputs[output]
                                                                : -1;
}

void hr_pipeline_activity(hr_pipeline *pipeline, hr_activity *result) {
    hr_activity activity = {0};
    if (!hr_pipeline_is_inherited(pipeline)) {
        hr_statistics *statistics = hr_executor_lock_statistics(pipeline->executor);
        activity = statistics->activity;
        pthread_mutex_unlock(&statistics->lock);
        activity.allocations = hr_pool_allocations(pipeline->pool);
        activity.threads = pipeline->runtime->threads;
    }
    hr_write_sized(result, &activity, sizeof activity);
}

int hr_pipeline_spans(hr_pipeline *pipeline, hr_span *spans, int capacity) {
    if (hr_pipeline_is_inherited(pipeline))
        return 0;
    hr_statistics *statistics = hr_executor_lock_statistics(pipeline->executor);
    uint64_t end = statistics->span_count, count = (uint64_t)hr_clamp(capacity, 0, HR_KEPT_SPANS);
    count = count < end ? count : end;
    for (uint64_t i = 0; i < count; i++)
        spans[i] = statistics->spans[(end - count + i) % HR_KEPT_SPANS];
    pthread_mutex_unlock(&statistics->lock);
    return (int)count;
}

void hr_pipeline_decoder_statistics(hr_pipeline *pipeline, hr_decoder_statistics *result) {
    hr_decoder_statistics decoded = {0};
    if (!hr_pipeline_is_inherited(pipeline))
        decoded = hr_executor_decoder_statistics(pipeline->executor);
    hr_write_sized(result, &decoded, sizeof decoded);
}
