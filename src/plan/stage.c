#include "plan/passes.h"

/* Data that comes back from the GPU can be used only in the next stage. */
void hr_plan_stage(hr_plan *plan) {
    for (int i = 0; i < plan->step_count; i++) {
        hr_step *step = &plan->steps[i];
        for (int e = 0; e < step->node->edge_count; e++) {
            const hr_step *producer = &plan->steps[plan->slots[step->edges[e]].producer];
            step->stage = hr_max(step->stage, producer->stage + hr_step_downloads(producer));
        }
        plan->stage_count = hr_max(plan->stage_count, step->stage + 1);
    }
}
