/* Running operators one call at a time, on a shared runtime. */
#include "extension.h"

static const char runtime_name[] = "headrace.runtime", op_name[] = "headrace.op";

static void release_runtime(PyObject *capsule) {
    hr_runtime *runtime = PyCapsule_GetPointer(capsule, runtime_name);
    WITHOUT_GIL(hr_runtime_release(runtime));
}

static void destroy_op(PyObject *capsule) {
    hr_op *op = PyCapsule_GetPointer(capsule, op_name);
    WITHOUT_GIL(hr_op_destroy(op));
}

int to_runtime(PyObject *capsule, void *runtime) {
    return (*(void **)runtime = PyCapsule_GetPointer(capsule, runtime_name)) != NULL;
}

static int to_op(PyObject *capsule, void *op) {
    return (*(void **)op = PyCapsule_GetPointer(capsule, op_name)) != NULL;
}

static PyObject *create_runtime(PyObject *module, PyObject *arguments) {
    int threads;
    if (!PyArg_ParseTuple(arguments, "i", &threads))
        return NULL;
    hr_runtime *runtime = NULL;
    hr_error *error;
    WITHOUT_GIL(error = hr_runtime_create(threads, &runtime));
    if (error)
        return raise_error(error);
    PyObject *capsule = PyCapsule_New(runtime, runtime_name, release_runtime);
    if (!capsule)
        hr_runtime_release(runtime);
    return capsule;
}

static PyObject *random_key(PyObject *module, PyObject *arguments) {
    unsigned long long seed, number;
    if (!PyArg_ParseTuple(arguments, "KK", &seed, &number))
        return NULL;
    return PyLong_FromUnsignedLongLong(hr_random_key(seed, number));
}

static PyObject *create(PyObject *module, PyObject *arguments) {
    hr_graph *graph;
    hr_pipeline_options options;
    hr_runtime *runtime;
    unsigned long long key;
    if (!PyArg_ParseTuple(arguments, "O&O&O&K", to_graph, &graph, to_options, &options, to_runtime,
                          &runtime, &key))
        return NULL;
    options.runtime = runtime;
    hr_op *op = NULL;
    hr_error *error;
    WITHOUT_GIL(error = hr_op_create(graph, &options, key, &op));
    if (error)
        return raise_error(error);
    PyObject *capsule = PyCapsule_New(op, op_name, destroy_op);
    if (!capsule)
        hr_op_destroy(op);
    return capsule;
}

static PyObject *pipeline_of(PyObject *module, PyObject *capsule) {
    hr_op *op;
    return to_op(capsule, &op) ? lend_pipeline(hr_op_pipeline(op)) : NULL;
}

/* (batch or None, a byte for each sample) */
static bool to_operand(PyObject *pair, int samples, hr_operand *operand) {
    PyObject *batch;
    Py_ssize_t length;
    if (!PyArg_ParseTuple(pair, "Oy#", &batch, &operand->present, &length))
        return false;
    if (length != samples) {
        PyErr_Format(PyExc_ValueError, "an input has %zd samples, not %d", length, samples);
        return false;
    }
    return batch == Py_None || to_batch(batch, &operand->batch);
}

static PyObject *outputs_of(hr_op *op, const hr_op_call *call) {
    int count = hr_pipeline_output_count(hr_op_pipeline(op));
    hr_batch **outputs = (hr_batch **)calloc((size_t)count + 1, sizeof(hr_batch *));
    if (!outputs)
        return PyErr_NoMemory();
    hr_error *error;
    WITHOUT_GIL(error = hr_op_run(op, call, outputs));
    PyObject *list = error ? raise_error(error) : PyList_New(0);
    for (int i = 0; !error && i < count; i++)
        append_or_clear(&list, wrap_batch(outputs[i]));
    free((void *)outputs);
    return list;
}

static PyObject *run(PyObject *module, PyObject *arguments) {
    hr_op *op;
    const char *chosen;
    Py_ssize_t samples;
    PyObject *list;
    unsigned long long key, batch;
    long long sample;
    if (!PyArg_ParseTuple(arguments, "O&y#O!KKL", to_op, &op, &chosen, &samples, &PyList_Type,
                          &list, &key, &batch, &sample))
        return NULL;
    Py_ssize_t count = PyList_Size(list), converted = 0;
    hr_operand *inputs = calloc((size_t)count + 1, sizeof *inputs);
    if (!inputs)
        return PyErr_NoMemory();
    while (converted < count &&
           to_operand(PyList_GetItem(list, converted), (int)samples, &inputs[converted]))
        converted++;
    hr_op_call call = {.size = sizeof call,
                       .samples = (int)samples,
                       .chosen = (const bool *)chosen,
                       .inputs = inputs,
                       .key = key,
                       .batch = batch,
                       .sample = sample};
    PyObject *outputs = converted == count ? outputs_of(op, &call) : NULL;
    free(inputs);
    return outputs;
}

/* Runs every sample of a first batch. The keys are pairs of a seed and a number. */
static PyObject *run_whole(PyObject *module, PyObject *arguments) {
    hr_op_call call = {.size = sizeof call};
    hr_op *op;
    PyObject *batches, *pairs;
    if (!PyArg_ParseTuple(arguments, "O&iO!O!", to_op, &op, &call.samples, &PyTuple_Type, &batches,
                          &PyTuple_Type, &pairs))
        return NULL;
    hr_operand *inputs = calloc((size_t)PyTuple_Size(batches) + 1, sizeof *inputs);
    uint64_t *keys = calloc((size_t)PyTuple_Size(pairs) + 1, sizeof *keys);
    bool is_good = (inputs && keys) || PyErr_NoMemory();
    for (Py_ssize_t i = 0; is_good && inputs && i < PyTuple_Size(batches); i++)
        is_good = to_batch(PyTuple_GetItem(batches, i), &inputs[i].batch);
    for (Py_ssize_t i = 0; is_good && keys && i < PyTuple_Size(pairs); i++) {
        unsigned long long seed = 0, number = 0;
        is_good = PyArg_ParseTuple(PyTuple_GetItem(pairs, i), "KK", &seed, &number);
        keys[i] = hr_random_key(seed, number);
    }
    call.inputs = inputs;
    call.keys = keys;
    PyObject *outputs = is_good ? outputs_of(op, &call) : NULL;
    free(inputs);
    free(keys);
    return outputs;
}

PyMethodDef op_functions[] = {
    {"runtime_create", create_runtime, METH_VARARGS},
    {"random_key", random_key, METH_VARARGS},
    {"op_create", create, METH_VARARGS},
    {"op_pipeline", pipeline_of, METH_O},
    {"op_run", run, METH_VARARGS},
    {"op_run_whole", run_whole, METH_VARARGS},
    {NULL},
};
