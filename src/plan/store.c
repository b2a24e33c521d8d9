#include "plan/passes.h"

/* Backwards, so that an early step makes its own producers early. */
static void find_early_steps(hr_plan *plan) {
    for (int i = plan->step_count; i-- > 0;) {
        hr_step *step = &plan->steps[i];
        const hr_node *node = step->node;
        step->is_early |= node->op->kind == HR_KIND_HOST || node->op->kind == HR_KIND_READER;
        if (step->is_early)
            step->narrows = HR_NONE; /* its decoder will have run before it is prepared */
        if (step->narrows != HR_NONE)
            plan->steps[step->narrows].is_narrowed = true;
        for (int e = 0; e < node->edge_count; e++) {
            hr_step *producer = &plan->steps[plan->values[step->edges[e]].producer];
            bool is_input = e < node->input_count,
                 is_operand = is_input && hr_is_operand(node->op, e);
            bool read_early =
                is_operand ? step->is_early || hr_operator_reads_data(node->op)
                           : !(is_input && hr_operator_input(node->op, e)->role == HR_SHAPE_ONLY);
            if (read_early && producer->stage == step->stage &&
                producer->node->op->kind != HR_KIND_SOURCE)
                producer->is_early = true;
        }
    }
}

static hr_schedule choose_schedule(const hr_step *step) {
    if (step->is_absorbed || step->node->op->kind == HR_KIND_SOURCE)
        return HR_RUNS_NOTHING;
    return step->takes_whole_batch ? HR_RUNS_WHOLE_BATCH
           : step->is_early        ? HR_RUNS_EARLY
                                   : HR_RUNS_PER_SAMPLE;
}

static bool is_output(const hr_plan *plan, int value) {
    for (int i = 0; i < plan->output_count; i++)
        if (plan->outputs[i] == value)
            return true;
    return false;
}

/* Only an early value's memory is never given to another value within the batch. */
static bool can_alias(const hr_plan *plan, const hr_step *step) {
    return step->node->op->flags & HR_OP_KEEPS_ELEMENTS && !step->takes_whole_batch &&
           plan->steps[plan->values[step->edges[0]].producer].schedule == HR_RUNS_EARLY &&
           !is_output(plan, step->outputs[0]);
}

static hr_storage cheapest_storage(const hr_step *producer) {
    static const hr_storage by_schedule[] = {
        [HR_RUNS_NOTHING] = HR_STORAGE_FUSED,
        [HR_RUNS_EARLY] = HR_STORAGE_EARLY,
        [HR_RUNS_PER_SAMPLE] = HR_STORAGE_LOCAL,
        [HR_RUNS_WHOLE_BATCH] = HR_STORAGE_PACKED,
    };
    hr_operator_kind kind = producer->node->op->kind;
    return kind == HR_KIND_SOURCE || kind == HR_KIND_CALLBACK ? HR_STORAGE_FED
                                                              : by_schedule[producer->schedule];
}

static void keep_for_batch(hr_value *value) {
    if (value->storage == HR_STORAGE_LOCAL)
        value->storage = HR_STORAGE_PACKED;
}

void hr_plan_store(hr_plan *plan) {
    find_early_steps(plan);
    for (hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        step->is_early |= step->is_alias = can_alias(plan, step);
        step->schedule = choose_schedule(step);
    }
    for (int i = 0; i < plan->value_count; i++) {
        hr_value *value = &plan->values[i];
        const hr_step *producer = &plan->steps[value->producer];
        value->storage = cheapest_storage(producer);
        value->memory = value->on_gpu                 ? HR_MEMORY_GPU
                        : hr_step_downloads(producer) ? HR_MEMORY_PINNED
                                                      : HR_MEMORY_HOST;
    }
    for (int i = 0; i < plan->step_count; i++) {
        const hr_step *step = &plan->steps[i];
        for (int e = 0; e < step->node->edge_count; e++) {
            hr_value *value = &plan->values[step->edges[e]];
            bool uploaded = hr_step_uses_stream(step) && !value->on_gpu &&
                            e < step->node->input_count && hr_is_operand(step->node->op, e);
            if (uploaded)
                value->memory = HR_MEMORY_PINNED;
            if (step->takes_whole_batch || plan->steps[value->producer].stage != step->stage)
                keep_for_batch(value);
        }
    }
    for (int i = 0; i < plan->output_count; i++) {
        hr_value *value = &plan->values[plan->outputs[i]];
        keep_for_batch(value);
        if (plan->pins_outputs && !value->on_gpu)
            value->memory = HR_MEMORY_PINNED;
    }
}
