#include "plan/passes.h"

#include <stdlib.h>

typedef struct placer {
    hr_plan *plan;
    bool has_gpu;                     /* or else everything is placed on the CPU */
    int (*values_of)[HR_MAX_OUTPUTS]; /* for each node */
    uint64_t seed;
    const uint64_t *key;   /* or NULL */
    uint64_t random_nodes; /* so far, live or not */
    int sources;           /* the same */
} placer;

static const hr_node transfer_node = {
    .op = &hr_transfer_operator, .input_count = 1, .edge_count = 1, .output_count = 1};

static int value_of(const placer *p, hr_edge edge) {
    return p->values_of[edge.node - 1][edge.output];
}

static hr_step *add_step(hr_plan *plan, const hr_node *node, hr_placement placement,
                         const int *edges) {
    hr_step *step = &plan->steps[plan->step_count];
    *step = (hr_step){.node = node, .placement = placement, .absorbs = HR_NONE, .narrows = HR_NONE};
    for (int i = 0; i < node->edge_count; i++) {
        step->edges[i] = edges[i];
        plan->values[edges[i]].uses++;
        if (i < node->input_count && hr_is_operand(node->op, i)) {
            step->sources[hr_min(step->operand_count, HR_MAX_STEP_OPERANDS - 1)] =
                (uint8_t)step->operand_count;
            step->operands[step->operand_count++] = edges[i];
        }
    }
    hr_call call = hr_step_call(step);
    const hr_fusion *fusion = node->op->fusion;
    if (fusion)
        step->fusion = fusion->choose_kind ? fusion->choose_kind(&call) : fusion->kind;
    for (int i = 0; i < node->output_count; i++) {
        step->outputs[i] = plan->value_count;
        plan->values[plan->value_count++] = (hr_value){
            .producer = plan->step_count, .on_gpu = placement != HR_CPU, .copy = HR_NONE};
    }
    plan->step_count++;
    return step;
}

/* The value with the same data on the wanted device. Data crosses over at most once. */
static int move(hr_plan *plan, int value, bool to_gpu) {
    if (plan->values[value].on_gpu == to_gpu)
        return value;
    if (plan->values[value].copy == HR_NONE) {
        int copy = add_step(plan, &transfer_node, to_gpu ? HR_GPU : HR_CPU, &value)->outputs[0];
        plan->values[value].copy = copy;
        plan->values[copy].copy = value;
    }
    return plan->values[value].copy;
}

static hr_placement choose_placement(const placer *p, const hr_node *node) {
    if (!p->has_gpu)
        return HR_CPU;
    bool has_gpu_input = false;
    for (int i = 0; i < node->input_count; i++)
        has_gpu_input |= p->plan->values[value_of(p, node->edges[i])].on_gpu;
    return hr_operator_placement(node->op, node->placement, has_gpu_input);
}

static hr_error *refuse_gpu_edge(const hr_node *node, int edge) {
    if (node->has_condition && edge == node->edge_count - 1)
        return hr_fail(HR_ERROR_ARGUMENT,
                       "its condition must be on the CPU; bring it back with .cpu()");
    for (int i = 0; i < node->arguments.count; i++)
        if (node->arguments.items[i].edge == edge)
            return hr_fail(HR_ERROR_ARGUMENT, "`%s` must be on the CPU; bring it back with .cpu()",
                           node->arguments.items[i].parameter->name);
    return hr_fail(HR_ERROR_ARGUMENT, "input %d must be on the CPU; bring it back with .cpu()",
                   edge);
}

uint64_t hr_random_key(uint64_t seed, uint64_t number) {
    return hr_random_bits((hr_random){seed, number}, 0);
}

static void choose_key(const placer *p, hr_step *step) {
    double seed = hr_number(&(hr_call){.arguments = &step->node->arguments}, &hr_seed_parameter);
    step->has_own_seed = seed >= 0;
    step->random_number = (int)p->random_nodes - 1;
    step->random_key = step->has_own_seed ? hr_random_key((uint64_t)seed, 0)
                       : p->key           ? *p->key
                                          : hr_random_key(p->seed, p->random_nodes);
}

/* Gives the value that comes of the last sequel. `edges` are the node's own. */
static int place_sequels(hr_plan *plan, const hr_node *node, int value, const int *edges,
                         bool on_gpu) {
    int all[HR_MAX_EDGES + 1];
    memcpy(all + 1, edges, (size_t)node->edge_count * sizeof *edges);
    while ((node = node->sequel)) {
        hr_placement there = node->op->devices & HR_ON_MIXED ? HR_MIXED : HR_GPU;
        all[0] = value;
        value = add_step(plan, node, on_gpu ? there : HR_CPU, all)->outputs[0];
    }
    return value;
}

static hr_error *place_node(placer *p, size_t index) {
    hr_plan *plan = p->plan;
    const hr_node *node = &plan->graph->nodes[index];
    hr_placement placement = choose_placement(p, node);
    if (node->op->kind == HR_KIND_TRANSFER) {
        p->values_of[index][0] = move(plan, value_of(p, node->edges[0]), placement == HR_GPU);
        return NULL;
    }
    bool uploads = placement == HR_GPU && node->op->flags & HR_OP_UPLOADS;
    placement = uploads ? HR_CPU : placement;
    int edges[HR_MAX_EDGES];
    for (int i = 0; i < node->edge_count; i++) {
        edges[i] = value_of(p, node->edges[i]);
        bool is_input = i < node->input_count;
        if (is_input && hr_operator_input(node->op, i)->role == HR_SHAPE_ONLY)
            continue;
        if (is_input && (placement == HR_GPU || uploads))
            edges[i] = move(plan, edges[i], !uploads && hr_is_operand(node->op, i));
        else if (plan->values[edges[i]].on_gpu)
            return hr_error_in_node(refuse_gpu_edge(node, i), node);
    }
    hr_step *step = add_step(plan, node, placement, edges);
    step->source_number = p->sources - 1;
    if (node->op->flags & HR_OP_RANDOM)
        choose_key(p, step);
    for (int i = 0; i < node->output_count; i++) {
        int value = step->outputs[i];
        value = i || !node->sequel ? value : place_sequels(plan, node, value, edges, uploads);
        p->values_of[index][i] = uploads ? move(plan, value, true) : value;
    }
    return NULL;
}

/* A machine with no GPU is nothing to warn of. One whose GPU cannot be used is. */
static hr_error *fall_back_to_cpu(hr_plan *plan, hr_error *cause) {
    hr_error *error = NULL;
    if (hr_device_is_present())
        error =
            hr_strings_add(&plan->warnings, "the GPU cannot be used, so this runs on the CPU: %s",
                           hr_error_message(cause));
    hr_error_free(cause);
    return error;
}

static hr_error *open_gpu(placer *p, const bool *live, int gpu) {
    const hr_graph *graph = p->plan->graph;
    for (size_t i = 0; gpu != HR_GPU_NONE && i < graph->node_count; i++) {
        const hr_node *node = &graph->nodes[i];
        if (!live[i] || (node->placement != HR_GPU && node->placement != HR_MIXED))
            continue;
        hr_device *device = NULL;
        hr_error *error = hr_device_open(gpu == HR_GPU_AUTO ? HR_GPU_CURRENT : gpu, &device);
        p->has_gpu = !error;
        p->plan->device = error ? NULL : device;
        if (error && gpu != HR_GPU_AUTO)
            return hr_error_in_node(
                hr_error_within(error, "it needs a GPU (device_id=\"auto\" falls back to the CPU)"),
                node);
        return error ? fall_back_to_cpu(p->plan, error) : NULL;
    }
    return NULL;
}

/* Pinned memory comes from a GPU's driver, even if every step runs on the CPU. */
static hr_error *open_gpu_for_pinning(hr_plan *plan, int gpu) {
    hr_device *device = NULL;
    hr_error *error = hr_device_open(gpu < 0 ? HR_GPU_CURRENT : gpu, &device);
    plan->device = error ? NULL : device;
    return error ? hr_error_within(error, "pinned outputs need a GPU") : NULL;
}

hr_error *hr_plan_place(hr_plan *plan, const bool *live, const hr_pipeline_options *options,
                        const uint64_t *key) {
    const hr_graph *graph = plan->graph;
    placer p = {.plan = plan,
                .values_of = calloc(graph->node_count, sizeof *p.values_of),
                .seed = options->seed,
                .key = key};
    if (!p.values_of)
        return hr_out_of_memory();
    hr_error *error = open_gpu(&p, live, options->gpu);
    if (!error && plan->pins_outputs && !plan->device)
        error = open_gpu_for_pinning(plan, options->gpu);
    for (size_t i = 0; !error && i < graph->node_count; i++) {
        p.random_nodes += (graph->nodes[i].op->flags & HR_OP_RANDOM) != 0;
        p.sources += graph->nodes[i].op->kind == HR_KIND_SOURCE;
        if (live[i])
            error = place_node(&p, i);
    }
    for (int i = 0; !error && i < plan->output_count; i++) {
        plan->outputs[i] = value_of(&p, graph->outputs[i].edge);
        plan->values[plan->outputs[i]].uses++;
    }
    free(p.values_of);
    return error;
}
