#include "exec/iteration.h"

/* Returns false if the batch has had its turn. */
static bool await_turn(hr_iteration *it, const hr_step *step) {
    hr_shared_state *shared = it->shared;
    const uint64_t *turn = &shared->turns[step - it->plan->steps];
    pthread_mutex_lock(&shared->turn_lock);
    while (*turn < it->workspace.batch_number)
        pthread_cond_wait(&shared->turn_changed, &shared->turn_lock);
    bool is_ours = *turn == it->workspace.batch_number;
    pthread_mutex_unlock(&shared->turn_lock);
    return is_ours;
}

static void end_turn(hr_iteration *it, const hr_step *step) {
    hr_shared_state *shared = it->shared;
    pthread_mutex_lock(&shared->turn_lock);
    shared->turns[step - it->plan->steps]++;
    pthread_cond_broadcast(&shared->turn_changed);
    pthread_mutex_unlock(&shared->turn_lock);
}

void hr_pass_remaining_turns(hr_iteration *it) {
    for (const hr_step *step = it->plan->steps; step < it->plan->steps + it->plan->step_count;
         step++)
        if (step->node->callback && await_turn(it, step))
            end_turn(it, step);
}

static hr_error *exchange_batches(hr_iteration *it, const hr_step *step, hr_batch **inputs,
                                  hr_batch **outputs, int count) {
    const hr_node *node = step->node;
    for (int i = 0; i < node->input_count; i++)
        HR_TRY(hr_publish_value(it, step->edges[i], it->selected, &inputs[i]));
    HR_TRY(node->callback(&(hr_callback_call){sizeof(hr_callback_call), node->callback_context,
                                              it->plan->owner, count, node->input_count,
                                              node->output_count, inputs, outputs}));
    for (int i = 0; i < node->output_count; i++) {
        if (!outputs[i])
            return hr_fail(HR_ERROR_DATA, "it did not give output %d", i);
        HR_TRY(hr_fill_value(it, step->outputs[i], outputs[i], it->selected));
    }
    return NULL;
}

static hr_error *call_back(hr_iteration *it, const hr_step *step, int count) {
    hr_batch *inputs[HR_MAX_EDGES] = {0}, *outputs[HR_MAX_OUTPUTS] = {0};
    hr_error *error = exchange_batches(it, step, inputs, outputs, count);
    for (int i = 0; i < step->node->input_count; i++)
        hr_batch_release(inputs[i]);
    for (int i = 0; i < step->node->output_count; i++)
        hr_batch_release(outputs[i]);
    return error;
}

/* Runs the jobs that are for `kernel`. `jobs` has room for them. */
static hr_error *run_kernel(hr_iteration *it, const hr_step *step, const hr_kernel *kernel,
                            hr_job **jobs) {
    int count = 0;
    for (int sample = 0; sample < it->count; sample++) {
        const hr_job_list *list = hr_jobs_at(it, step, sample);
        for (int i = 0; i < list->count && list->kernel == kernel; i++)
            jobs[count++] = hr_bind_job(it, step, sample, i);
        it->selected[sample] &= list->kernel != kernel;
    }
    for (int i = 1; step->spans_batch && i < count; i++)
        HR_TRY(step->node->op->batch->check_peers(jobs[0], jobs[i]));
    return (step->placement == HR_CPU ? hr_workspace_run_in_step
                                      : hr_workspace_launch)(&it->workspace, kernel, jobs, count);
}

static hr_error *run_kernels(hr_iteration *it, const hr_step *step, int64_t total) {
    hr_job **jobs = it->job_pointers;
    if (total > INT32_MAX)
        return hr_fail(HR_ERROR_DATA, "the batch has too many frames for one launch");
    if (total > it->count)
        HR_TRY(hr_workspace_allocate(&it->workspace, (size_t)total * sizeof(hr_job *),
                                     (void **)&jobs));
    for (int sample = 0; sample < it->count; sample++)
        if (it->selected[sample])
            HR_TRY(run_kernel(it, step, hr_jobs_at(it, step, sample)->kernel, jobs));
    return NULL;
}

/* A decoder or a transfer, whose samples are one job each. */
static hr_error *run_batch_call(hr_iteration *it, const hr_step *step) {
    const hr_decoder *decoder = step->node->op->decoder;
    for (int i = 0; i < it->count; i++)
        it->job_pointers[i] = decoder && it->selected[i] ? hr_bind_job(it, step, i, 0) : NULL;
    return (decoder ? decoder->run_on_gpu : hr_run_transfer)(
        &(hr_batch_call){&it->workspace, it->count, it->job_pointers, &it->lists[step->edges[0]],
                         &it->lists[step->outputs[0]], it->faults, &it->decoded});
}

static hr_error *dispatch(hr_iteration *it, const hr_step *step, hr_operator_kind kind) {
    if (kind == HR_KIND_SOURCE)
        return hr_fill_value(it, step->outputs[0], it->fed[step - it->plan->steps],
                             it->call ? it->call->inputs[step->source_number].present : NULL);
    int samples = 0;
    int64_t jobs = 0;
    for (int i = 0; i < it->count; i++) {
        jobs += hr_jobs_at(it, step, i)->count;
        samples += it->selected[i] = hr_jobs_at(it, step, i)->count > 0;
    }
    if (!samples)
        return NULL;
    return kind == HR_KIND_CALLBACK ? call_back(it, step, samples)
           : kind == HR_KIND_KERNEL ? run_kernels(it, step, jobs)
                                    : run_batch_call(it, step);
}

hr_error *hr_run_whole_batch(hr_iteration *it, const hr_step *step) {
    hr_operator_kind kind = step->node->op->kind;
    if (kind == HR_KIND_CALLBACK)
        await_turn(it, step);
    hr_meter_begin_step(&it->meter, step);
    hr_error *error = dispatch(it, step, kind);
    hr_meter_end_step(&it->meter, step);
    /* A batch that may start again keeps its turn to the end. */
    if (kind == HR_KIND_CALLBACK && it->plan->on_error == HR_RAISE)
        end_turn(it, step);
    for (int i = 0; i < it->count; i++)
        it->slots[i].failed_step = step;
    return hr_judge_faults(it, error ? hr_error_in_node(error, step->node) : NULL);
}
