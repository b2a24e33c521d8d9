#include "plan/passes.h"

#include <stdlib.h>

static hr_error *allocate_plan(hr_plan *plan) {
    /* Each of a node's outputs may gain a copy, which is a step and a slot. */
    size_t values = 1;
    for (size_t i = 0; i < plan->graph->node_count; i++)
        values += (size_t)plan->graph->nodes[i].output_count;
    plan->steps = calloc(plan->graph->node_count + values, sizeof(hr_step));
    plan->slots = calloc(2 * values, sizeof(hr_slot));
    plan->output_count = (int)plan->graph->output_count;
    plan->outputs = calloc(plan->graph->output_count, sizeof(int));
    return plan->steps && plan->slots && plan->outputs ? NULL : hr_out_of_memory();
}

static hr_error *create_states(hr_plan *plan) {
    hr_setup setup = {plan->batch_size, &plan->warnings};
    for (int i = 0; i < plan->step_count; i++) {
        hr_step *step = &plan->steps[i];
        hr_call call = hr_step_call(step);
        hr_error *error =
            step->node->op->create ? step->node->op->create(&call, setup, &step->state) : NULL;
        if (error)
            return hr_error_in_node(error, step->node);
    }
    return NULL;
}

static hr_error *run_passes(hr_plan *plan, bool *live, const hr_pipeline_options *options) {
    HR_TRY(allocate_plan(plan));
    hr_plan_prune(plan->graph, live);
    HR_TRY(hr_plan_place(plan, live, options));
    HR_TRY(create_states(plan));
    hr_plan_stage(plan);
    if (!options->disable_fusion)
        hr_plan_fuse(plan);
    hr_plan_store(plan);
    hr_plan_explain(plan);
    return plan->explanation.failed ? hr_out_of_memory() : NULL;
}

hr_error *hr_plan_create(hr_graph *graph, const hr_pipeline_options *options, hr_plan **result) {
    if (!graph->output_count)
        return hr_fail(HR_ERROR_ARGUMENT, "the graph has no outputs");
    hr_plan *plan = malloc(sizeof *plan);
    if (!plan)
        return hr_out_of_memory();
    *plan = (hr_plan){.graph = hr_graph_retain(graph), .batch_size = options->batch_size};
    bool *live = calloc(graph->node_count, sizeof *live);
    hr_error *error = live ? run_passes(plan, live, options) : hr_out_of_memory();
    free(live);
    if (error) {
        hr_plan_destroy(plan);
        return error;
    }
    graph->frozen = true;
    *result = plan;
    return NULL;
}

void hr_plan_destroy(hr_plan *plan) {
    if (!plan)
        return;
    for (int i = 0; i < plan->step_count; i++)
        if (plan->steps[i].state)
            plan->steps[i].node->op->destroy(plan->steps[i].state);
    free(plan->steps);
    free(plan->slots);
    free(plan->outputs);
    hr_strings_free(&plan->warnings);
    hr_text_free(&plan->explanation);
    hr_graph_destroy(plan->graph);
    free(plan);
}
