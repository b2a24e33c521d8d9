#include "plan/passes.h"

void hr_plan_prune(const hr_graph *graph, bool *live) {
    for (size_t i = 0; i < graph->output_count; i++)
        live[graph->outputs[i].edge.node - 1] = true;
    for (size_t i = 0; i < graph->node_count; i++)
        live[i] |= graph->nodes[i].callback != NULL;
    for (size_t i = graph->node_count; i-- > 0;)
        for (int e = 0; live[i] && e < graph->nodes[i].edge_count; e++)
            live[graph->nodes[i].edges[e].node - 1] = true;
}
