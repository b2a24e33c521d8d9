#include "api/sized.h"
#include "graph/graph.h"
#include "saving/document.h"
#include "storage/sniff.h"

#include <ctype.h>
#include <stdlib.h>

enum { MOST_ARGUMENTS = 128 };

/* One node's description, and the memory that it points into. */
typedef struct node_parts {
    hr_node_spec spec;
    hr_edge inputs[HR_MAX_EDGES];
    hr_argument arguments[MOST_ARGUMENTS];
    void *owned[MOST_ARGUMENTS];
    hr_strings texts[MOST_ARGUMENTS];
} node_parts;

/* Like json_unpack, but a key that `format` does not list is an error. */
static hr_error *unpack(json_t *value, const char *format, ...) {
    json_error_t fault;
    va_list arguments;
    va_start(arguments, format);
    int status = json_vunpack_ex(value, &fault, JSON_STRICT, format, arguments);
    va_end(arguments);
    return status ? hr_fail(HR_ERROR_DATA, "%s", fault.text) : NULL;
}

static hr_error *read_edge(json_t *value, hr_edge *edge) {
    json_int_t node = 0, output = 0;
    HR_TRY(unpack(value, "[II]", &node, &output));
    *edge = (hr_edge){(int)node, (int)output};
    if (node >= 1 && node == edge->node && output == edge->output)
        return NULL;
    return hr_fail(HR_ERROR_DATA, "an edge is out of range");
}

static hr_error *read_choice(const char *name, const char *const *names, int *choice) {
    for (*choice = 0; names[*choice]; ++*choice)
        if (strcmp(names[*choice], name) == 0)
            return NULL;
    return hr_fail(HR_ERROR_DATA, "\"%.40s\" is not known", name);
}

static hr_error *read_text(json_t *value, hr_strings *texts) {
    const char *digits = "";
    if (json_is_string(value))
        return hr_strings_add(texts, "%s", json_string_value(value));
    HR_TRY(unpack(value, "{ss}", "bytes", &digits));
    if (strlen(digits) % 2 || digits[strspn(digits, "0123456789abcdef")])
        return hr_fail(HR_ERROR_DATA, "\"bytes\" must be pairs of hexadecimal digits");
    HR_TRY(hr_strings_add(texts, "%s", digits));
    char *bytes = (char *)hr_strings_at(texts, texts->count - 1);
    for (; *digits; digits += 2)
        *bytes++ = (char)strtol((char[]){digits[0], digits[1], 0}, NULL, 16);
    *bytes = 0;
    return NULL;
}

static hr_error *read_number(json_t *value, double *number) {
    static const char *const names[] = {"nan", "inf", "-inf", NULL};
    const char *name = "";
    int choice;
    *number = json_number_value(value);
    json_int_t integer = json_integer_value(value);
    if (json_is_integer(value) && integer != INT64_MAX &&
        (*number >= 0x1p63 || (json_int_t)*number != integer))
        return hr_fail(HR_ERROR_DATA,
                       "%" JSON_INTEGER_FORMAT " would be rounded, since an argument keeps 53 bits",
                       integer);
    if (json_is_number(value))
        return NULL;
    HR_TRY(unpack(value, "{ss}", "number", &name));
    HR_TRY(read_choice(name, names, &choice));
    *number = (double[]){NAN, INFINITY, -INFINITY}[choice];
    return NULL;
}

static hr_error *read_argument(json_t *value, node_parts *parts, int index) {
    hr_argument *argument = &parts->arguments[index];
    json_t *edge = NULL, *first = json_array_get(value, 0);
    if (!json_is_array(value)) {
        HR_TRY(unpack(value, "{so}", "edge", &edge));
        return read_edge(edge, &argument->per_sample);
    }
    argument->count = json_array_size(value);
    if (!(parts->owned[index] = calloc(argument->count + 1, sizeof(double))))
        return hr_out_of_memory();
    bool has_texts = json_is_string(first) || json_object_get(first, "bytes");
    for (size_t i = 0; i < argument->count; i++)
        HR_TRY(has_texts
                   ? read_text(json_array_get(value, i), &parts->texts[index])
                   : read_number(json_array_get(value, i), (double *)parts->owned[index] + i));
    for (size_t i = 0; has_texts && i < argument->count; i++)
        ((const char **)parts->owned[index])[i] = hr_strings_at(&parts->texts[index], i);
    argument->strings = has_texts ? parts->owned[index] : NULL;
    argument->numbers = has_texts ? NULL : parts->owned[index];
    return NULL;
}

static hr_error *read_node(json_t *node, node_parts *parts) {
    hr_node_spec *spec = &parts->spec;
    json_t *inputs = NULL, *arguments = NULL, *condition = NULL, *value;
    const char *device = "", *name;
    int placement;
    HR_TRY(unpack(node, "{sssssosos?ss?o}", "op", &spec->op, "device", &device, "inputs", &inputs,
                  "arguments", &arguments, "name", &spec->name, "condition", &condition));
    HR_TRY(read_choice(device, hr_placement_names, &placement));
    spec->placement = (hr_placement)placement;
    if (!json_is_array(inputs) || json_array_size(inputs) > HR_MAX_EDGES ||
        !json_is_object(arguments) || json_object_size(arguments) > MOST_ARGUMENTS)
        return hr_fail(HR_ERROR_DATA,
                       "it must have a list of at most %d inputs, and at most %d arguments",
                       HR_MAX_EDGES, MOST_ARGUMENTS);
    for (; (size_t)spec->input_count < json_array_size(inputs); spec->input_count++)
        HR_TRY(read_edge(json_array_get(inputs, spec->input_count),
                         &parts->inputs[spec->input_count]));
    json_object_foreach(arguments, name, value) {
        parts->arguments[spec->argument_count].name = name;
        hr_error *error = read_argument(value, parts, spec->argument_count++);
        if (error)
            return hr_error_within(error, "`%s`", name);
    }
    return condition ? read_edge(condition, &spec->condition) : NULL;
}

static hr_error *add_node(hr_graph *graph, json_t *node) {
    node_parts parts = {{sizeof parts.spec, .inputs = parts.inputs, .arguments = parts.arguments}};
    hr_edge output;
    hr_error *error = read_node(node, &parts);
    if (!error)
        error = strcmp(parts.spec.op, hr_transfer_operator.name) == 0
                    ? hr_graph_add_transfer(graph, parts.inputs[0], parts.spec.placement, &output)
                    : hr_graph_add_node(graph, &parts.spec, &output);
    for (int i = 0; i < parts.spec.argument_count; i++) {
        free(parts.owned[i]);
        hr_strings_free(&parts.texts[i]);
    }
    return error;
}

static hr_error *add_output(hr_graph *graph, json_t *output) {
    hr_port_info port = {sizeof port};
    json_t *value = NULL;
    hr_edge edge;
    HR_TRY(unpack(output, "{sosisiss}", "edge", &value, "dtype", &port.dtype, "ndim", &port.ndim,
                  "layout", &port.layout));
    HR_TRY(read_edge(value, &edge));
    HR_TRY(hr_graph_add_output(graph, edge));
    return hr_graph_declare_output(graph, (int)graph->output_count - 1, &port);
}

static hr_error *read_options(json_t *value, hr_pipeline_options *options) {
    json_int_t seed = 0;
    const char *policy = "";
    int fuses = 0, on_error;
    HR_TRY(unpack(value, "{sisisisisIsbss}", "batch_size", &options->batch_size, "threads",
                  &options->threads, "gpu", &options->gpu, "prefetch_depth",
                  &options->prefetch_depth, "seed", &seed, "fuse", &fuses, "on_error", &policy));
    HR_TRY(read_choice(policy, hr_policy_names, &on_error));
    options->seed = (uint64_t)seed;
    options->disable_fusion = !fuses;
    options->on_error = (hr_error_policy)on_error;
    return NULL;
}

static hr_error *read_contents(json_t *document, hr_graph *graph, hr_pipeline_options *options) {
    json_t *nodes = json_object_get(document, "nodes"),
           *outputs = json_object_get(document, "outputs");
    hr_error *error = read_options(json_object_get(document, "options"), options);
    if (error)
        return hr_error_within(error, "its options");
    const json_t *unseeded = json_object_get(document, "unseeded");
    if (unseeded && !json_is_boolean(unseeded))
        return hr_fail(HR_ERROR_DATA, "its \"unseeded\" must be true or false");
    if ((options->is_unseeded = json_is_true(unseeded)))
        HR_TRY(hr_draw_seed(&options->seed));
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if ((error = add_node(graph, json_array_get(nodes, i))))
            return hr_error_within(error, "node %zu", i + 1);
    for (size_t i = 0; i < json_array_size(outputs); i++)
        if ((error = add_output(graph, json_array_get(outputs, i))))
            return hr_error_within(error, "output %zu", i);
    return graph->output_count ? NULL : hr_fail(HR_ERROR_DATA, "it has no outputs");
}

static hr_error *parse_json(hr_bytes text, json_t **document) {
    json_error_t fault;
    if (!(*document =
              json_loadb((const char *)text.data, text.size, JSON_REJECT_DUPLICATES, &fault)))
        return hr_fail(HR_ERROR_DATA, "it is damaged or truncated at line %d: %s", fault.line,
                       fault.text);
    const char *format = json_string_value(json_object_get(*document, "format"));
    const json_t *version = json_object_get(*document, "version");
    if (!format || strcmp(format, HR_SAVED_FORMAT) != 0)
        return hr_fail(HR_ERROR_DATA, "it is JSON, but its \"format\" is not \"%s\"",
                       HR_SAVED_FORMAT);
    if (!json_is_number(version))
        return hr_fail(HR_ERROR_DATA, "its \"version\" is missing, or is not a number");
    if (json_number_value(version) != HR_SAVED_VERSION)
        return hr_fail(HR_ERROR_DATA, "it has version %g, but Headrace %s reads up to %d",
                       json_number_value(version), hr_version(), HR_SAVED_VERSION);
    return NULL;
}

static hr_error *parse(hr_bytes file, json_t **document) {
    if (file.size > HR_MAX_SAVED_BYTES)
        return hr_fail(HR_ERROR_DATA, "it is over the limit of 1 GiB");
    /* DALI's files start with the number of threads or the batch size. */
    if (HR_BYTES_HAVE(file, 0, "\x08") || HR_BYTES_HAVE(file, 0, "\x10"))
        return hr_translate_dali(file, document);
    hr_bytes text = hr_bytes_after(file, HR_BYTES_HAVE(file, 0, "\xEF\xBB\xBF") ? 3 : 0),
             start = text;
    while (start.size && isspace(start.data[0]))
        start = hr_bytes_after(start, 1);
    if (HR_BYTES_HAVE(start, 0, "{"))
        return parse_json(text, document);
    if (HR_BYTES_HAVE(file, 0, "\xFF\xFE") || HR_BYTES_HAVE(file, 0, "\xFE\xFF"))
        return hr_fail(HR_ERROR_DATA, "it is UTF-16; save it as UTF-8");
    return hr_explain_wrong_format(file, "one that Headrace or DALI saved");
}

hr_error *hr_graph_load(const void *data, size_t size, hr_graph **result,
                        hr_pipeline_options *given) {
    json_t *document = NULL;
    hr_graph *graph = NULL;
    hr_pipeline_options options = {0};
    hr_error *error = parse((hr_bytes){size ? data : "", size}, &document);
    if (!error && !(error = hr_graph_create(&graph)))
        error = read_contents(document, graph, &options);
    json_decref(document);
    if (error) {
        hr_graph_destroy(graph);
        return hr_error_within(error, "the pipeline cannot be loaded");
    }
    hr_write_sized(given, &options, sizeof options);
    *result = graph;
    return NULL;
}

static hr_error *allocate(const void *context, size_t bytes, void **data) {
    return (*data = malloc(bytes + 1)) ? NULL : hr_out_of_memory();
}

hr_error *hr_graph_load_file(const char *path, hr_graph **graph, hr_pipeline_options *options) {
    hr_file file;
    void *data = NULL;
    HR_TRY(hr_file_open(path, &file));
    hr_error *error =
        file.size > HR_MAX_SAVED_BYTES
            ? hr_fail(HR_ERROR_DATA, "%s is over the limit of 1 GiB for a pipeline", path)
            : hr_file_load(&file, 0, file.size, (hr_allocator){allocate}, &data);
    if (!error && (error = hr_graph_load(data, file.size, graph, options)))
        error = hr_error_within(error, "%s", path);
    hr_file_close(&file);
    free(data);
    return error;
}
