/* A graph: checked nodes in the order that they were made, and its outputs. */
#pragma once

#include "op/operator.h"

enum { HR_MAX_NODES = 1 << 16 };

typedef struct hr_node {
    const hr_operator *op;
    char *name, *origin; /* either may be NULL */
    hr_placement placement;
    hr_bindings arguments;
    int input_count, edge_count, output_count;
    hr_edge edges[HR_MAX_EDGES]; /* the inputs, the per-sample arguments, and the condition */
    bool has_condition, is_sequel;
    hr_callback *callback;
    void *callback_context;
    struct hr_node *sequel; /* for the operator's sequel; it borrows the texts and the values */
} hr_node;

typedef struct hr_output {
    hr_edge edge;
    int dtype, ndim; /* as declared, or -1 */
    char layout[HR_MAX_DIMENSIONS + 1];
} hr_output;

struct hr_graph {
    atomic_int references;
    atomic_bool frozen; /* a pipeline has been made from it */
    hr_node *nodes;
    size_t node_count, node_capacity;
    hr_output *outputs;
    size_t output_count, output_capacity;
    hr_text saved;
};

/* `spec->op` is not read. */
hr_error *hr_graph_add(hr_graph *graph, const hr_operator *op, const hr_node_spec *spec,
                       hr_edge *output);
hr_graph *hr_graph_retain(hr_graph *graph);

/* Consumes `cause`, and names the operator, the node and where it was made. */
HR_NEVER_NULL hr_error *hr_error_in_node(hr_error *cause, const hr_node *node);
