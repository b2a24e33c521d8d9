/* Preparing one sample's steps. */
#include "exec/iteration.h"

#include "kernels/convert.h"

static hr_error *run_early(hr_iteration *it, const hr_step *step, int sample, int worker,
                           const hr_call *call) {
    if (step->is_alias) {
        call->outputs[0]->data = call->inputs[0]->data;
        return NULL;
    }
    for (int i = 0; i < step->node->output_count; i++) {
        hr_tensor *output = hr_tensor_at(it, step->outputs[i], sample);
        HR_TRY(hr_call_allocate(call, hr_tensor_bytes(output), &output->data));
    }
    char *scratch;
    HR_TRY(hr_take_scratch(it, worker, hr_measure_scratch(it, step, sample), &scratch));
    return hr_run_jobs(it, step, sample, scratch);
}

/* Whether hr_op_run's caller has left the sample out. Data is moved whether it is chosen or not. */
static bool is_left_out(const hr_iteration *it, const hr_step *step, int sample) {
    hr_operator_kind kind = step->node->op->kind;
    if (kind == HR_KIND_SOURCE)
        return hr_is_absent(hr_tensor_at(it, step->outputs[0], sample));
    return kind != HR_KIND_TRANSFER && it->call->chosen && !it->call->chosen[sample];
}

/* A sample is skipped if its condition is 0, or if something that it needs was skipped. */
static hr_error *decide_skipping(const hr_iteration *it, const hr_step *step, int sample,
                                 bool *skips) {
    const hr_node *node = step->node;
    *skips = it->call && is_left_out(it, step, sample);
    for (int i = node->op->flags & HR_OP_MERGES ? node->input_count : 0; i < node->edge_count; i++)
        *skips |= hr_is_absent(hr_tensor_at(it, step->edges[i], sample));
    if (*skips || !node->has_condition)
        return NULL;
    const hr_tensor *condition = hr_tensor_at(it, step->edges[node->edge_count - 1], sample);
    if (hr_tensor_elements(condition) != 1)
        return hr_fail(HR_ERROR_DATA, "its condition must be one value a sample, not %zu",
                       hr_tensor_elements(condition));
    *skips = hr_load_double(condition->data, 0, condition->dtype) == 0;
    return NULL;
}

static void begin_call(hr_call *call, hr_iteration *it, const hr_step *step) {
    hr_describe_step(step, call);
    call->workspace = &it->workspace;
    if (it->call && step->node->op->flags & HR_OP_RANDOM && !step->has_own_seed)
        call->random.key = it->call->keys ? it->call->keys[step->random_number] : it->call->key;
    call->decoded = &it->decoded;
    call->directory = it->plan->directory;
    call->position = it->position;
    call->random.position = it->workspace.batch_number * (uint64_t)it->plan->batch_size;
}

hr_error *hr_prepare_batch(hr_iteration *it, const hr_step *step) {
    hr_prepared_batch *batch = memset(&it->batches[step - it->plan->steps], 0, sizeof *batch);
    hr_batch_view *view = &batch->view;
    HR_TRY(hr_workspace_allocate(&it->workspace,
                                 (size_t)it->count * (sizeof(void *) + 2 * sizeof(int)),
                                 (void **)&view->samples));
    batch->places = (int *)(view->samples + it->count);
    view->taken = batch->places + it->count;
    for (int i = 0; i < it->count; i++) {
        bool skips;
        view->taken[i] = i;
        hr_error_free(decide_skipping(it, step, i, &skips)); /* preparing it will say so */
        batch->places[i] = view->count;
        if (!skips)
            view->samples[view->count++] =
                step->node->input_count ? hr_tensor_at(it, step->edges[0], i) : NULL;
    }
    hr_call call = {0};
    begin_call(&call, it, step);
    hr_error *error = view->count ? step->node->op->batch->prepare(&call, view) : NULL;
    return error ? hr_error_in_node(error, step->node) : NULL;
}

/* Gives a reader the per-sample arguments of the sample that this one is to repeat. */
static void borrow_arguments(hr_call *call, const hr_iteration *it, const hr_step *step,
                             int lender) {
    for (int i = 0; i < step->node->edge_count; i++)
        if (!hr_is_absent(hr_tensor_at(it, step->edges[i], lender)))
            call->inputs[i] = hr_tensor_at(it, step->edges[i], lender);
}

/* Zeroing a call takes longer than most steps do, so one serves all of a sample's steps. */
static void turn_call_to(hr_call *call, hr_iteration *it, const hr_step *step, int sample) {
    hr_slot slot = it->slots[sample];
    begin_call(call, it, step);
    call->position += slot.index;
    call->random.position += (uint64_t)slot.index;
    call->replacement = slot.attempt ? hr_draw_replacement(it, sample) : 0;
    for (int i = 0, count = step->node->edge_count;
         i < count || (i < HR_MAX_EDGES && call->inputs[i]); i++)
        call->inputs[i] = i < count ? hr_tensor_at(it, step->edges[i], sample) : NULL;
    if (slot.attempt && hr_step_borrows(step))
        borrow_arguments(call, it, step, slot.lender);
    for (int i = 0, count = step->node->output_count;
         i < count || (i < HR_MAX_OUTPUTS && call->outputs[i]); i++)
        call->outputs[i] = i < count ? hr_tensor_at(it, step->outputs[i], sample) : NULL;
    const hr_prepared_batch *batch =
        hr_operator_prepares_batches(step->node->op) ? &it->batches[step - it->plan->steps] : NULL;
    call->batch = batch ? &batch->view : NULL;
    call->place = batch ? batch->places[sample] : 0;
}

static void reset_outputs(hr_iteration *it, const hr_step *step, int sample, bool skips) {
    static const hr_tensor starts[] = {{0}, {HR_ABSENT_FIELDS}}; /* copied faster than zeroed */
    const hr_node *node = step->node;
    const char *source =
        node->input_count && !skips ? hr_tensor_at(it, step->edges[0], sample)->source : NULL;
    for (int i = 0; i < node->output_count && node->op->kind != HR_KIND_SOURCE; i++) {
        hr_tensor *output = hr_tensor_at(it, step->outputs[i], sample);
        memcpy(output, &starts[skips], sizeof *output);
        output->source = source;
    }
}

static hr_error *prepare_step(hr_iteration *it, const hr_step *step, int sample, int worker,
                              hr_call *call) {
    const hr_operator *op = step->node->op;
    bool skips;
    hr_error *error = decide_skipping(it, step, sample, &skips);
    reset_outputs(it, step, sample, skips);
    hr_job_list *jobs = call->jobs = hr_jobs_at(it, step, sample);
    jobs->count = 0;
    if (error || skips)
        return error ? error : hr_apply_fusion(it, step, sample, call);
    size_t size = hr_operator_job_size(op);
    char *job = it->first_jobs[step - it->plan->steps] + (size_t)sample * size;
    *jobs = (hr_job_list){memset(job, 0, size), size, 1, .kernel = op->kernel};
    turn_call_to(call, it, step, sample);
    HR_TRY(hr_operator_reads_files(op)
               ? hr_prepare_reading(&it->reads, step, it->slots[sample].index, call)
               : hr_operator_prepare(op, call));
    for (int i = 1; i < step->node->output_count; i++)
        if (!call->outputs[i]->source)
            call->outputs[i]->source = call->outputs[0]->source;
    HR_TRY(hr_apply_fusion(it, step, sample, call));
    return step->schedule == HR_RUNS_EARLY && hr_operator_has_jobs(op)
               ? run_early(it, step, sample, worker, call)
               : NULL;
}

static bool prepare_steps(hr_iteration *it, int sample, int worker) {
    const hr_step *steps = it->plan->steps, *end = steps + it->plan->step_count;
    /* The last sample of each stride stands for it; the first would find cold caches. */
    bool is_timed = (sample + 1) % it->timing_stride == 0 || sample + 1 == it->count;
    hr_call call = {.arena = &(hr_arena){0}};
    int64_t since = is_timed ? hr_meter_now(&it->meter) : 0;
    for (const hr_step *step = steps; step < end; step++) {
        if (step->stage != it->stage)
            continue;
        hr_range_begin(step->label);
        hr_error *error = prepare_step(it, step, sample, worker, &call);
        hr_range_end();
        if (hr_note_fault(it, step, sample, error))
            return false;
        if (is_timed)
            hr_meter_charge(&it->meter, step, &since, sample % it->timing_stride + 1);
    }
    return true;
}

hr_error *hr_prepare_sample(void *iteration, int sample, int worker) {
    while (!prepare_steps(iteration, sample, worker) && hr_replace_at_once(iteration, sample))
        continue;
    return NULL;
}
