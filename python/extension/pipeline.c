#include "extension.h"

enum { SIGNAL_CHECK_MILLISECONDS = 50 };

static const char capsule_name[] = "headrace.pipeline";

static int destroy_pipeline(void *pipeline) {
    WITHOUT_GIL(hr_pipeline_destroy(pipeline));
    return 0;
}

/* The collector may run inside a callback, and a thread cannot wait for itself to end. */
static void destroy(PyObject *capsule) {
    hr_pipeline *pipeline = PyCapsule_GetPointer(capsule, capsule_name);
    if (is_calling_back())
        Py_AddPendingCall(destroy_pipeline, pipeline);
    else
        destroy_pipeline(pipeline);
}

PyObject *lend_pipeline(hr_pipeline *pipeline) {
    return PyCapsule_New(pipeline, capsule_name, NULL);
}

int to_pipeline(PyObject *capsule, void *pipeline) {
    return (*(void **)pipeline = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

/* A signal handler's exception stays set, for raise_error to find. */
static bool is_interrupted(void *context) {
    PyGILState_STATE state;
    if (!enter_python_until_it_ends(&state))
        return false;
    bool has_raised = PyErr_CheckSignals() < 0;
    PyGILState_Release(state);
    return has_raised;
}

int to_options(PyObject *tuple, void *result) {
    hr_pipeline_options *options = result;
    unsigned long long seed;
    int fuse, pins_outputs, is_unseeded;
    *options = (hr_pipeline_options){sizeof *options, .is_interrupted = is_interrupted};
    if (!PyArg_ParseTuple(tuple, "iiiiKpipp", &options->batch_size, &options->threads,
                          &options->gpu, &options->prefetch_depth, &seed, &fuse, &options->on_error,
                          &pins_outputs, &is_unseeded))
        return false;
    options->seed = seed;
    options->disable_fusion = !fuse;
    options->pins_outputs = pins_outputs;
    options->is_unseeded = is_unseeded;
    return true;
}

static PyObject *create(PyObject *module, PyObject *arguments) {
    hr_graph *graph;
    hr_pipeline_options options;
    if (!PyArg_ParseTuple(arguments, "O&O&", to_graph, &graph, to_options, &options))
        return NULL;
    hr_pipeline *pipeline = NULL;
    hr_error *error;
    WITHOUT_GIL(error = hr_pipeline_create(graph, &options, &pipeline));
    if (error)
        return raise_error(error);
    PyObject *capsule = PyCapsule_New(pipeline, capsule_name, destroy);
    if (!capsule)
        hr_pipeline_destroy(pipeline);
    return capsule;
}

static PyObject *describe(PyObject *module, PyObject *capsule) {
    hr_pipeline *pipeline;
    if (!to_pipeline(capsule, &pipeline))
        return NULL;
    PyObject *inputs = PyList_New(0), *outputs = PyList_New(0);
    const char *text;
    for (int i = 0; (text = hr_pipeline_input_name(pipeline, i)); i++)
        append_or_clear(&inputs, text_or_none(text));
    for (int i = 0; i < hr_pipeline_output_count(pipeline); i++)
        append_or_clear(&outputs, PyLong_FromLong(hr_pipeline_output_value(pipeline, i)));
    return Py_BuildValue("isNN", hr_pipeline_gpu(pipeline), hr_pipeline_explain(pipeline), inputs,
                         outputs);
}

static PyObject *progress(PyObject *module, PyObject *capsule) {
    hr_pipeline *pipeline;
    hr_progress at = {sizeof at};
    if (!to_pipeline(capsule, &pipeline))
        return NULL;
    hr_pipeline_progress(pipeline, &at);
    return Py_BuildValue("KLL", (unsigned long long)at.batch, (long long)at.sample,
                         (long long)at.excess_of_bad);
}

static PyObject *resume(PyObject *module, PyObject *arguments) {
    hr_pipeline *pipeline;
    unsigned long long batch;
    long long sample, excess_of_bad;
    if (!PyArg_ParseTuple(arguments, "O&KLL", to_pipeline, &pipeline, &batch, &sample,
                          &excess_of_bad))
        return NULL;
    hr_progress at = {sizeof at, batch, sample, excess_of_bad};
    hr_error *error;
    WITHOUT_GIL(error = hr_pipeline_resume(pipeline, &at));
    return none_unless(error);
}

/* Takes each (name, batch) out of the list as it is fed, so that the list stays true even if Ctrl-C
 * strikes as this returns. */
static PyObject *feed(PyObject *module, PyObject *arguments) {
    hr_pipeline *pipeline;
    PyObject *list;
    if (!PyArg_ParseTuple(arguments, "O&O!", to_pipeline, &pipeline, &PyList_Type, &list))
        return NULL;
    while (PyList_Size(list)) {
        const char *name;
        hr_batch *batch;
        if (!PyArg_ParseTuple(PyList_GetItem(list, 0), "sO&", &name, to_batch, &batch))
            return NULL;
        hr_error *error;
        WITHOUT_GIL(error = hr_pipeline_feed_batch(pipeline, name, batch));
        if (error)
            return raise_error(error);
        if (PyList_SetSlice(list, 0, 1, NULL) < 0)
            return NULL;
    }
    return Py_NewRef(Py_None);
}

static PyObject *start(PyObject *module, PyObject *capsule) {
    hr_pipeline *pipeline;
    if (!to_pipeline(capsule, &pipeline))
        return NULL;
    WITHOUT_GIL(hr_pipeline_poll(pipeline, 0));
    return Py_NewRef(Py_None);
}

/* Returns false if a signal's handler has raised. An interrupted wait loses nothing. */
static bool await_batch(hr_pipeline *pipeline) {
    for (bool ready = false; !ready;) {
        WITHOUT_GIL(ready = hr_pipeline_poll(pipeline, SIGNAL_CHECK_MILLISECONDS));
        if (PyErr_CheckSignals() < 0)
            return false;
    }
    return true;
}

static PyObject *next_outputs(hr_pipeline *pipeline) {
    int count = hr_pipeline_output_count(pipeline);
    hr_batch **outputs = calloc((size_t)count, sizeof(hr_batch *));
    if (!outputs)
        return PyErr_NoMemory();
    hr_error *error;
    WITHOUT_GIL(error = hr_pipeline_run(pipeline, outputs));
    PyObject *list = error ? raise_error(error) : PyList_New(0);
    for (int i = 0; !error && i < count; i++)
        append_or_clear(&list, wrap_batch(outputs[i]));
    free(outputs);
    return list;
}

/* Waits for a batch, and appends the outputs, or the exception, to a list. A returned value would
 * be lost if Ctrl-C struck as this returns. */
static PyObject *run(PyObject *module, PyObject *arguments) {
    hr_pipeline *pipeline;
    PyObject *results, *type = NULL, *traceback = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O!", to_pipeline, &pipeline, &PyList_Type, &results) ||
        !await_batch(pipeline))
        return NULL;
    PyObject *result = next_outputs(pipeline);
    if (!result) {
        PyErr_Fetch(&type, &result, &traceback);
        PyErr_NormalizeException(&type, &result, &traceback);
    }
    int status = PyList_Append(results, result);
    Py_XDECREF(type);
    Py_XDECREF(result);
    Py_XDECREF(traceback);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

PyMethodDef pipeline_functions[] = {
    {"pipeline_create", create, METH_VARARGS}, {"pipeline_describe", describe, METH_O},
    {"pipeline_progress", progress, METH_O},   {"pipeline_resume", resume, METH_VARARGS},
    {"pipeline_feed", feed, METH_VARARGS},     {"pipeline_start", start, METH_O},
    {"pipeline_run", run, METH_VARARGS},       {NULL},
};
