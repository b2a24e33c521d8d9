/* Lets values share memory: once a value has been read for the last time, a later one may have its
 * place. So a long chain of steps needs little more memory than a short one. */
#include "plan/passes.h"

/* Whether `a` runs before `b`. In a stage, steps that are only prepared come first, then those that
 * run for each sample, and last those that take the whole batch. */
static bool runs_before(const hr_step *a, const hr_step *b) {
    if (a->stage != b->stage)
        return a->stage < b->stage;
    return a->schedule != b->schedule ? a->schedule < b->schedule : a < b;
}

static void note_use(hr_plan *plan, int id, const hr_step *step) {
    hr_value *value = &plan->values[id];
    if (runs_before(&plan->steps[value->last_user], step))
        value->last_user = (int)(step - plan->steps);
    /* A callback may keep what it is given. */
    value->escapes |= step->node->op->kind == HR_KIND_CALLBACK;
}

static void find_last_users(hr_plan *plan) {
    for (int i = 0; i < plan->value_count; i++)
        plan->values[i].last_user = plan->values[i].producer;
    for (const hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        for (int e = 0; e < step->node->edge_count; e++)
            note_use(plan, step->edges[e], step);
        for (int i = 0; i < step->operand_count; i++)
            note_use(plan, step->operands[i], step);
    }
    for (int i = 0; i < plan->output_count; i++)
        plan->values[plan->outputs[i]].escapes = true;
    for (int i = 0; i < plan->step_count; i++)
        plan->steps[i].first_retired = HR_NONE;
    for (int i = 0; i < plan->value_count; i++) {
        hr_step *last = &plan->steps[plan->values[i].last_user];
        plan->values[i].next_retired = last->first_retired;
        last->first_retired = i;
    }
}

/* Local values lie in buffers of the worker's scratch memory. One is free again after the step that
 * last reads it, so no step writes where it reads. */
static void assign_buffers(hr_plan *plan) {
    int first_free = HR_NONE;
    for (const hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        for (int i = 0; i < step->node->output_count; i++) {
            hr_value *value = &plan->values[step->outputs[i]];
            if (value->storage != HR_STORAGE_LOCAL)
                continue;
            if (first_free == HR_NONE) {
                first_free = plan->buffer_count++;
                plan->buffers[first_free] = (hr_local_buffer){HR_NONE, HR_NONE};
            }
            hr_local_buffer *buffer = &plan->buffers[value->buffer = first_free];
            first_free = buffer->next_free;
            value->next_in_buffer = buffer->first_value;
            buffer->first_value = step->outputs[i];
        }
        for (int id = step->first_retired; id != HR_NONE; id = plan->values[id].next_retired) {
            if (plan->values[id].storage == HR_STORAGE_LOCAL) {
                plan->buffers[plan->values[id].buffer].next_free = first_free;
                first_free = plan->values[id].buffer;
            }
        }
    }
}

void hr_plan_share(hr_plan *plan) {
    find_last_users(plan);
    assign_buffers(plan);
}
