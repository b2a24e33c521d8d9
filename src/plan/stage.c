#include "plan/passes.h"

/* What the lane makes on the host, or what a callback gives, can be used only in the next stage. */
static bool ends_stage(const hr_step *step) {
    return step->node->callback || (step->takes_whole_batch && step->placement == HR_CPU);
}

/* Whether preparing one sample may read what the producer made for another. */
static bool looks_across(const hr_plan *plan, const hr_step *step, const hr_step *producer) {
    bool borrows = plan->recovery == HR_RECOVER_BY_BORROWING && hr_step_borrows(step);
    return hr_operator_prepares_batches(step->node->op) ||
           (borrows && producer->node->op->kind != HR_KIND_SOURCE);
}

void hr_plan_stage(hr_plan *plan) {
    for (int i = 0; i < plan->step_count; i++) {
        hr_step *step = &plan->steps[i];
        const hr_node *node = step->node;
        hr_call call = hr_step_call(step);
        step->spans_batch =
            node->op->batch && node->op->batch->spans && node->op->batch->spans(&call);
        step->takes_whole_batch =
            node->op->kind != HR_KIND_SOURCE &&
            (hr_step_uses_stream(step) || step->spans_batch || node->callback);
        step->has_bulk =
            node->op->kind == HR_KIND_SOURCE || node->op->kind == HR_KIND_READER || node->callback;
        for (int e = 0; e < node->edge_count; e++) {
            const hr_step *producer = &plan->steps[plan->values[step->edges[e]].producer];
            step->stage =
                hr_max(step->stage, producer->stage + (ends_stage(producer) ||
                                                       looks_across(plan, step, producer)));
            step->has_bulk |=
                producer->has_bulk && e < node->input_count && hr_is_operand(node->op, e);
        }
        plan->stage_count = hr_max(plan->stage_count, step->stage + 1);
    }
}
