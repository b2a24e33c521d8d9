#include "extension.h"

enum { SIGNAL_CHECK_MILLISECONDS = 50 };

static const char capsule_name[] = "headrace.pipeline";

static void destroy(PyObject *capsule) {
    hr_pipeline *pipeline = PyCapsule_GetPointer(capsule, capsule_name);
    WITHOUT_GIL(hr_pipeline_destroy(pipeline));
}

static int to_pipeline(PyObject *capsule, void *pipeline) {
    return (*(void **)pipeline = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

static PyObject *create(PyObject *module, PyObject *arguments) {
    hr_graph *graph;
    hr_pipeline_options options = {sizeof options};
    unsigned long long seed;
    int fuse;
    if (!PyArg_ParseTuple(arguments, "O&iiiiKp", to_graph, &graph, &options.batch_size,
                          &options.threads, &options.gpu, &options.prefetch_depth, &seed, &fuse))
        return NULL;
    options.seed = seed;
    options.disable_fusion = !fuse;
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
    PyObject *inputs = PyList_New(0), *readers = PyList_New(0), *warnings = PyList_New(0);
    hr_reader_info reader = {sizeof reader};
    const char *text;
    for (int i = 0; (text = hr_pipeline_input_name(pipeline, i)); i++)
        append_or_clear(&inputs, text_or_none(text));
    for (int i = 0; (text = hr_pipeline_warning(pipeline, i)); i++)
        append_or_clear(&warnings, text_or_none(text));
    for (int i = 0; (text = hr_pipeline_reader(pipeline, i, &reader)); i++)
        append_or_clear(&readers, Py_BuildValue("sLiiii", text, (long long)reader.samples,
                                                reader.shard_count, reader.shard,
                                                reader.pads_last_batch, reader.sticks_to_shard));
    return Py_BuildValue("isNNN", hr_pipeline_gpu(pipeline), hr_pipeline_explain(pipeline), inputs,
                         readers, warnings);
}

/* (address, dtype, shape) */
static bool to_tensor(PyObject *triple, const char *layout, hr_tensor *tensor) {
    shape_buffer shape;
    if (!PyArg_ParseTuple(triple, "O&iO&", to_address, &tensor->data, &tensor->dtype, to_shape,
                          &shape))
        return false;
    tensor->ndim = shape.ndim; /* the library refuses one too many */
    for (int i = 0; i < shape.ndim && i < HR_MAX_DIMENSIONS; i++)
        tensor->shape[i] = shape.extents[i];
    memcpy(tensor->layout, layout, strnlen(layout, sizeof tensor->layout));
    return true;
}

static PyObject *feed(PyObject *module, PyObject *arguments) {
    hr_pipeline *pipeline;
    const char *name, *layout;
    PyObject *list;
    hr_placement where;
    hr_stream stream;
    if (!PyArg_ParseTuple(arguments, "O&sO!siO&", to_pipeline, &pipeline, &name, &PyList_Type,
                          &list, &layout, &where, to_address, &stream))
        return NULL;
    int count = (int)PyList_Size(list), converted = 0;
    hr_tensor *samples = calloc((size_t)count + 1, sizeof *samples);
    if (!samples)
        return PyErr_NoMemory();
    while (converted < count &&
           to_tensor(PyList_GetItem(list, converted), layout, &samples[converted]))
        converted++;
    hr_error *error = NULL;
    if (converted == count)
        WITHOUT_GIL(error = hr_pipeline_feed(pipeline, name, samples, count, where, stream));
    free(samples);
    return converted == count ? none_unless(error) : NULL;
}

static PyObject *feed_batch(PyObject *module, PyObject *arguments) {
    hr_pipeline *pipeline;
    const char *name;
    hr_batch *batch;
    if (!PyArg_ParseTuple(arguments, "O&sO&", to_pipeline, &pipeline, &name, to_batch, &batch))
        return NULL;
    hr_error *error;
    WITHOUT_GIL(error = hr_pipeline_feed_batch(pipeline, name, batch));
    return none_unless(error);
}

static PyObject *start(PyObject *module, PyObject *capsule) {
    hr_pipeline *pipeline;
    if (!to_pipeline(capsule, &pipeline))
        return NULL;
    WITHOUT_GIL(hr_pipeline_poll(pipeline, 0));
    return Py_NewRef(Py_None);
}

/* An interrupted wait loses nothing. */
static PyObject *wait_for(PyObject *module, PyObject *capsule) {
    hr_pipeline *pipeline;
    if (!to_pipeline(capsule, &pipeline))
        return NULL;
    for (bool ready = false; !ready;) {
        WITHOUT_GIL(ready = hr_pipeline_poll(pipeline, SIGNAL_CHECK_MILLISECONDS));
        if (PyErr_CheckSignals() < 0)
            return NULL;
    }
    return Py_NewRef(Py_None);
}

static PyObject *run(PyObject *module, PyObject *capsule) {
    hr_pipeline *pipeline;
    if (!to_pipeline(capsule, &pipeline))
        return NULL;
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

static PyObject *decoder_statistics(PyObject *module, PyObject *capsule) {
    hr_pipeline *pipeline;
    if (!to_pipeline(capsule, &pipeline))
        return NULL;
    hr_decoder_statistics counts = {sizeof counts};
    hr_pipeline_decoder_statistics(pipeline, &counts);
    return Py_BuildValue("{sKsKsK}", "gpu", (unsigned long long)counts.on_gpu, "cpu",
                         (unsigned long long)counts.on_cpu, "redone_on_cpu",
                         (unsigned long long)counts.redone_on_cpu);
}

PyMethodDef pipeline_functions[] = {
    {"pipeline_create", create, METH_VARARGS},
    {"pipeline_describe", describe, METH_O},
    {"pipeline_feed", feed, METH_VARARGS},
    {"pipeline_feed_batch", feed_batch, METH_VARARGS},
    {"pipeline_start", start, METH_O},
    {"pipeline_wait", wait_for, METH_O},
    {"pipeline_run", run, METH_O},
    {"pipeline_decoder_statistics", decoder_statistics, METH_O},
    {NULL},
};
