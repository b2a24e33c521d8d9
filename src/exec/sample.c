/* Preparing and running one sample's steps. */
#include "exec/iteration.h"

#include "kernels/convert.h"

/* A worker keeps up to this much scratch memory however little it needs. */
enum { SCRATCH_KEPT_BYTES = 16 << 20 };

hr_job *hr_bind_job(hr_iteration *it, const hr_step *step, int sample) {
    hr_job *job = hr_job_at(it, step, sample);
    if (job->is_skipped)
        return NULL;
    bool is_listed = step->node->op->lists_inputs;
    const void **inputs = is_listed ? (const void **)job->constants : job->input;
    for (int i = 0;
         i < step->operand_count - job->first_operand && (is_listed || i < HR_JOB_INPUTS); i++)
        inputs[i] = hr_tensor_at(it, step->operands[job->first_operand + i], sample)->data;
    for (int i = 0; i < hr_min(step->node->output_count, HR_JOB_OUTPUTS); i++)
        job->output[i] = hr_tensor_at(it, step->outputs[i], sample)->data;
    return job;
}

/* Returns whether there was a fault. */
static bool note_fault(hr_iteration *it, const hr_step *step, int sample, hr_error *error) {
    if (error) {
        it->faults[sample] = error;
        it->slots[sample].failed_step = step;
    }
    return error;
}

static size_t scratch_bytes(const hr_iteration *it, const hr_step *step, int sample) {
    const hr_operator *op = step->node->op;
    const hr_job *job = hr_job_at(it, step, sample);
    if (job->is_skipped)
        return 0;
    if (op->kernel)
        return hr_kernel_scratch_bytes(op->kernel, job);
    return op->scratch_bytes ? op->scratch_bytes(job) : 0;
}

static hr_error *take_scratch(hr_iteration *it, int worker, size_t bytes, char **memory) {
    hr_block **block =
        worker == HR_CALLING_THREAD ? &it->own_scratch : &it->shared->worker_scratch[worker];
    size_t capacity = *block ? (*block)->capacity : 0;
    if (!*block || capacity < bytes || (capacity > SCRATCH_KEPT_BYTES && capacity / 4 > bytes)) {
        hr_block_release(*block);
        *block = NULL;
        HR_TRY(hr_pool_take(it->workspace.pool, HR_MEMORY_HOST, bytes, NULL, block));
    }
    *memory = (*block)->data;
    return NULL;
}

static hr_error *run_job(hr_iteration *it, const hr_step *step, int sample, char *scratch) {
    const hr_operator *op = step->node->op;
    hr_job *job = hr_bind_job(it, step, sample);
    if (!job)
        return NULL;
    job->scratch = scratch;
    if (!op->kernel)
        return op->run_sample(job);
    hr_kernel_run_on_cpu(op->kernel, job);
    return NULL;
}

static hr_error *run_early(hr_iteration *it, const hr_step *step, int sample, int worker,
                           const hr_call *call) {
    if (!step->node->op->kernel && !step->node->op->run_sample)
        return NULL;
    for (int i = 0; i < step->node->output_count; i++) {
        hr_tensor *output = hr_tensor_at(it, step->outputs[i], sample);
        HR_TRY(hr_call_allocate(call, hr_tensor_bytes(output), &output->data));
    }
    char *scratch;
    HR_TRY(take_scratch(it, worker, scratch_bytes(it, step, sample), &scratch));
    return run_job(it, step, sample, scratch);
}

/* A sample is skipped if its condition is 0, or if something that it needs was skipped. */
static hr_error *decide_skipping(const hr_iteration *it, const hr_step *step, int sample,
                                 bool *skips) {
    const hr_node *node = step->node;
    *skips = false;
    for (int i = node->op->takes_absent_inputs ? node->input_count : 0; i < node->edge_count; i++)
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
    hr_error *error = view->count ? step->node->op->survey(&call, view) : NULL;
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
        step->node->op->survey ? &it->batches[step - it->plan->steps] : NULL;
    call->batch = batch ? &batch->view : NULL;
    call->place = batch ? batch->places[sample] : 0;
}

static hr_error *prepare_job(hr_iteration *it, const hr_step *step, int sample, hr_call *call) {
    const hr_node *node = step->node;
    hr_job *job = hr_job_at(it, step, sample);
    hr_error *error = decide_skipping(it, step, sample, &job->is_skipped);
    const char *source =
        node->input_count ? hr_tensor_at(it, step->edges[0], sample)->source : NULL;
    static const hr_tensor starts[] = {{0}, {HR_ABSENT_FIELDS}}; /* copied faster than zeroed */
    for (int i = 0; i < node->output_count && !node->op->is_fed; i++) {
        hr_tensor *output = hr_tensor_at(it, step->outputs[i], sample);
        memcpy(output, &starts[job->is_skipped], sizeof *output);
        output->source = job->is_skipped ? NULL : source;
    }
    if (error || job->is_skipped)
        return error;
    memset(job, 0, hr_operator_job_size(node->op));
    turn_call_to(call, it, step, sample);
    for (int i = 0; i < node->arguments.count; i++) {
        const hr_binding *binding = &node->arguments.items[i];
        if (binding->edge >= 0)
            HR_TRY(hr_parameter_check_sample(binding->parameter, call->inputs[binding->edge]));
    }
    HR_TRY(node->op->prepare(call, job));
    for (int i = 1; i < node->output_count; i++)
        if (!call->outputs[i]->source)
            call->outputs[i]->source = call->outputs[0]->source;
    return NULL;
}

static hr_error *prepare_step(hr_iteration *it, const hr_step *step, int sample, int worker,
                              hr_call *call) {
    HR_TRY(prepare_job(it, step, sample, call));
    if (hr_job_at(it, step, sample)->is_skipped)
        return NULL;
    hr_apply_fusion(it, step, sample);
    return step->is_early && !step->is_absorbed ? run_early(it, step, sample, worker, call) : NULL;
}

/* Charges `weight` times the time since `*since` to the step. */
static void charge(hr_iteration *it, const hr_step *step, int64_t *since, int weight) {
    int64_t now = hr_meter_now(&it->meter);
    hr_meter_add_host_time(&it->meter, step, (now - *since) * weight);
    *since = now;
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
        if (note_fault(it, step, sample, error))
            return false;
        if (is_timed)
            charge(it, step, &since, sample % it->timing_stride + 1);
    }
    return true;
}

hr_error *hr_prepare_sample(void *iteration, int sample, int worker) {
    while (!prepare_steps(iteration, sample, worker) && hr_replace_at_once(iteration, sample))
        continue;
    return NULL;
}

/* Gives the sample's local values their places from `memory` on, if that is not NULL. Returns the
 * bytes that they take. */
static size_t place_local_values(hr_iteration *it, int sample, char *memory) {
    const hr_plan *plan = it->plan;
    size_t used = 0;
    for (int i = 0; i < plan->value_count; i++) {
        const hr_value *value = &plan->values[i];
        if (value->storage != HR_STORAGE_LOCAL || plan->steps[value->producer].stage != it->stage)
            continue;
        hr_tensor *tensor = hr_tensor_at(it, i, sample);
        tensor->data = memory ? memory + used : NULL;
        used += hr_align(hr_tensor_bytes(tensor), HR_BLOCK_ALIGNMENT);
    }
    return used;
}

hr_error *hr_run_sample(void *iteration, int sample, int worker) {
    hr_iteration *it = iteration;
    const hr_step *steps = it->plan->steps, *end = steps + it->plan->step_count;
    size_t local_bytes = place_local_values(it, sample, NULL), most_scratch = 0;
    for (const hr_step *step = steps; step < end; step++) {
        bool runs = step->stage == it->stage && hr_step_runs_per_sample(step);
        size_t bytes = runs ? scratch_bytes(it, step, sample) : 0;
        most_scratch = bytes > most_scratch ? bytes : most_scratch;
    }
    char *memory;
    HR_TRY(take_scratch(it, worker, local_bytes + most_scratch, &memory));
    place_local_values(it, sample, memory);
    int64_t since = hr_meter_now(&it->meter);
    for (const hr_step *step = steps; step < end; step++) {
        if (step->stage != it->stage || !hr_step_runs_per_sample(step))
            continue;
        hr_range_begin(step->label);
        hr_error *error = run_job(it, step, sample, memory + local_bytes);
        hr_range_end();
        if (note_fault(it, step, sample, error))
            break;
        charge(it, step, &since, 1);
    }
    return NULL;
}
