/* Merges element-wise steps into the last one that needs them, so that they take one pass over
 * memory. A value may be used many times, as long as no other step sees it. */
#include "plan/passes.h"

typedef struct group {
    hr_step *members[HR_MAX_PROGRAM_STEPS]; /* the last step first */
    int count;
} group;

/* How often the members use a value, in any way or as an operand. */
static int count_uses(const group *g, int value, bool only_as_operand) {
    int uses = 0;
    for (int m = 0; m < g->count; m++) {
        const hr_step *step = g->members[m];
        for (int e = 0; e < step->node->input_count; e++)
            uses +=
                step->edges[e] == value && (!only_as_operand || hr_is_operand(step->node->op, e));
    }
    return uses;
}

static int find_maker(const group *g, int value) {
    for (int m = 0; m < g->count; m++)
        if (g->members[m]->outputs[0] == value)
            return m;
    return HR_NONE;
}

/* Adds the value if it is new. */
static int find_input(int *inputs, int *count, int value) {
    int i = 0;
    while (i < *count && inputs[i] != value)
        i++;
    inputs[i] = value;
    *count += i == *count;
    return i;
}

static bool fits_in_a_job(const group *g) {
    int inputs[HR_MAX_PROGRAM_STEPS * HR_MAX_STEP_OPERANDS], count = 0, tables = 0;
    for (int m = 0; m < g->count; m++) {
        const hr_step *step = g->members[m];
        tables += step->fusion == HR_FUSION_TABLE;
        for (int i = 0; i < step->operand_count; i++)
            if (find_maker(g, step->operands[i]) == HR_NONE)
                find_input(inputs, &count, step->operands[i]);
    }
    return count <= HR_JOB_INPUTS && tables <= 1;
}

static bool may_join(const hr_plan *plan, const group *g, const hr_step *step) {
    const hr_step *last = g->members[0];
    return hr_step_is_map(step) && step->stage == last->stage &&
           step->placement == last->placement && count_uses(g, step->outputs[0], true) &&
           count_uses(g, step->outputs[0], false) == plan->values[step->outputs[0]].uses;
}

static void link_members(hr_plan *plan, const group *g) {
    int inputs[HR_JOB_INPUTS], count = 0;
    for (int m = g->count; m-- > 0;) {
        hr_step *step = g->members[m];
        step->is_absorbed = m > 0;
        step->absorbs = m + 1 < g->count ? (int)(g->members[m + 1] - plan->steps) : HR_NONE;
        for (int i = 0; i < step->operand_count; i++) {
            int maker = find_maker(g, step->operands[i]);
            step->sources[i] =
                (uint8_t)(maker == HR_NONE ? find_input(inputs, &count, step->operands[i])
                                           : HR_JOB_INPUTS + g->count - 1 - maker);
        }
    }
    memcpy(g->members[0]->operands, inputs, (size_t)count * sizeof(int));
    g->members[0]->operand_count = count;
}

/* The latest step before `limit` that makes an operand of a member, or HR_NONE. */
static int find_candidate(const hr_plan *plan, const group *g, int limit) {
    int latest = HR_NONE;
    for (int m = 0; m < g->count; m++)
        for (int i = 0; i < g->members[m]->operand_count; i++) {
            int producer = plan->values[g->members[m]->operands[i]].producer;
            latest = producer < limit ? hr_max(latest, producer) : latest;
        }
    return latest;
}

void hr_plan_fuse_maps(hr_plan *plan) {
    for (int last = plan->step_count; last-- > 0;) {
        if (!hr_step_is_map(&plan->steps[last]) || plan->steps[last].is_absorbed)
            continue;
        group g = {{&plan->steps[last]}, 1};
        for (int i = last;
             g.count < HR_MAX_PROGRAM_STEPS && (i = find_candidate(plan, &g, i)) != HR_NONE;) {
            if (!may_join(plan, &g, &plan->steps[i]))
                continue;
            g.members[g.count++] = &plan->steps[i];
            g.count -= !fits_in_a_job(&g);
        }
        link_members(plan, &g);
    }
}
