/* What a pipeline says of its readers. */
#include "extension.h"

static PyObject *describe_reader(PyObject *module, PyObject *arguments) {
    hr_pipeline *pipeline;
    int reader;
    if (!PyArg_ParseTuple(arguments, "O&i", to_pipeline, &pipeline, &reader))
        return NULL;
    hr_reader_info info = {sizeof info};
    const char *name = hr_pipeline_reader(pipeline, reader, &info);
    if (!name)
        return Py_NewRef(Py_None);
    return Py_BuildValue("sILiiiiLN", name, info.fingerprint, (long long)info.samples,
                         info.shard_count, info.shard, info.pads_last_batch, info.sticks_to_shard,
                         (long long)info.streamed_archives, PyBool_FromLong(info.may_have_more));
}

static PyObject *reader_contents(PyObject *module, PyObject *arguments) {
    hr_pipeline *pipeline;
    int reader;
    if (!PyArg_ParseTuple(arguments, "O&i", to_pipeline, &pipeline, &reader))
        return NULL;
    PyObject *classes = PyList_New(0), *left_out = PyList_New(0);
    hr_reader_info info = {sizeof info};
    const char *text;
    for (int i = 0; (text = hr_pipeline_reader_class(pipeline, reader, i)); i++)
        append_or_clear(&classes, text_or_none(text));
    for (int i = 0; (text = hr_pipeline_reader_left_out(pipeline, reader, i)); i++)
        append_or_clear(&left_out, text_or_none(text));
    hr_pipeline_reader(pipeline, reader, &info);
    return Py_BuildValue("NLN", classes, (long long)info.left_out, left_out);
}

static PyObject *count_samples(PyObject *module, PyObject *arguments) {
    hr_pipeline *pipeline;
    int reader, milliseconds;
    long long enough;
    if (!PyArg_ParseTuple(arguments, "O&iLi", to_pipeline, &pipeline, &reader, &enough,
                          &milliseconds))
        return NULL;
    hr_error *error;
    WITHOUT_GIL(error = hr_pipeline_count_samples(pipeline, reader, enough, milliseconds));
    return none_unless(error);
}

static PyObject *exchange_counts(PyObject *arguments, bool restores) {
    hr_pipeline *pipeline;
    int reader;
    Py_buffer counts;
    if (!PyArg_ParseTuple(arguments, "O&iw*", to_pipeline, &pipeline, &reader, &counts))
        return NULL;
    size_t count = (size_t)counts.len / sizeof(int64_t);
    hr_error *error = restores
                          ? hr_pipeline_restore_archive_samples(pipeline, reader, counts.buf, count)
                          : hr_pipeline_archive_samples(pipeline, reader, counts.buf, count);
    PyBuffer_Release(&counts);
    return none_unless(error);
}

static PyObject *archive_samples(PyObject *module, PyObject *arguments) {
    return exchange_counts(arguments, false);
}

static PyObject *restore_archive_samples(PyObject *module, PyObject *arguments) {
    return exchange_counts(arguments, true);
}

static PyObject *warnings(PyObject *module, PyObject *capsule) {
    hr_pipeline *pipeline;
    if (!to_pipeline(capsule, &pipeline))
        return NULL;
    PyObject *list = PyList_New(0);
    const char *text;
    for (int i = 0; (text = hr_pipeline_warning(pipeline, i)); i++)
        append_or_clear(&list, text_or_none(text));
    return list;
}

static PyObject *skipped(PyObject *module, PyObject *capsule) {
    hr_pipeline *pipeline;
    if (!to_pipeline(capsule, &pipeline))
        return NULL;
    PyObject *list = PyList_New(0);
    hr_skipped_sample sample = {sizeof sample};
    for (int i = 0; hr_pipeline_skipped(pipeline, i, &sample); i++)
        append_or_clear(&list, Py_BuildValue("iNN", sample.index, text_or_none(sample.source),
                                             text_or_none(sample.reason)));
    return list;
}

PyMethodDef reader_functions[] = {
    {"pipeline_reader", describe_reader, METH_VARARGS},
    {"pipeline_reader_contents", reader_contents, METH_VARARGS},
    {"pipeline_count_samples", count_samples, METH_VARARGS},
    {"pipeline_archive_samples", archive_samples, METH_VARARGS},
    {"pipeline_restore_archive_samples", restore_archive_samples, METH_VARARGS},
    {"pipeline_warnings", warnings, METH_O},
    {"pipeline_skipped", skipped, METH_O},
    {NULL},
};
