/* Merges chains of image steps into their last one, and tells decoders what is read of them. */
#include "plan/passes.h"

/* The step that makes this one's image, if nothing else can see it. */
static hr_step *private_producer(hr_plan *plan, const hr_step *step) {
    const hr_value *value = &plan->values[step->edges[0]];
    hr_step *producer = &plan->steps[value->producer];
    bool is_private = value->uses == 1 && producer->node->output_count == 1;
    return is_private && producer->stage == step->stage ? producer : NULL;
}

void hr_plan_fuse(hr_plan *plan) {
    for (int i = 0; i < plan->step_count; i++) {
        hr_step *step = &plan->steps[i];
        hr_step *producer = hr_step_is_image(step) ? private_producer(plan, step) : NULL;
        if (!producer)
            continue;
        hr_fusion_kind before = producer->fusion;
        if (before == HR_FUSION_DECODE) {
            step->narrows = (int)(producer - plan->steps);
        } else if (step->fusion != HR_FUSION_RESAMPLE &&
                   (before == HR_FUSION_RESAMPLE || before == HR_FUSION_VIEW)) {
            step->absorbs = (int)(producer - plan->steps);
            step->narrows = producer->narrows;
            producer->narrows = HR_NONE;
            step->operands[0] = producer->operands[0];
            producer->is_absorbed = true;
        }
    }
}
