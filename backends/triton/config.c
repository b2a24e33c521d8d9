/* The model's configuration. A tensor's first dimension is always the batch. With batching, `dims`
 * leaves that dimension out; with `max_batch_size: 0`, `dims` includes it. */
#include "backend.h"

#include <limits.h>
#include <regex.h>
#include <stdio.h>

enum { CONFIG_VERSION = 1 };

const char *text_in(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static const char *parameter_in(const json_t *config, const char *name) {
    return text_in(json_object_get(json_object_get(config, "parameters"), name), "string_value");
}

triton_error *read_config(triton_model *handle, json_t **config) {
    triton_message *message;
    const char *text;
    size_t size;
    TRY(TRITONBACKEND_ModelConfig(handle, CONFIG_VERSION, &message));
    triton_error *error = TRITONSERVER_MessageSerializeToJson(message, &text, &size);
    if (!error && !(*config = json_loadb(text, size, 0, NULL)))
        error = out_of_memory();
    log_error(TRITONSERVER_MessageDelete(message));
    return error;
}

static triton_error *write_config(triton_model *handle, const json_t *config) {
    triton_message *message = NULL;
    char *text = json_dumps(config, 0);
    triton_error *error =
        text ? TRITONSERVER_MessageNewFromSerializedJson(&message, text, strlen(text))
             : out_of_memory();
    if (!error)
        error = TRITONBACKEND_ModelSetConfig(handle, CONFIG_VERSION, message);
    if (message)
        log_error(TRITONSERVER_MessageDelete(message));
    free(text);
    return error;
}

/* The server reports 0 both for `max_batch_size: 0` and when the setting is missing, so only
 * config.pbtxt can tell the two apart. */
static triton_error *file_has_batch_size(triton_model *handle, bool *has_it) {
    const char *folder;
    char path[PATH_MAX], *line = NULL;
    regex_t pattern;
    TRY(TRITONBACKEND_ModelRepository(handle, &(int){0}, &folder));
    if (regcomp(&pattern, "^([^#\"]|\"[^\"]*\")*\\bmax_batch_size\\b", REG_EXTENDED | REG_NOSUB))
        return out_of_memory();
    snprintf(path, sizeof path, "%s/config.pbtxt", folder);
    FILE *file = fopen(path, "re");
    for (size_t room = 0; file && !*has_it && getline(&line, &room, file) >= 0;)
        *has_it = regexec(&pattern, line, 0, NULL, 0) == 0;
    if (file)
        fclose(file);
    free(line);
    regfree(&pattern);
    return NULL;
}

/* Fills in a type and dimensions that are missing, and checks those that are given. */
static triton_error *settle_port(json_t *entry, const hr_port_info *port, int extra_dimensions) {
    const char *name = text_in(entry, "name"), *given = text_in(entry, "data_type");
    const element_type *type = type_by_ours(port->dtype);
    bool lacks_type = !*given || strcmp(given, "TYPE_INVALID") == 0;
    if (type && !lacks_type && strcmp(given, type->name) != 0)
        return fail(TRITON_INVALID_ARGUMENT,
                    "%s is %s in the configuration, but %s in the pipeline", name, given,
                    type->name);
    json_t *dimensions = json_object_get(entry, "dims"),
           *reshaped = json_object_get(entry, "reshape");
    int rank = (int)json_array_size(reshaped ? json_object_get(reshaped, "shape") : dimensions);
    int wanted = port->ndim + extra_dimensions;
    bool lacks_shape = !json_array_size(dimensions);
    if ((lacks_type && !type) || (lacks_shape && port->ndim < 0))
        return fail(TRITON_INVALID_ARGUMENT,
                    "%s needs `data_type` and `dims` in the configuration, or its type and rank in "
                    "the pipeline",
                    name);
    if (!lacks_shape && port->ndim >= 0 && rank != wanted)
        return fail(TRITON_INVALID_ARGUMENT,
                    "%s has %d dimension(s) in the configuration, but %d in the pipeline", name,
                    rank, wanted);
    bool failed = lacks_type && json_object_set_new(entry, "data_type", json_string(type->name));
    if (lacks_shape) { /* Triton has no scalars, so one is sent as a single element */
        failed |= json_object_set_new(entry, "dims", dimensions = json_array());
        for (int i = 0; !failed && i < (wanted ? wanted : 1); i++)
            failed |= json_array_append_new(dimensions, json_integer(wanted ? -1 : 1));
        failed |= !wanted && json_object_set_new(entry, "reshape", json_pack("{s[]}", "shape"));
    }
    return failed ? out_of_memory() : NULL;
}

static json_t *find_named(const json_t *entries, const char *name) {
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (strcmp(text_in(json_array_get(entries, i), "name"), name) == 0)
            return json_array_get(entries, i);
    return NULL;
}

static bool has_input(const hr_graph *graph, const char *name) {
    hr_port_info port = {sizeof port};
    for (int i = 0; hr_graph_input(graph, i, &port); i++)
        if (strcmp(port.name, name) == 0)
            return true;
    return false;
}

static triton_error *settle_inputs(const model *m, bool completes, bool is_batched) {
    json_t *inputs = json_object_get(m->config, "input");
    hr_port_info port = {sizeof port};
    for (int i = 0; hr_graph_input(m->graph, i, &port); i++) {
        if (m->video.file && strcmp(port.name, m->video.starts) == 0)
            continue;
        if (!find_named(inputs, port.name) && completes &&
            json_array_append_new(
                inputs, json_pack("{sssb}", "name", port.name, "allow_ragged_batch", is_batched)))
            return out_of_memory();
        if (!find_named(inputs, port.name))
            return fail(TRITON_INVALID_ARGUMENT, "the configuration lacks the input %s", port.name);
        TRY(settle_port(find_named(inputs, port.name), &port, !is_batched));
    }
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const char *name = text_in(json_array_get(inputs, i), "name");
        if (!has_input(m->graph, name))
            return fail(TRITON_INVALID_ARGUMENT, "the pipeline has no external source named %s",
                        name);
    }
    return NULL;
}

bool is_split(const json_t *config, const char *name) {
    size_t length = strlen(name);
    for (const char *list = parameter_in(config, "split_along_outer_axis"); *list;
         list += *list == ':') {
        if (strcspn(list, ":") == length && strncmp(list, name, length) == 0)
            return true;
        list += strcspn(list, ":");
    }
    return false;
}

/* Names an output after its node, as DALI does, or OUTPUT_N if the node has no name or the name is
 * taken. Returns NULL if memory runs out. */
static json_t *name_output(const json_t *config, const hr_port_info *port, int index) {
    if (port->name) {
        json_t *name = port->place < 0 ? json_string(port->name)
                                       : json_sprintf("%s[%d]", port->name, port->place);
        if (name && !find_named(json_object_get(config, "output"), json_string_value(name)) &&
            !find_named(json_object_get(config, "input"), json_string_value(name)))
            return name;
        json_decref(name);
    }
    return json_sprintf("OUTPUT_%d", index);
}

/* Outputs are matched by their order. */
static triton_error *settle_outputs(const model *m, bool completes, bool is_batched) {
    json_t *outputs = json_object_get(m->config, "output");
    hr_port_info port = {sizeof port};
    int count = 0;
    for (; hr_graph_output(m->graph, count, &port); count++) {
        if ((size_t)count == json_array_size(outputs) && completes &&
            json_array_append_new(outputs,
                                  json_pack("{so}", "name", name_output(m->config, &port, count))))
            return out_of_memory();
        json_t *entry = json_array_get(outputs, (size_t)count);
        if (entry)
            TRY(settle_port(entry, &port,
                            !is_batched - is_split(m->config, text_in(entry, "name"))));
    }
    if ((size_t)count == json_array_size(outputs))
        return NULL;
    return fail(TRITON_INVALID_ARGUMENT,
                "the configuration has %zu output(s), but the pipeline has %d",
                json_array_size(outputs), count);
}

static triton_error *settle_batch_size(triton_model *handle, model *m, bool completes) {
    json_t *size = json_object_get(m->config, "max_batch_size");
    bool is_given = !completes || json_integer_value(size) > 0;
    if (!is_given)
        TRY(file_has_batch_size(handle, &is_given));
    if (!is_given)
        json_integer_set(size, m->options.batch_size > 0 ? m->options.batch_size : 0);
    if (json_integer_value(size) > 0)
        m->options.batch_size = (int)json_integer_value(size);
    bool has_scheduler = json_object_get(m->config, "dynamic_batching") ||
                         json_object_get(m->config, "sequence_batching");
    if (completes && json_integer_value(size) > 0 && !has_scheduler &&
        json_object_set_new(m->config, "dynamic_batching", json_object()))
        return out_of_memory();
    return NULL;
}

triton_error *settle_config(triton_model *handle, model *m) {
    bool completes;
    TRY(TRITONBACKEND_ModelAutoCompleteConfig(handle, &completes));
    TRY(settle_batch_size(handle, m, completes));
    bool is_batched = json_integer_value(json_object_get(m->config, "max_batch_size")) > 0;
    TRY(settle_inputs(m, completes, is_batched));
    TRY(settle_outputs(m, completes, is_batched));
    TRY(settle_decoupling(m, completes));
    const char *threads = parameter_in(m->config, "num_threads");
    if (threads[strspn(threads, "0123456789")] || strlen(threads) > 6)
        return fail(TRITON_INVALID_ARGUMENT, "num_threads must be a whole number, not \"%s\"",
                    threads);
    m->options.threads = *threads ? (int)strtol(threads, NULL, 10) : m->options.threads;
    return completes ? write_config(handle, m->config) : NULL;
}
