/* Merges chains of image steps, and of steps on a signal's frames, into their last one. Tells
 * decoders what is read of them. */
#include "plan/passes.h"

/* The step that makes this one's first input, if nothing else can see it. */
static hr_step *private_producer(hr_plan *plan, const hr_step *step) {
    const hr_value *value = &plan->values[step->edges[0]];
    hr_step *producer = &plan->steps[value->producer];
    bool is_private = value->uses == 1 && producer->node->output_count == 1;
    return is_private && producer->stage == step->stage ? producer : NULL;
}

static void absorb(const hr_plan *plan, hr_step *step, hr_step *producer) {
    step->absorbs = (int)(producer - plan->steps);
    step->narrows = producer->narrows;
    producer->narrows = HR_NONE;
    step->operands[0] = producer->operands[0];
    producer->is_absorbed = true;
}

static void fuse_image_step(const hr_plan *plan, hr_step *step, hr_step *producer) {
    hr_fusion_kind before = producer->fusion;
    if (before == HR_FUSION_DECODE)
        step->narrows = (int)(producer - plan->steps);
    else if (step->fusion != HR_FUSION_RESAMPLE &&
             (before == HR_FUSION_RESAMPLE || before == HR_FUSION_VIEW))
        absorb(plan, step, producer);
}

/* Whether the producer ends a chain that starts with a transform, and has room for the step. */
static bool may_extend(const hr_step *producer, const hr_step *step) {
    return producer->fusion == HR_FUSION_TRANSFORM ||
           (producer->fusion == HR_FUSION_FILTER_BANK && producer->absorbs != HR_NONE &&
            step->fusion == HR_FUSION_COMPRESS);
}

void hr_plan_fuse(hr_plan *plan) {
    for (hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        bool may_merge = hr_step_is_image(step) || hr_step_follows_transform(step);
        hr_step *producer = may_merge ? private_producer(plan, step) : NULL;
        if (producer && hr_step_is_image(step))
            fuse_image_step(plan, step, producer);
        else if (producer && may_extend(producer, step))
            absorb(plan, step, producer);
    }
}
