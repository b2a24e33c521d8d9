#include "plan/passes.h"

static bool has_only_prepare(const hr_operator *op) {
    return !op->kernel && !op->run_sample && !op->run_batch && !op->is_fed &&
           op != &hr_callback_operator;
}

/* Backwards, so that an early step makes its own producers early. */
static void find_early_steps(hr_plan *plan) {
    for (int i = plan->step_count; i-- > 0;) {
        hr_step *step = &plan->steps[i];
        const hr_node *node = step->node;
        step->is_early |= has_only_prepare(node->op);
        if (step->is_early)
            step->narrows = HR_NONE; /* its decoder will have run before it is prepared */
        for (int e = 0; e < node->edge_count; e++) {
            hr_step *producer = &plan->steps[plan->values[step->edges[e]].producer];
            bool is_input = e < node->input_count,
                 is_operand = is_input && hr_is_operand(node->op, e);
            bool read_early = is_operand ? step->is_early || node->op->peeks_at_inputs
                                         : !(is_input && node->op->shape_inputs >> e & 1);
            if (read_early && producer->stage == step->stage && !producer->node->op->is_fed)
                producer->is_early = true;
        }
    }
}

static hr_storage cheapest_storage(const hr_step *producer) {
    if (producer->node->op->is_fed || producer->node->callback)
        return HR_STORAGE_FED;
    if (producer->is_absorbed)
        return HR_STORAGE_FUSED;
    if (producer->is_early)
        return HR_STORAGE_EARLY;
    return producer->takes_whole_batch ? HR_STORAGE_PACKED : HR_STORAGE_LOCAL;
}

static void keep_for_batch(hr_value *value) {
    if (value->storage == HR_STORAGE_LOCAL)
        value->storage = HR_STORAGE_PACKED;
}

void hr_plan_store(hr_plan *plan) {
    find_early_steps(plan);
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
