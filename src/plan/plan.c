#include "plan/passes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static hr_error *allocate_plan(hr_plan *plan) {
    /* Each of a node's outputs may gain a copy, which is a step and a value. */
    size_t values = 1;
    for (size_t i = 0; i < plan->graph->node_count; i++)
        for (const hr_node *node = &plan->graph->nodes[i]; node; node = node->sequel)
            values += (size_t)node->output_count;
    plan->steps = calloc(plan->graph->node_count + values, sizeof(hr_step));
    plan->values = calloc(2 * values, sizeof(hr_value));
    plan->output_count = (int)plan->graph->output_count;
    plan->outputs = calloc(plan->graph->output_count + 1, sizeof(int));
    plan->buffers = calloc(values, sizeof(hr_local_buffer));
    return plan->steps && plan->values && plan->outputs && plan->buffers ? NULL
                                                                         : hr_out_of_memory();
}

/* Whether anything is fed but the indices of the samples that readers are to read. */
static bool is_fed_data(const hr_plan *plan) {
    int uses = 0;
    for (const hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        uses += step->node->op->kind == HR_KIND_SOURCE ? plan->values[step->outputs[0]].uses : 0;
        bool reads = step->node->op->kind == HR_KIND_READER || step->node->is_sequel;
        for (int e = 0; reads && e < step->node->edge_count; e++)
            uses -=
                plan->steps[plan->values[step->edges[e]].producer].node->op->kind == HR_KIND_SOURCE;
    }
    return uses > 0;
}

static hr_recovery choose_recovery(const hr_plan *plan) {
    if (is_fed_data(plan))
        return HR_RECOVER_BY_SHRINKING;
    for (const hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (plan->on_error != HR_RAISE && hr_step_borrows(step))
            return HR_RECOVER_BY_BORROWING;
    return HR_RECOVER_BY_DRAWING;
}

/* One that may not be entered stays closed: no relative path could be read from it anyway. */
static hr_error *open_directory(hr_plan *plan) {
    bool reads_files = false;
    for (const hr_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        reads_files |= hr_operator_reads_files(step->node->op);
    if (!reads_files)
        return NULL;
    plan->directory = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return plan->directory >= 0 || errno == EACCES ? NULL
                                                   : hr_fail_errno("open", "the working directory");
}

static hr_error *run_passes(hr_plan *plan, bool *live, const hr_pipeline_options *options,
                            const uint64_t *key) {
    HR_TRY(allocate_plan(plan));
    hr_plan_prune(plan->graph, live);
    HR_TRY(hr_plan_place(plan, live, options, key));
    HR_TRY(open_directory(plan));
    HR_TRY(hr_plan_create_states(plan, options));
    plan->recovery = choose_recovery(plan);
    hr_plan_stage(plan);
    if (!options->disable_fusion) {
        hr_plan_fuse(plan);
        hr_plan_fuse_maps(plan);
    }
    hr_plan_store(plan);
    hr_plan_share(plan);
    hr_plan_explain(plan);
    return plan->explanation.failed ? hr_out_of_memory() : NULL;
}

hr_error *hr_plan_create(hr_graph *graph, const hr_pipeline_options *options, const uint64_t *key,
                         hr_plan **result) {
    hr_plan *plan = malloc(sizeof *plan);
    if (!plan)
        return hr_out_of_memory();
    *plan = (hr_plan){.references = 1,
                      .graph = hr_graph_retain(graph),
                      .batch_size = options->batch_size,
                      .seed = options->seed,
                      .stream = options->stream,
                      .on_error = options->on_error,
                      .directory = -1,
                      .pins_outputs = options->pins_outputs};
    bool *live = calloc(graph->node_count, sizeof *live);
    hr_error *error = live ? run_passes(plan, live, options, key) : hr_out_of_memory();
    free(live);
    if (error) {
        hr_plan_release(plan);
        return error;
    }
    atomic_store(&graph->frozen, true);
    *result = plan;
    return NULL;
}

hr_plan *hr_plan_retain(const hr_plan *plan) {
    atomic_fetch_add(&((hr_plan *)plan)->references, 1);
    return (hr_plan *)plan;
}

void hr_plan_release(hr_plan *plan) {
    if (!plan || atomic_fetch_sub(&plan->references, 1) > 1)
        return;
    for (int i = 0; i < plan->step_count; i++)
        if (plan->steps[i].state)
            plan->steps[i].node->op->destroy(plan->steps[i].state);
    if (plan->directory >= 0)
        close(plan->directory);
    free(plan->steps);
    free(plan->values);
    free(plan->outputs);
    free(plan->buffers);
    hr_strings_free(&plan->warnings);
    hr_skips_free(&plan->skips);
    hr_text_free(&plan->explanation);
    hr_graph_destroy(plan->graph);
    free(plan);
}
