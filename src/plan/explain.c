/* The plan as text: a line for each step that runs. %N is a value. */
#include "plan/passes.h"

#include <stdio.h>

static const char *operator_name(const hr_step *step) {
    if (step->node->op->kind != HR_KIND_TRANSFER)
        return step->node->op->name;
    return step->placement == HR_GPU ? "to_gpu" : "to_cpu";
}

static void append_names(hr_text *text, const hr_plan *plan, const hr_step *step) {
    const hr_node *node = step->node;
    if (step->absorbs != HR_NONE) {
        append_names(text, plan, &plan->steps[step->absorbs]);
        hr_text_append(text, " + ");
    }
    hr_text_append(text, "%s(", operator_name(step));
    int shown = 0;
    if (node->name)
        hr_text_append(text, "%s\"%s\"", shown++ ? ", " : "", node->name);
    for (int i = 0; i < node->input_count; i++)
        if (plan->values[step->edges[i]].storage != HR_STORAGE_FUSED)
            hr_text_append(text, "%s%%%d", shown++ ? ", " : "", step->edges[i]);
    for (int i = 0; i < node->arguments.count; i++) {
        const hr_binding *binding = &node->arguments.items[i];
        if (binding->edge >= 0)
            hr_text_append(text, "%s%s=%%%d", shown++ ? ", " : "", binding->parameter->name,
                           step->edges[binding->edge]);
    }
    hr_text_append(text, ")");
    if (node->has_condition)
        hr_text_append(text, " if %%%d", step->edges[node->edge_count - 1]);
}

static void append_values(hr_text *text, const int *values, int count) {
    for (int i = 0; i < count; i++)
        hr_text_append(text, "%s%%%d", i ? ", " : "", values[i]);
}

void hr_plan_explain(hr_plan *plan) {
    static const char *const devices[] = {[HR_CPU] = "cpu", [HR_GPU] = "gpu", [HR_MIXED] = "mixed"};
    hr_text *text = &plan->explanation;
    for (int i = 0; i < plan->step_count; i++) {
        hr_step *step = &plan->steps[i];
        const char *name = step->node->name;
        snprintf(step->label, sizeof step->label, "%s [%s]%s%s", operator_name(step),
                 devices[step->placement], name ? " " : "", name ? name : "");
        if (step->is_absorbed)
            continue;
        hr_text_append(text, "%-6s ",
                       step->node->op->kind == HR_KIND_TRANSFER ? "copy"
                                                                : devices[step->placement]);
        append_values(text, step->outputs, step->node->output_count);
        hr_text_append(text, " = ");
        append_names(text, plan, step);
        if (step->narrows != HR_NONE)
            hr_text_append(text, "; only what it reads is decoded");
        hr_text_append(text, "\n");
    }
    hr_text_append(text, "return ");
    append_values(text, plan->outputs, plan->output_count);
}
