#include "exec/iteration.h"

#include <stdlib.h>

hr_error *hr_iteration_init(hr_iteration *it, const hr_plan *plan, hr_pool *pool,
                            hr_workers *workers, hr_block **worker_scratch) {
    size_t samples = (size_t)plan->batch_size;
    *it = (hr_iteration){
        .plan = plan,
        .worker_scratch = worker_scratch,
        .fed = calloc((size_t)plan->step_count, sizeof(hr_batch *)),
        .values = calloc((size_t)plan->slot_count, sizeof(hr_value)),
        .jobs = calloc((size_t)plan->step_count, sizeof(char *)),
        .job_pointers = calloc(samples, sizeof(hr_job *)),
    };
    HR_TRY(hr_workspace_init(&it->workspace, pool, workers));
    if (!it->fed || !it->values || !it->jobs || !it->job_pointers)
        return hr_out_of_memory();
    for (int i = 0; i < plan->slot_count; i++)
        if (!(it->values[i].samples = calloc(samples, sizeof(hr_tensor))))
            return hr_out_of_memory();
    for (int i = 0; i < plan->step_count; i++)
        if (!(it->jobs[i] = calloc(samples, hr_operator_job_size(plan->steps[i].node->op))))
            return hr_out_of_memory();
    return NULL;
}

void hr_iteration_destroy(hr_iteration *it) {
    hr_workspace_destroy(&it->workspace);
    hr_block_release(it->own_scratch);
    for (int i = 0; it->values && i < it->plan->slot_count; i++)
        free(it->values[i].samples);
    for (int i = 0; it->jobs && i < it->plan->step_count; i++)
        free(it->jobs[i]);
    free(it->fed);
    free(it->values);
    free(it->jobs);
    free(it->job_pointers);
}

static hr_error *pack_value(hr_iteration *it, hr_value *value, hr_memory_kind memory) {
    size_t bytes = hr_samples_bytes(value->samples, it->count);
    HR_TRY(hr_workspace_take(&it->workspace, memory, bytes, &value->block));
    hr_samples_place(value->samples, it->count, value->block->data);
    return NULL;
}

/* A host source is only ever fed host data. */
static hr_error *take_fed_batch(hr_iteration *it, const hr_step *step, hr_batch *batch) {
    hr_workspace *workspace = &it->workspace;
    if (batch->count != it->count)
        return hr_fail(HR_ERROR_DATA, "it was fed %d sample(s), but another source was fed %d",
                       batch->count, it->count);
    hr_value *value = &it->values[step->outputs[0]];
    memcpy(value->samples, batch->samples, (size_t)it->count * sizeof(hr_tensor));
    value->block = batch->block;
    HR_TRY(hr_workspace_hold(workspace, batch->block));
    if (step->placement == HR_CPU)
        return NULL;
    hr_device *device = workspace->device;
    if (batch->block->kind == HR_MEMORY_GPU)
        return device->methods->make_stream_wait(device, workspace->stream, batch->block->ready);
    HR_TRY(pack_value(it, value, HR_MEMORY_GPU));
    HR_TRY(hr_workspace_copy(workspace, value->block->data, batch->block->data,
                             hr_samples_bytes(value->samples, it->count)));
    return device->methods->record(device, workspace->stream, &value->block->ready);
}

static hr_error *run_on_stream(hr_iteration *it, const hr_step *step) {
    const hr_operator *op = step->node->op;
    for (int i = 0; i < it->count; i++)
        it->job_pointers[i] = hr_bind_job(it, step, i);
    if (op->kernel)
        return hr_workspace_launch(&it->workspace, op->kernel, it->job_pointers, it->count);
    return op->run_batch(&(hr_batch_call){&it->workspace, it->count, it->job_pointers,
                                          &it->values[step->edges[0]],
                                          &it->values[step->outputs[0]]});
}

static hr_error *run_stream_steps(hr_iteration *it) {
    bool downloaded = false;
    for (int i = 0; i < it->plan->step_count; i++) {
        const hr_step *step = &it->plan->steps[i];
        if (step->stage != it->stage || !hr_step_uses_stream(step) || step->is_absorbed ||
            step->node->op->is_fed)
            continue;
        hr_error *error = run_on_stream(it, step);
        if (error)
            return hr_error_in_node(error, step->node);
        downloaded |= hr_step_downloads(step);
    }
    return downloaded ? hr_workspace_wait(&it->workspace) : NULL;
}

static hr_error *run_stage(hr_iteration *it) {
    const hr_plan *plan = it->plan;
    bool has_cpu_steps = false, reads_data = false;
    for (const hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (step->stage != it->stage)
            continue;
        has_cpu_steps |= hr_step_runs_per_sample(step);
        reads_data |= step->node->op->peeks_at_inputs || step->node->op->describe_reader;
    }
    /* Shapes and small arguments take less time than waking the workers would. */
    HR_TRY(hr_workers_run(reads_data ? it->workspace.workers : NULL, it->workspace.batch_number,
                          it->count, hr_prepare_sample, it));
    for (int i = 0; i < plan->slot_count; i++) {
        const hr_slot *slot = &plan->slots[i];
        if (slot->storage == HR_STORAGE_PACKED && plan->steps[slot->producer].stage == it->stage)
            HR_TRY(pack_value(it, &it->values[i], slot->memory));
    }
    if (has_cpu_steps)
        HR_TRY(hr_workspace_parallel_for(&it->workspace, it->count, hr_run_sample, it));
    return run_stream_steps(it);
}

static hr_error *publish(hr_iteration *it, int slot, hr_batch **batch) {
    hr_workspace *workspace = &it->workspace;
    const hr_value *value = &it->values[slot];
    if (!value->block)
        return hr_batch_copy(workspace->pool, HR_MEMORY_HOST, value->samples, it->count, false,
                             NULL, batch);
    if (it->plan->slots[slot].on_gpu && it->plan->slots[slot].storage == HR_STORAGE_PACKED)
        HR_TRY(workspace->device->methods->record(workspace->device, workspace->stream,
                                                  &value->block->ready));
    return hr_batch_wrap(value->block, value->samples, it->count, batch);
}

static hr_error *run_plan(hr_iteration *it, hr_batch **outputs) {
    const hr_plan *plan = it->plan;
    for (int i = 0; i < plan->step_count; i++) {
        hr_error *error = it->fed[i] ? take_fed_batch(it, &plan->steps[i], it->fed[i]) : NULL;
        if (error)
            return hr_error_in_node(error, plan->steps[i].node);
    }
    for (it->stage = 0; it->stage < plan->stage_count; it->stage++)
        HR_TRY(run_stage(it));
    for (int i = 0; i < plan->output_count; i++)
        HR_TRY(publish(it, plan->outputs[i], &outputs[i]));
    return NULL;
}

hr_error *hr_iteration_run(hr_iteration *it, hr_batch **outputs) {
    const hr_plan *plan = it->plan;
    hr_workspace *workspace = &it->workspace;
    /* The last batch's memory was kept until now, so that nothing had to wait for the GPU. */
    hr_workspace_clear(workspace);
    hr_pool_tick(workspace->pool);
    workspace->decoded_on_gpu = workspace->decoded_on_cpu = workspace->redone_on_cpu = 0;
    memset(outputs, 0, (size_t)plan->output_count * sizeof(hr_batch *));

    hr_error *error = run_plan(it, outputs), *finishing = hr_workspace_finish(workspace);
    if (error)
        hr_error_free(finishing);
    else
        error = finishing;

    for (int i = 0; i < plan->step_count; i++) {
        hr_batch_release(it->fed[i]);
        it->fed[i] = NULL;
    }
    for (int i = 0; error && i < plan->output_count; i++) {
        hr_batch_release(outputs[i]);
        outputs[i] = NULL;
    }
    if (!workspace->device)
        hr_workspace_clear(workspace);
    return error;
}
