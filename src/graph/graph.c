#include "graph/graph.h"

#include "base/sizes.h"

#include <stdlib.h>

hr_error *hr_error_in_node(hr_error *cause, const hr_node *node) {
    const char *name = node->name, *origin = node->origin;
    return hr_error_within(cause, "%s%s%s%s%s%s%s", node->op->name, name ? " \"" : "",
                           name ? name : "", name ? "\"" : "", origin ? " (" : "",
                           origin ? origin : "", origin ? ")" : "");
}

hr_error *hr_graph_create(hr_graph **graph) {
    *graph = calloc(1, sizeof **graph);
    if (!*graph)
        return hr_out_of_memory();
    (*graph)->references = 1;
    return NULL;
}

hr_graph *hr_graph_retain(hr_graph *graph) {
    atomic_fetch_add(&graph->references, 1);
    return graph;
}

static void free_node(hr_node *node) {
    for (hr_node *sequel = node->sequel, *next; sequel; sequel = next) {
        next = sequel->sequel;
        free(sequel);
    }
    for (int i = 0; i < node->arguments.count; i++)
        hr_binding_free(&node->arguments.items[i]);
    free(node->arguments.items);
    free(node->name);
    free(node->origin);
}

void hr_graph_destroy(hr_graph *graph) {
    if (!graph || atomic_fetch_sub(&graph->references, 1) > 1)
        return;
    for (size_t i = 0; i < graph->node_count; i++)
        free_node(&graph->nodes[i]);
    free(graph->nodes);
    free(graph->outputs);
    hr_text_free(&graph->saved);
    free(graph);
}

static hr_error *check_open(const hr_graph *graph) {
    return graph->frozen ? hr_fail(HR_ERROR_ARGUMENT, "the graph is in use by a pipeline") : NULL;
}

static hr_error *check_edge(const hr_graph *graph, hr_edge edge) {
    if (edge.node >= 1 && (size_t)edge.node <= graph->node_count && edge.output >= 0 &&
        edge.output < graph->nodes[edge.node - 1].output_count)
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "the graph has no output %d of node %d", edge.output,
                   edge.node);
}

static hr_error *add_edge(const hr_graph *graph, hr_node *node, hr_edge edge) {
    if (node->edge_count == HR_MAX_EDGES)
        return hr_fail(HR_ERROR_ARGUMENT, "a node is over the limit of %d inputs", HR_MAX_EDGES);
    node->edges[node->edge_count++] = edge;
    return check_edge(graph, edge);
}

static hr_error *add_argument(const hr_graph *graph, hr_node *node, const hr_argument *argument) {
    const hr_parameter *parameter = hr_operator_find_parameter(node->op, argument->name);
    if (!parameter)
        return hr_fail(HR_ERROR_ARGUMENT, "there is no argument `%s`",
                       argument->name ? argument->name : "");
    if (parameter->flags & HR_IGNORED)
        return NULL;
    if (hr_bindings_find(&node->arguments, parameter))
        return hr_fail(HR_ERROR_ARGUMENT, "`%s` is given twice", parameter->name);
    hr_binding *binding = &node->arguments.items[node->arguments.count++];
    HR_TRY(hr_binding_init(binding, parameter, argument));
    if (!argument->per_sample.node)
        return NULL;
    binding->edge = node->edge_count;
    return add_edge(graph, node, argument->per_sample);
}

static hr_error *check_placement(const hr_operator *op, hr_placement placement) {
    if (placement == HR_FOLLOW_INPUTS ||
        ((unsigned)placement <= HR_MIXED && op->devices >> placement & 1))
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "its device must be \"cpu\"%s%s",
                   op->devices & HR_ON_GPU ? " or \"gpu\"" : "",
                   op->devices & HR_ON_MIXED ? " or \"mixed\"" : "");
}

static hr_error *check_name(const hr_graph *graph, const hr_node *node) {
    if (!node->name)
        return node->op->kind == HR_KIND_SOURCE ? hr_fail(HR_ERROR_ARGUMENT, "it needs a name")
                                                : NULL;
    for (size_t i = 0; i < graph->node_count; i++)
        if (graph->nodes[i].name && strcmp(graph->nodes[i].name, node->name) == 0)
            return hr_fail(HR_ERROR_ARGUMENT, "another node has that name");
    return NULL;
}

static hr_error *check_arguments(hr_node *node, const hr_node_spec *spec) {
    const hr_operator *op = node->op;
    hr_call call = {&node->arguments, node->placement, node->input_count};
    const hr_parameter *parameter;
    for (int i = 0; (parameter = hr_operator_parameter(op, i)); i++)
        if (parameter->flags & HR_REQUIRED && !hr_given(&call, parameter))
            return hr_fail(HR_ERROR_ARGUMENT, "`%s` is required", parameter->name);
    int64_t outputs = hr_operator_output_count(op, spec);
    if (outputs > HR_MAX_OUTPUTS)
        return hr_fail(HR_ERROR_ARGUMENT, "a node is over the limit of %d outputs", HR_MAX_OUTPUTS);
    node->output_count = (int)outputs;
    return op->check ? op->check(&call) : NULL;
}

/* A sequel's one input comes before the node's edges, and the planner supplies it. */
static hr_error *add_sequels(hr_node *node) {
    size_t count = (size_t)node->arguments.count;
    for (hr_node *last = node; last->op->sequel; last = last->sequel) {
        hr_node *sequel = last->sequel = malloc(sizeof *sequel + count * sizeof(hr_binding));
        if (!sequel)
            return hr_out_of_memory();
        *sequel = (hr_node){last->op->sequel,
                            NULL,
                            node->origin,
                            node->placement,
                            {(hr_binding *)(sequel + 1), (int)count},
                            1,
                            node->edge_count + 1,
                            1,
                            .has_condition = node->has_condition,
                            .is_sequel = true};
        memcpy(sequel->edges + 1, node->edges, sizeof node->edges - sizeof *node->edges);
        for (size_t i = 0; i < count; i++) {
            sequel->arguments.items[i] = node->arguments.items[i];
            sequel->arguments.items[i].edge += node->arguments.items[i].edge >= 0;
        }
    }
    return NULL;
}

static hr_error *fill_node(const hr_graph *graph, hr_node *node, const hr_node_spec *spec) {
    const hr_operator *op = node->op;
    node->name = spec->name ? strdup(spec->name) : NULL;
    node->origin = spec->origin ? strdup(spec->origin) : NULL;
    node->arguments.items = calloc((size_t)hr_max(spec->argument_count, 1), sizeof(hr_binding));
    if ((spec->name && !node->name) || (spec->origin && !node->origin) || !node->arguments.items)
        return hr_out_of_memory();
    HR_TRY(check_name(graph, node));
    HR_TRY(check_placement(op, spec->placement));
    if (spec->input_count < op->min_inputs || spec->input_count > op->max_inputs)
        return hr_fail(HR_ERROR_ARGUMENT, "it takes %s %d input(s), not %d",
                       spec->input_count < op->min_inputs ? "at least" : "at most",
                       hr_clamp(spec->input_count, op->min_inputs, op->max_inputs),
                       spec->input_count);
    for (int i = 0; i < spec->input_count; i++)
        HR_TRY(add_edge(graph, node, spec->inputs[i]));
    for (int i = 0; i < spec->argument_count; i++)
        HR_TRY(add_argument(graph, node, &spec->arguments[i]));
    if ((node->has_condition = spec->condition.node))
        HR_TRY(add_edge(graph, node, spec->condition));
    HR_TRY(check_arguments(node, spec));
    return add_sequels(node);
}

hr_error *hr_graph_add(hr_graph *graph, const hr_operator *op, const hr_node_spec *spec,
                       hr_edge *output) {
    HR_TRY(check_open(graph));
    if (graph->node_count == HR_MAX_NODES)
        return hr_fail(HR_ERROR_ARGUMENT, "the graph is over the limit of %d nodes", HR_MAX_NODES);
    if (!hr_reserve(&graph->nodes, &graph->node_capacity, graph->node_count + 1, sizeof(hr_node)))
        return hr_out_of_memory();
    hr_node node = {.op = op, .placement = spec->placement, .input_count = spec->input_count};
    hr_error *error = fill_node(graph, &node, spec);
    if (error) {
        error = hr_error_in_node(error, &node);
        free_node(&node);
        return error;
    }
    graph->nodes[graph->node_count++] = node;
    *output = (hr_edge){(int)graph->node_count, 0};
    return NULL;
}

hr_error *hr_graph_add_transfer(hr_graph *graph, hr_edge input, hr_placement to, hr_edge *output) {
    hr_node_spec spec = {.placement = to, .input_count = 1, .inputs = &input};
    return hr_graph_add(graph, &hr_transfer_operator, &spec, output);
}

hr_error *hr_graph_add_output(hr_graph *graph, hr_edge output) {
    HR_TRY(check_open(graph));
    HR_TRY(check_edge(graph, output));
    if (!hr_reserve(&graph->outputs, &graph->output_capacity, graph->output_count + 1,
                    sizeof(hr_output)))
        return hr_out_of_memory();
    graph->outputs[graph->output_count++] = (hr_output){output, -1, -1};
    return NULL;
}
