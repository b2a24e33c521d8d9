#include "extension.h"

static const char capsule_name[] = "headrace.batch";

static void release(PyObject *capsule) {
    hr_batch_release(PyCapsule_GetPointer(capsule, capsule_name));
}

PyObject *wrap_batch(hr_batch *batch) {
    PyObject *capsule = PyCapsule_New(batch, capsule_name, release);
    if (!capsule)
        hr_batch_release(batch);
    return capsule;
}

int to_batch(PyObject *capsule, void *batch) {
    return (*(void **)batch = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

static PyObject *size(PyObject *module, PyObject *capsule) {
    hr_batch *batch;
    return to_batch(capsule, &batch) ? PyLong_FromLong(hr_batch_size(batch)) : NULL;
}

static PyObject *describe(PyObject *module, PyObject *capsule) {
    hr_batch *batch;
    if (!to_batch(capsule, &batch))
        return NULL;
    const hr_tensor *first = hr_batch_samples(batch);
    return Py_BuildValue("iisiN", hr_batch_size(batch), first->dtype, first->layout,
                         hr_batch_gpu(batch), PyBool_FromLong(hr_batch_is_uniform(batch)));
}

static PyObject *sample(PyObject *module, PyObject *arguments) {
    hr_batch *batch;
    int index;
    if (!PyArg_ParseTuple(arguments, "O&i", to_batch, &batch, &index))
        return NULL;
    if (index < 0 || index >= hr_batch_size(batch))
        return PyErr_Format(PyExc_IndexError, "there is no sample %d in a batch of %d", index,
                            hr_batch_size(batch));
    const hr_tensor *tensor = &hr_batch_samples(batch)[index];
    PyObject *shape = PyTuple_New(tensor->ndim);
    for (int i = 0; shape && i < tensor->ndim; i++) {
        PyObject *extent = PyLong_FromLongLong(tensor->shape[i]);
        if (!extent || PyTuple_SetItem(shape, i, extent) < 0)
            Py_CLEAR(shape);
    }
    return Py_BuildValue("NNN", PyLong_FromVoidPtr(tensor->data), shape,
                         text_or_none(tensor->source));
}

/* The data is ready on return, so any stream may use it. */
static PyObject *export_batch(PyObject *module, PyObject *capsule) {
    hr_batch *batch;
    if (!to_batch(capsule, &batch))
        return NULL;
    hr_error *error = NULL;
    if (!hr_batch_is_ready(batch))
        WITHOUT_GIL(error = hr_batch_wait(batch));
    return none_unless(error ? error : hr_batch_use_on_stream(batch, NULL));
}

static PyObject *is_ready(PyObject *module, PyObject *capsule) {
    hr_batch *batch;
    return to_batch(capsule, &batch) ? PyBool_FromLong(hr_batch_is_ready(batch)) : NULL;
}

static PyObject *wait_for(PyObject *module, PyObject *capsule) {
    hr_batch *batch;
    if (!to_batch(capsule, &batch))
        return NULL;
    hr_error *error;
    WITHOUT_GIL(error = hr_batch_wait(batch));
    return none_unless(error);
}

static PyObject *copy_part(PyObject *arguments,
                           hr_error *(*copy)(hr_batch *, int, int, hr_batch **)) {
    hr_batch *batch, *result = NULL;
    int first, count;
    if (!PyArg_ParseTuple(arguments, "O&ii", to_batch, &batch, &first, &count))
        return NULL;
    hr_error *error;
    WITHOUT_GIL(error = copy(batch, first, count, &result));
    return error ? raise_error(error) : wrap_batch(result);
}

static PyObject *to_host(PyObject *module, PyObject *arguments) {
    return copy_part(arguments, hr_batch_part_to_host);
}

static PyObject *clone_part(PyObject *module, PyObject *arguments) {
    return copy_part(arguments, hr_batch_clone);
}

/* The caller keeps the object alive for as long as it uses the address. */
static PyObject *address_of(PyObject *module, PyObject *object) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(object, &buffer, PyBUF_SIMPLE) < 0)
        return NULL;
    PyObject *address = PyLong_FromVoidPtr(buffer.buf);
    PyBuffer_Release(&buffer);
    return address;
}

/* (address, dtype, shape, source) */
static bool to_tensor(PyObject *fields, const char *layout, hr_tensor *tensor) {
    shape_buffer shape;
    if (!PyArg_ParseTuple(fields, "O&iO&O&", to_address, &tensor->data, &tensor->dtype, to_shape,
                          &shape, to_optional_bytes, &tensor->source))
        return false;
    tensor->ndim = shape.ndim; /* the library refuses one too many */
    for (int i = 0; i < shape.ndim && i < HR_MAX_DIMENSIONS; i++)
        tensor->shape[i] = shape.extents[i];
    memcpy(tensor->layout, layout, strnlen(layout, sizeof tensor->layout));
    return true;
}

/* One listed sample may stand for `repeats`, which lie `stride` bytes apart. */
static PyObject *create(PyObject *module, PyObject *arguments) {
    hr_pipeline *pipeline;
    const char *layout;
    PyObject *list;
    hr_placement where;
    hr_stream stream;
    int repeats = 1;
    Py_ssize_t stride = 0;
    if (!PyArg_ParseTuple(arguments, "O&O!siO&|in", to_pipeline, &pipeline, &PyList_Type, &list,
                          &layout, &where, to_address, &stream, &repeats, &stride))
        return NULL;
    int listed = (int)PyList_Size(list), count = listed * repeats, converted = 0;
    hr_tensor *samples = calloc((size_t)count + 1, sizeof *samples);
    if (!samples)
        return PyErr_NoMemory();
    for (; converted < count; converted++) {
        if (converted >= listed) {
            samples[converted] = samples[converted - 1];
            samples[converted].data = (char *)samples[converted].data + stride;
        } else if (!to_tensor(PyList_GetItem(list, converted), layout, &samples[converted])) {
            break;
        }
    }
    hr_error *error = NULL;
    hr_batch *batch = NULL;
    if (converted == count)
        WITHOUT_GIL(error = hr_batch_create(pipeline, samples, count, where, stream, &batch));
    free(samples);
    return error ? raise_error(error) : batch ? wrap_batch(batch) : NULL;
}

static PyObject *read_out(PyObject *module, PyObject *arguments) {
    hr_batch *batch;
    void *from, *to, *stream;
    Py_ssize_t bytes;
    int wait;
    if (!PyArg_ParseTuple(arguments, "O&O&nO&O&p", to_batch, &batch, to_address, &from, &bytes,
                          to_address, &to, to_address, &stream, &wait))
        return NULL;
    hr_error *error;
    WITHOUT_GIL(error = hr_batch_read(batch, from, (size_t)bytes, to, stream, wait));
    return none_unless(error);
}

PyMethodDef batch_functions[] = {
    {"batch_create", create, METH_VARARGS}, {"batch_read", read_out, METH_VARARGS},
    {"batch_size", size, METH_O},           {"batch_describe", describe, METH_O},
    {"batch_sample", sample, METH_VARARGS}, {"batch_export", export_batch, METH_O},
    {"batch_is_ready", is_ready, METH_O},   {"batch_clone", clone_part, METH_VARARGS},
    {"batch_wait", wait_for, METH_O},       {"batch_to_host", to_host, METH_VARARGS},
    {"address_of", address_of, METH_O},     {NULL},
};
