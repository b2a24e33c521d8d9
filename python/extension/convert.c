/* Between Python objects and C values. */
#include "extension.h"

PyObject *all_skipped_error;

PyObject *text_or_none(const char *text) {
    return text ? PyUnicode_DecodeFSDefault(text) : Py_NewRef(Py_None);
}

PyObject *raise_error(hr_error *error) {
    if (PyErr_Occurred()) { /* a signal handler has interrupted the call */
        hr_error_free(error);
        return NULL;
    }
    const char *text = hr_error_message(error);
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
    hr_error_kind kind = hr_error_kind_of(error);
    if (message)
        PyErr_SetObject(kind == HR_ERROR_MEMORY        ? PyExc_MemoryError
                        : kind == HR_ERROR_ALL_SKIPPED ? all_skipped_error
                                                       : PyExc_RuntimeError,
                        message);
    Py_XDECREF(message);
    hr_error_free(error);
    return NULL;
}

PyObject *none_unless(hr_error *error) {
    return error ? raise_error(error) : Py_NewRef(Py_None);
}

void append_or_clear(PyObject **list, PyObject *item) {
    if (*list && (!item || PyList_Append(*list, item) < 0))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

int to_address(PyObject *integer, void *address) {
    *(void **)address = PyLong_AsVoidPtr(integer);
    return !PyErr_Occurred();
}

int to_optional_bytes(PyObject *bytes, void *text) {
    *(char **)text = NULL;
    return bytes == Py_None || PyBytes_AsStringAndSize(bytes, text, NULL) == 0;
}

int to_shape(PyObject *tuple, void *result) {
    shape_buffer *shape = result;
    Py_ssize_t ndim = PyTuple_Size(tuple);
    if (ndim > HR_MAX_DIMENSIONS + 1)
        PyErr_Format(PyExc_ValueError, "a sample may have at most %d dimensions",
                     HR_MAX_DIMENSIONS);
    for (shape->ndim = 0; !PyErr_Occurred() && shape->ndim < ndim; shape->ndim++)
        shape->extents[shape->ndim] = PyLong_AsLongLong(PyTuple_GetItem(tuple, shape->ndim));
    return !PyErr_Occurred();
}
