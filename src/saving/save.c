#include "api/sized.h"
#include "base/secrets.h"
#include "graph/graph.h"
#include "saving/document.h"

#include <stdlib.h>

const char *const hr_placement_names[] = {"follow", "cpu", "gpu", "mixed", NULL};
const char *const hr_policy_names[] = {"raise", "skip", "always skip", NULL};

json_t *hr_json_of_number(double number) {
    if (!isfinite(number))
        return json_pack("{ss}", "number", isnan(number) ? "nan" : number > 0 ? "inf" : "-inf");
    bool is_whole =
        fabs(number) <= 0x1p53 && number == floor(number) && (number || !signbit(number));
    return is_whole ? json_integer((json_int_t)number) : json_real(number);
}

json_t *hr_json_of_text(hr_bytes text) {
    json_t *value = json_stringn((const char *)text.data, text.size);
    if (value)
        return value;
    hr_text digits = {0};
    for (size_t i = 0; i < text.size; i++)
        hr_text_append(&digits, "%02x", text.data[i]);
    value = digits.failed ? NULL : json_pack("{ss}", "bytes", digits.data);
    hr_text_free(&digits);
    return value;
}

static json_t *json_of_string(const char *text) {
    return hr_json_of_text((hr_bytes){(const uint8_t *)text, strlen(text)});
}

static json_t *json_of_edge(hr_edge edge) {
    return json_pack("[ii]", edge.node, edge.output);
}

/* Gives the value, or frees it and gives NULL if filling it failed. */
static json_t *unless_failed(json_t *value, bool has_failed) {
    if (has_failed)
        json_decref(value);
    return has_failed ? NULL : value;
}

static json_t *json_of_argument(const hr_node *node, const hr_binding *binding) {
    if (binding->edge >= 0)
        return json_pack("{so}", "edge", json_of_edge(node->edges[binding->edge]));
    json_t *values = json_array();
    bool has_failed = false;
    for (int i = 0; i < binding->count; i++)
        has_failed |= json_array_append_new(
            values, binding->parameter->type == HR_PARAMETER_STRING
                        ? json_of_string(hr_strings_at(&binding->strings, (size_t)i))
                        : hr_json_of_number(binding->numbers[i]));
    return unless_failed(values, has_failed);
}

static json_t *json_of_node(const hr_node *node) {
    json_t *inputs = json_array(), *arguments = json_object();
    bool has_failed = false;
    for (int i = 0; i < node->input_count; i++)
        has_failed |= json_array_append_new(inputs, json_of_edge(node->edges[i]));
    for (int i = 0; i < node->arguments.count; i++) {
        const hr_binding *binding = &node->arguments.items[i];
        has_failed |= json_object_set_new(arguments, binding->parameter->name,
                                          json_of_argument(node, binding));
    }
    json_t *value =
        json_pack("{sssssoso}", "op", node->op->name, "device", hr_placement_names[node->placement],
                  "inputs", inputs, "arguments", arguments);
    if (node->name)
        has_failed |= json_object_set_new(value, "name", json_string(node->name));
    if (node->has_condition)
        has_failed |= json_object_set_new(value, "condition",
                                          json_of_edge(node->edges[node->edge_count - 1]));
    return unless_failed(value, has_failed);
}

static json_t *json_of_output(const hr_output *output) {
    return json_pack("{sosisiss}", "edge", json_of_edge(output->edge), "dtype", output->dtype,
                     "ndim", output->ndim, "layout", output->layout);
}

/* Consumes `value`. */
static void append_json(hr_text *text, const char *before, json_t *value) {
    char *line = value ? json_dumps(value, 0) : NULL;
    text->failed |= !line;
    hr_text_append(text, "%s%s", before, line ? line : "");
    free(line);
    json_decref(value);
}

static hr_error *check_savable(const hr_node *node) {
    for (int i = 0; i < node->arguments.count; i++) {
        const hr_strings *strings = &node->arguments.items[i].strings;
        for (size_t k = 0; k < strings->count; k++)
            if (hr_has_secret(hr_strings_at(strings, k)))
                return hr_fail(HR_ERROR_ARGUMENT,
                               "it cannot be saved, since an address holds a credential: %s",
                               hr_strings_at(strings, k));
    }
    return node->callback ? hr_fail(HR_ERROR_ARGUMENT, "it cannot be saved") : NULL;
}

hr_error *hr_graph_save(hr_graph *graph, const hr_pipeline_options *given, const char **result) {
    hr_pipeline_options o;
    hr_read_sized(&o, sizeof o, given);
    if ((unsigned)o.on_error > HR_ALWAYS_SKIP)
        return hr_fail(HR_ERROR_ARGUMENT, "there is no error policy %d", o.on_error);
    for (size_t i = 0; i < graph->node_count; i++) {
        hr_error *error = check_savable(&graph->nodes[i]);
        if (error)
            return hr_error_in_node(error, &graph->nodes[i]);
    }
    hr_text *text = &graph->saved;
    hr_text_free(text);
    hr_text_append(text, "{\"format\": \"%s\", \"version\": %d,\n", HR_SAVED_FORMAT,
                   HR_SAVED_VERSION);
    append_json(text, "\"options\": ",
                json_pack("{sisisisisIsbss}", "batch_size", o.batch_size, "threads", o.threads,
                          "gpu", o.gpu, "prefetch_depth", o.prefetch_depth, "seed",
                          (json_int_t)(o.is_unseeded ? 0 : o.seed), "fuse", !o.disable_fusion,
                          "on_error", hr_policy_names[o.on_error]));
    if (o.is_unseeded)
        hr_text_append(text, ",\n\"unseeded\": true");
    hr_text_append(text, ",\n\"nodes\": [");
    for (size_t i = 0; i < graph->node_count; i++)
        append_json(text, i ? ",\n " : "\n ", json_of_node(&graph->nodes[i]));
    hr_text_append(text, "],\n\"outputs\": [");
    for (size_t i = 0; i < graph->output_count; i++)
        append_json(text, i ? ",\n " : "\n ", json_of_output(&graph->outputs[i]));
    hr_text_append(text, "]}\n");
    *result = text->data;
    return text->failed ? hr_out_of_memory() : NULL;
}
