#include "extension.h"

static const char capsule_name[] = "headrace.graph";

static void destroy(PyObject *capsule) {
    hr_graph_destroy(PyCapsule_GetPointer(capsule, capsule_name));
}

int to_graph(PyObject *capsule, void *graph) {
    return (*(void **)graph = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

static PyObject *create(PyObject *module, PyObject *unused) {
    hr_graph *graph;
    hr_error *error = hr_graph_create(&graph);
    if (error)
        return raise_error(error);
    PyObject *capsule = PyCapsule_New(graph, capsule_name, destroy);
    if (!capsule)
        hr_graph_destroy(graph);
    return capsule;
}

/* Converts each item of a list into a new zeroed array, which the caller frees in any case. */
static bool convert_list(PyObject *list, size_t item_size, int (*convert)(PyObject *, void *),
                         void *array) {
    Py_ssize_t count = PyList_Size(list);
    char *items = *(void **)array = count < 0 ? NULL : calloc((size_t)count + 1, item_size);
    if (count >= 0 && !items)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; items && i < count; i++)
        if (!convert(PyList_GetItem(list, i), items + (size_t)i * item_size))
            return false;
    return items;
}

static int to_edge(PyObject *pair, void *result) {
    hr_edge *edge = result;
    return PyArg_Parse(pair, "(ii)", &edge->node, &edge->output);
}

/* (name, value): bytes hold doubles, a list holds strings, and a tuple is an edge. */
static int to_argument(PyObject *pair, void *result) {
    hr_argument *argument = result;
    PyObject *value;
    if (!PyArg_ParseTuple(pair, "sO", &argument->name, &value))
        return false;
    if (PyTuple_Check(value))
        return to_edge(value, &argument->per_sample);
    if (PyList_Check(value)) {
        argument->count = (size_t)PyList_Size(value);
        return convert_list(value, sizeof(char *), to_optional_bytes, &argument->strings);
    }
    argument->numbers = (const double *)PyBytes_AsString(value);
    argument->count = argument->numbers ? (size_t)PyBytes_Size(value) / sizeof(double) : 0;
    return argument->numbers != NULL;
}

static void free_spec(const hr_node_spec *spec) {
    for (int i = 0; spec->arguments && i < spec->argument_count; i++)
        free((void *)spec->arguments[i].strings);
    free((void *)spec->arguments);
    free((void *)spec->inputs);
}

static PyObject *choose_placement(PyObject *module, PyObject *arguments) {
    const char *op;
    int has_gpu_input;
    if (!PyArg_ParseTuple(arguments, "sp", &op, &has_gpu_input))
        return NULL;
    return PyLong_FromLong(hr_choose_placement(op, HR_FOLLOW_INPUTS, has_gpu_input));
}

static PyObject *count_outputs(PyObject *module, PyObject *arguments) {
    hr_node_spec spec = {sizeof spec};
    PyObject *named, *result = NULL;
    if (!PyArg_ParseTuple(arguments, "siO!", &spec.op, &spec.input_count, &PyList_Type, &named))
        return NULL;
    spec.argument_count = (int)PyList_Size(named);
    if (convert_list(named, sizeof(hr_argument), to_argument, &spec.arguments))
        result = PyLong_FromLongLong(hr_count_outputs(&spec));
    free_spec(&spec);
    return result;
}

static PyObject *add_node(PyObject *module, PyObject *arguments) {
    hr_graph *graph;
    hr_node_spec spec = {sizeof spec};
    PyObject *inputs, *named, *result = NULL;
    void *callback_number;
    int output_count;
    if (!PyArg_ParseTuple(arguments, "O&(szO&i)O!O!O&(O&i)", to_graph, &graph, &spec.op, &spec.name,
                          to_optional_bytes, &spec.origin, &spec.placement, &PyList_Type, &inputs,
                          &PyList_Type, &named, to_edge, &spec.condition, to_address,
                          &callback_number, &output_count))
        return NULL;
    spec.input_count = (int)PyList_Size(inputs);
    spec.argument_count = (int)PyList_Size(named);
    if (convert_list(inputs, sizeof(hr_edge), to_edge, &spec.inputs) &&
        convert_list(named, sizeof(hr_argument), to_argument, &spec.arguments)) {
        hr_edge output;
        hr_error *error = callback_number
                              ? hr_graph_add_callback(graph, &spec, call_python, callback_number,
                                                      output_count, &output)
                              : hr_graph_add_node(graph, &spec, &output);
        result = error ? raise_error(error) : PyLong_FromLong(output.node);
    }
    free_spec(&spec);
    return result;
}

static PyObject *add_transfer(PyObject *module, PyObject *arguments) {
    hr_graph *graph;
    hr_edge input, output;
    hr_placement to;
    if (!PyArg_ParseTuple(arguments, "O&O&i", to_graph, &graph, to_edge, &input, &to))
        return NULL;
    hr_error *error = hr_graph_add_transfer(graph, input, to, &output);
    return error ? raise_error(error) : PyLong_FromLong(output.node);
}

static PyObject *add_output(PyObject *module, PyObject *arguments) {
    hr_graph *graph;
    hr_edge output;
    if (!PyArg_ParseTuple(arguments, "O&O&", to_graph, &graph, to_edge, &output))
        return NULL;
    return none_unless(hr_graph_add_output(graph, output));
}

static PyObject *declare_output(PyObject *module, PyObject *arguments) {
    hr_graph *graph;
    hr_port_info port = {sizeof port};
    int index;
    if (!PyArg_ParseTuple(arguments, "O&iiiz", to_graph, &graph, &index, &port.dtype, &port.ndim,
                          &port.layout))
        return NULL;
    return none_unless(hr_graph_declare_output(graph, index, &port));
}

static PyObject *saved_text(hr_graph *graph, const hr_pipeline_options *options) {
    const char *text;
    hr_error *error = hr_graph_save(graph, options, &text);
    return error ? raise_error(error) : PyBytes_FromString(text);
}

static PyObject *save(PyObject *module, PyObject *arguments) {
    hr_graph *graph;
    hr_pipeline_options options;
    if (!PyArg_ParseTuple(arguments, "O&O&", to_graph, &graph, to_options, &options))
        return NULL;
    return saved_text(graph, &options);
}

static PyObject *convert_saved(PyObject *module, PyObject *arguments) {
    const char *data;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#", &data, &size))
        return NULL;
    hr_graph *graph;
    hr_pipeline_options options = {sizeof options};
    hr_error *error = hr_graph_load(data, (size_t)size, &graph, &options);
    if (error)
        return raise_error(error);
    PyObject *text = saved_text(graph, &options);
    hr_graph_destroy(graph);
    return text;
}

PyMethodDef graph_functions[] = {
    {"choose_placement", choose_placement, METH_VARARGS},
    {"count_outputs", count_outputs, METH_VARARGS},
    {"graph_create", create, METH_NOARGS},
    {"graph_add_node", add_node, METH_VARARGS},
    {"graph_add_transfer", add_transfer, METH_VARARGS},
    {"graph_add_output", add_output, METH_VARARGS},
    {"graph_declare_output", declare_output, METH_VARARGS},
    {"graph_save", save, METH_VARARGS},
    {"convert_saved", convert_saved, METH_VARARGS},
    {NULL},
};
