/* A graph's inputs and outputs. */
#include "api/sized.h"
#include "graph/graph.h"

hr_error *hr_graph_declare_output(hr_graph *graph, int index, const hr_port_info *given) {
    hr_port_info info;
    hr_read_sized(&info, sizeof info, given);
    const char *layout = info.layout ? info.layout : "";
    bool has_type =
        info.dtype >= 0 && info.dtype <= HR_BFLOAT16 && hr_dtype_size((hr_dtype)info.dtype);
    if ((size_t)index >= graph->output_count || (info.dtype != -1 && !has_type) || info.ndim < -1 ||
        info.ndim > HR_MAX_DIMENSIONS || strlen(layout) > HR_MAX_DIMENSIONS)
        return hr_fail(HR_ERROR_ARGUMENT,
                       "there is no output %d, or none can have such a type, rank and layout",
                       index);
    hr_output *output = &graph->outputs[index];
    output->dtype = info.dtype;
    output->ndim = info.ndim;
    memcpy(output->layout, layout, strlen(layout) + 1);
    return NULL;
}

static const hr_binding *find_argument(const hr_node *node, const char *name) {
    for (int i = 0; i < node->arguments.count; i++)
        if (strcmp(node->arguments.items[i].parameter->name, name) == 0)
            return &node->arguments.items[i];
    return NULL;
}

static hr_port_info describe_source(const hr_node *node) {
    const hr_binding *dtype = find_argument(node, "dtype"), *ndim = find_argument(node, "ndim");
    const hr_binding *layout = find_argument(node, "layout");
    const char *letters = layout ? hr_strings_at(&layout->strings, 0) : "";
    int implied_ndim = *letters ? (int)strlen(letters) : -1;
    return (hr_port_info){0,
                          node->name,
                          *letters ? letters : NULL,
                          dtype ? (int)dtype->numbers[0] : -1,
                          ndim ? (int)ndim->numbers[0] : implied_ndim,
                          -1};
}

bool hr_graph_input(const hr_graph *graph, int index, hr_port_info *result) {
    for (size_t i = 0; i < graph->node_count; i++) {
        if (graph->nodes[i].op->kind == HR_KIND_SOURCE && index-- == 0) {
            hr_port_info info = describe_source(&graph->nodes[i]);
            hr_write_sized(result, &info, sizeof info);
            return true;
        }
    }
    return false;
}

bool hr_graph_output(const hr_graph *graph, int index, hr_port_info *result) {
    if ((size_t)index >= graph->output_count)
        return false;
    const hr_output *output = &graph->outputs[index];
    hr_edge edge = output->edge;
    while (graph->nodes[edge.node - 1].op->kind == HR_KIND_TRANSFER)
        edge = graph->nodes[edge.node - 1].edges[0];
    const hr_node *node = &graph->nodes[edge.node - 1];
    hr_port_info info = {0,
                         node->name,
                         *output->layout ? output->layout : NULL,
                         output->dtype,
                         output->ndim,
                         node->output_count > 1 ? edge.output : -1};
    hr_write_sized(result, &info, sizeof info);
    return true;
}
