/* Finding and describing operators. */
#include "api/sized.h"
#include "graph/graph.h"
#include "op/registry.h"

static const hr_operator *operator_at(int index) {
    int i = 0;
    while (hr_operators[i] && i != index)
        i++;
    return hr_operators[i];
}

bool hr_describe_operator(int index, hr_operator_info *result) {
    const hr_operator *op = operator_at(index);
    if (!op)
        return false;
    hr_operator_info info = {
        .name = op->name,
        .help = op->help,
        .min_inputs = op->min_inputs,
        .max_inputs = op->max_inputs,
        .outputs = op->outputs,
        .runs_on_gpu = op->devices & HR_ON_GPU,
        .runs_mixed = op->devices & HR_ON_MIXED,
        .is_random = op->flags & HR_OP_RANDOM,
        .is_reader = op->kind == HR_KIND_READER,
        .extra_inputs_add_outputs = op->flags & HR_OP_OUTPUT_PER_INPUT,
    };
    while (hr_operator_parameter(op, info.parameter_count))
        info.parameter_count++;
    hr_write_sized(result, &info, sizeof info);
    return true;
}

bool hr_describe_parameter(int operator_index, int index, hr_parameter_info *result) {
    const hr_operator *op = operator_at(operator_index);
    const hr_parameter *parameter = op ? hr_operator_parameter(op, index) : NULL;
    if (!parameter)
        return false;
    hr_parameter_info info = {
        .name = parameter->name,
        .help = parameter->help,
        .type = parameter->type,
        .is_list = parameter->max_count > 1,
        .is_per_sample = parameter->flags & HR_PER_SAMPLE,
        .is_required = parameter->flags & HR_REQUIRED,
        .is_ignored = parameter->flags & HR_IGNORED,
        .default_numbers = parameter->initial.values,
        .default_count = parameter->initial.count,
        .default_string = parameter->choices ? parameter->choices[0] : parameter->initial_string,
        .adds_outputs = parameter->adds_outputs,
        .is_shaped = parameter->flags & HR_SHAPED,
    };
    hr_write_sized(result, &info, sizeof info);
    return true;
}

static const hr_operator *find_operator(const char *name) {
    const hr_operator *const *op = hr_operators;
    while (*op && (!name || strcmp((*op)->name, name) != 0))
        op++;
    return *op;
}

hr_placement hr_choose_placement(const char *name, hr_placement asked, bool has_gpu_input) {
    const hr_operator *op = find_operator(name);
    return hr_operator_placement(op ? op : &hr_callback_operator, asked, has_gpu_input);
}

int64_t hr_count_outputs(const hr_node_spec *given) {
    hr_node_spec spec;
    hr_read_sized(&spec, sizeof spec, given);
    const hr_operator *op = find_operator(spec.op);
    return op ? hr_operator_output_count(op, &spec) : 0;
}

hr_error *hr_graph_add_node(hr_graph *graph, const hr_node_spec *given, hr_edge *output) {
    hr_node_spec spec;
    hr_read_sized(&spec, sizeof spec, given);
    if (!spec.op)
        return hr_fail(HR_ERROR_ARGUMENT, "an hr_node_spec needs its `size` and an `op`");
    const hr_operator *op = find_operator(spec.op);
    return op ? hr_graph_add(graph, op, &spec, output)
              : hr_fail(HR_ERROR_ARGUMENT, "Headrace has no operator `%s`", spec.op);
}

hr_error *hr_graph_add_callback(hr_graph *graph, const hr_node_spec *given, hr_callback *callback,
                                void *context, int output_count, hr_edge *output) {
    hr_node_spec spec;
    hr_read_sized(&spec, sizeof spec, given);
    if (!callback || output_count < 0 || output_count > HR_MAX_OUTPUTS)
        return hr_fail(HR_ERROR_ARGUMENT, "a callback needs a function and from 0 to %d outputs",
                       HR_MAX_OUTPUTS);
    HR_TRY(hr_graph_add(graph, &hr_callback_operator, &spec, output));
    hr_node *node = &graph->nodes[output->node - 1];
    node->callback = callback;
    node->callback_context = context;
    node->output_count = output_count;
    return NULL;
}
