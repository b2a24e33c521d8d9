#include "exec/iteration.h"

#include "storage/waiting.h"

#include <stdlib.h>

/* Reading a clock takes about as long as preparing a light step does. */
enum { LIGHT_TIMING_STRIDE = 32 };
enum { MOST_LIGHT_STEPS = 32 };
/* Fewer light steps than this, of all samples together, are not worth waking a thread for. */
enum { LIGHT_STEPS_A_PART = 64 };

hr_error *hr_iteration_init(hr_iteration *it, hr_shared_state *shared, int lane) {
    const hr_plan *plan = shared->plan;
    size_t samples = (size_t)plan->batch_size;
    *it = (hr_iteration){
        .plan = plan,
        .shared = shared,
        .fed = calloc((size_t)plan->step_count, sizeof(hr_batch *)),
        .lists = calloc((size_t)plan->value_count, sizeof(hr_tensor_list)),
        .first_jobs = calloc((size_t)plan->step_count, sizeof(char *)),
        .job_lists = calloc(samples * (size_t)plan->step_count, sizeof(hr_job_list)),
        .selected = calloc(samples, sizeof(bool)),
        .batches = calloc((size_t)plan->step_count, sizeof(hr_prepared_batch)),
        .job_pointers = calloc(samples, sizeof(hr_job *)),
        .slots = calloc(samples, sizeof(hr_slot)),
        .faults = calloc(samples, sizeof(hr_error *)),
        .delayed = calloc(samples, sizeof(int)),
    };
    HR_TRY(hr_workspace_init(&it->workspace, shared->pool, shared->runtime->workers, plan->stream));
    HR_TRY(hr_meter_init(&it->meter, &shared->statistics, plan, &it->workspace, lane));
    if (!it->fed || !it->lists || !it->first_jobs || !it->job_lists || !it->selected ||
        !it->batches || !it->job_pointers || !it->slots || !it->faults || !it->delayed)
        return hr_out_of_memory();
    HR_TRY(hr_batch_reads_init(&it->reads, shared->read_ahead));
    for (int i = 0; i < plan->value_count; i++)
        if (!(it->lists[i].samples = calloc(samples, sizeof(hr_tensor))))
            return hr_out_of_memory();
    for (int i = 0; i < plan->step_count; i++)
        if (!(it->first_jobs[i] = calloc(samples, hr_operator_job_size(plan->steps[i].node->op))))
            return hr_out_of_memory();
    return NULL;
}

void hr_iteration_destroy(hr_iteration *it) {
    hr_workspace_destroy(&it->workspace);
    hr_meter_destroy(&it->meter);
    hr_block_release(it->own_scratch);
    for (int i = 0; it->lists && i < it->plan->value_count; i++)
        free(it->lists[i].samples);
    for (int i = 0; it->first_jobs && i < it->plan->step_count; i++)
        free(it->first_jobs[i]);
    free(it->fed);
    free(it->lists);
    free(it->first_jobs);
    free(it->job_lists);
    free(it->selected);
    free(it->batches);
    free(it->job_pointers);
    free(it->slots);
    free(it->faults);
    free(it->delayed);
    hr_batch_reads_destroy(&it->reads);
    hr_skips_free(&it->skips);
}

static hr_error *prepare_part(void *iteration, int part, int worker) {
    const hr_iteration *it = iteration;
    for (int i = part * it->part_size; i < hr_min((part + 1) * it->part_size, it->count); i++)
        HR_TRY(hr_prepare_sample(iteration, i, worker));
    return NULL;
}

static hr_error *end_phase(hr_iteration *it, int phase, int64_t start, hr_error *error) {
    hr_meter_add_span(&it->meter, phase, start);
    return hr_judge_faults(it, error);
}

static hr_error *prepare_delayed(void *iteration, int place, int worker) {
    return hr_prepare_sample(iteration, ((const hr_iteration *)iteration)->delayed[place], worker);
}

static int list_delayed(hr_iteration *it) {
    int count = 0;
    for (int i = 0; it->reads.has_fetches && i < it->count; i++) {
        if (!hr_would_block(it->faults[i]))
            continue;
        hr_error_free(it->faults[i]);
        it->faults[i] = NULL;
        it->delayed[count++] = i;
    }
    return count;
}

/* `start` is when the current span of preparing began. */
static hr_error *finish_reading(hr_iteration *it, int64_t *start) {
    if (it->reads.workers_waited)
        hr_meter_add_storage_wait(&it->meter, atomic_exchange(&it->reads.workers_waited, 0) /
                                                  it->shared->runtime->threads);
    for (int count, round = 0; (count = list_delayed(it)); round++) {
        hr_meter_add_span(&it->meter, HR_SPAN_PREPARING, *start);
        int64_t since = hr_meter_now(&it->meter);
        if (!round)
            hr_batch_reads_fell_behind(&it->reads);
        for (int i = count; i-- > 0;) { /* the last is likely to end last, so the lane wakes once */
            const hr_slot *slot = &it->slots[it->delayed[i]];
            HR_TRY(hr_batch_reads_await(&it->reads, slot->failed_step, slot->index));
        }
        hr_meter_add_span(&it->meter, HR_SPAN_STORAGE, since);
        *start = hr_meter_now(&it->meter);
        hr_meter_add_storage_wait(&it->meter, (*start - since) / it->shared->lane_count);
        HR_TRY(hr_workspace_parallel_for(&it->workspace, count, prepare_delayed, it));
    }
    return NULL;
}

static hr_error *prepare_samples(hr_iteration *it, int steps, bool reads_data) {
    hr_workspace *workspace = &it->workspace;
    int64_t start = hr_meter_now(&it->meter);
    it->timing_stride = reads_data && steps <= MOST_LIGHT_STEPS ? 1 : LIGHT_TIMING_STRIDE;
    it->part_size = hr_max(LIGHT_STEPS_A_PART / hr_max(steps, 1), 4);
    int parts = (int)hr_divide_up((uint32_t)it->count, (uint32_t)it->part_size);
    hr_error *error = reads_data
                          ? hr_workspace_parallel_for(workspace, it->count, hr_prepare_sample, it)
                          : hr_workers_share(workspace->workers, workspace->batch_number, parts,
                                             prepare_part, it);
    if (!error)
        error = finish_reading(it, &start);
    return end_phase(it, HR_SPAN_PREPARING, start, error);
}

static hr_error *run_samples(hr_iteration *it) {
    int64_t start = hr_meter_now(&it->meter);
    return end_phase(it, HR_SPAN_CPU_STEPS, start,
                     hr_workspace_parallel_for(&it->workspace, it->count, hr_run_sample, it));
}

static hr_error *pack_outputs(hr_iteration *it, const hr_step *step) {
    for (int i = 0; i < step->node->output_count; i++)
        if (it->plan->values[step->outputs[i]].storage == HR_STORAGE_PACKED)
            HR_TRY(hr_pack_value(it, step->outputs[i]));
    return NULL;
}

static hr_error *run_whole_batch_steps(hr_iteration *it) {
    bool downloaded = false;
    for (const hr_step *step = it->plan->steps; step < it->plan->steps + it->plan->step_count;
         step++) {
        if (step->stage == it->stage && step->schedule == HR_RUNS_WHOLE_BATCH) {
            HR_TRY(pack_outputs(it, step)); /* as late as can be */
            HR_TRY(hr_run_whole_batch(it, step));
            hr_retire_values(it, step);
            downloaded |= hr_step_downloads(step);
        }
    }
    if (!downloaded)
        return NULL;
    int64_t start = hr_meter_now(&it->meter);
    HR_TRY(hr_workspace_wait(&it->workspace));
    hr_meter_add_span(&it->meter, HR_SPAN_WAITING, start);
    return NULL;
}

static hr_error *run_stage(hr_iteration *it) {
    const hr_plan *plan = it->plan;
    bool has_cpu_steps = false, reads_data = false;
    int steps = 0;
    for (const hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (step->stage != it->stage)
            continue;
        has_cpu_steps |= step->schedule == HR_RUNS_PER_SAMPLE;
        const hr_operator *op = step->node->op;
        reads_data |= hr_operator_reads_data(op) || op->kind == HR_KIND_READER ||
                      (step->is_early && step->has_bulk);
        steps++;
        if (hr_operator_prepares_batches(op))
            HR_TRY(hr_prepare_batch(it, step));
    }
    HR_TRY(prepare_samples(it, steps, reads_data));
    for (const hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (step->stage == it->stage && step->schedule == HR_RUNS_PER_SAMPLE)
            HR_TRY(pack_outputs(it, step));
    if (has_cpu_steps)
        HR_TRY(run_samples(it));
    for (const hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (step->stage == it->stage && step->schedule == HR_RUNS_PER_SAMPLE)
            hr_retire_values(it, step);
    return run_whole_batch_steps(it);
}

static hr_error *run_plan(hr_iteration *it, hr_batch **outputs) {
    const hr_plan *plan = it->plan;
    for (int i = 0; i < plan->value_count; i++)
        it->lists[i].block = NULL;
    for (int i = 0; i < plan->step_count; i++)
        if (plan->steps[i].node->op->kind == HR_KIND_SOURCE)
            HR_TRY(hr_run_whole_batch(it, &plan->steps[i]));
    for (it->stage = 0; it->stage < plan->stage_count; it->stage++)
        HR_TRY(run_stage(it));
    for (int i = 0; i < plan->output_count; i++)
        HR_TRY(hr_publish_value(it, plan->outputs[i], NULL, &outputs[i]));
    return NULL;
}

static hr_error *run_once(hr_iteration *it, hr_batch **outputs) {
    hr_workspace *workspace = &it->workspace;
    it->starts_again = false;
    it->decoded.on_gpu = it->decoded.on_cpu = it->decoded.redone_on_cpu = 0;
    hr_error *error = run_plan(it, outputs), *finishing = hr_workspace_finish(workspace);
    if (!error)
        return finishing;
    hr_error_free(finishing);
    return error;
}

hr_error *hr_iteration_run(hr_iteration *it, hr_batch **outputs) {
    const hr_plan *plan = it->plan;
    hr_workspace *workspace = &it->workspace;
    /* The last batch's memory was kept until now, so that nothing had to wait for the GPU. */
    hr_workspace_clear(workspace);
    hr_runtime_tick(it->shared->runtime, workspace->pool, workspace->batch_number);
    hr_meter_begin_batch(&it->meter);
    memset(outputs, 0, (size_t)plan->output_count * sizeof(hr_batch *));
    hr_skips_free(&it->skips);
    it->first_count = it->count;
    for (int i = 0; i < it->count; i++)
        it->slots[i] = (hr_slot){i};
    hr_batch_reads_begin(&it->reads, it->position, it->count);

    hr_error *error;
    for (error = run_once(it, outputs); it->starts_again; error = run_once(it, outputs)) {
        hr_error_free(error);
        hr_workspace_clear(workspace);
    }
    hr_skips_sort(&it->skips);
    hr_meter_end_batch(&it->meter, error ? NULL : it->lists, it->count);
    hr_pass_remaining_turns(it);
    hr_batch_reads_end(&it->reads);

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

hr_error *hr_iteration_run_call(hr_iteration *it, const hr_op_call *call, hr_batch **outputs) {
    const hr_plan *plan = it->plan;
    it->call = call;
    it->count = call->samples;
    it->position = call->sample;
    it->workspace.batch_number = call->batch;
    for (int i = 0; i < plan->step_count; i++) {
        const hr_step *step = &plan->steps[i];
        if (step->node->op->kind == HR_KIND_SOURCE && call->inputs[step->source_number].batch)
            it->fed[i] = hr_batch_retain(call->inputs[step->source_number].batch);
    }
    hr_error *error = hr_iteration_run(it, outputs);
    hr_workspace_clear(&it->workspace);
    hr_block_release(it->own_scratch);
    it->own_scratch = NULL;
    it->call = NULL;
    return error;
}
