/* Having headrace._tables parse the files of readers.parquet, on threads of the library. */
#include "extension.h"

static const char capsule_name[] = "headrace.table_call";

static int to_call(PyObject *capsule, void *call) {
    return (*(void **)call = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

/* The parser returns None, or whether the file is at fault and the text of an error. */
static hr_error *read_result(PyObject *result) {
    int is_damage;
    const char *text;
    if (result == Py_None)
        return NULL;
    if (result && PyArg_ParseTuple(result, "ps", &is_damage, &text))
        return hr_error_create(is_damage ? HR_ERROR_DATA : HR_ERROR_ARGUMENT, text);
    hr_error_kind kind =
        PyErr_ExceptionMatches(PyExc_MemoryError) ? HR_ERROR_MEMORY : HR_ERROR_ARGUMENT;
    PyErr_Clear();
    return hr_error_create(kind, kind == HR_ERROR_MEMORY ? "out of host memory"
                                                         : "headrace._tables failed");
}

hr_error *parse_table(hr_table_call *call) {
    PyGILState_STATE state;
    hr_error *error = enter_python(&state);
    if (error)
        return error;
    hold_up_exit(1);
    PyObject *columns = PyList_New(0), *parser = PyImport_ImportModule("headrace._tables");
    for (int i = 0; parser && i < call->column_count; i++)
        append_or_clear(&columns, text_or_none(call->columns[i]));
    PyObject *result =
        parser && columns
            ? PyObject_CallMethod(parser, "parse", "NOKKL", PyCapsule_New(call, capsule_name, NULL),
                                  columns, (unsigned long long)call->file,
                                  (unsigned long long)call->file_size, (long long)call->row_group)
            : NULL;
    error = read_result(result);
    Py_XDECREF(result);
    Py_XDECREF(parser);
    Py_XDECREF(columns);
    PyGILState_Release(state);
    hold_up_exit(-1);
    return error;
}

static PyObject *read_into(PyObject *module, PyObject *arguments) {
    hr_table_call *call;
    unsigned long long offset;
    Py_buffer to;
    if (!PyArg_ParseTuple(arguments, "O&Kw*", to_call, &call, &offset, &to))
        return NULL;
    hr_error *error;
    WITHOUT_GIL(error = hr_table_read(call, offset, to.buf, (size_t)to.len));
    PyBuffer_Release(&to);
    return none_unless(error);
}

static PyObject *load(PyObject *module, PyObject *arguments) {
    hr_table_call *call;
    unsigned long long offset;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O&Kn", to_call, &call, &offset, &size))
        return NULL;
    const void *bytes;
    hr_error *error;
    WITHOUT_GIL(error = hr_table_load(call, offset, (size_t)size, &bytes));
    return error ? none_unless(error) : PyMemoryView_FromMemory((char *)bytes, size, PyBUF_READ);
}

static PyObject *add_row_group(PyObject *module, PyObject *arguments) {
    hr_table_call *call;
    long long rows;
    unsigned long long bytes;
    if (!PyArg_ParseTuple(arguments, "O&LK", to_call, &call, &rows, &bytes))
        return NULL;
    return none_unless(hr_table_add_row_group(call, rows, bytes));
}

static PyObject *add_column(PyObject *module, PyObject *arguments) {
    hr_table_call *call;
    hr_table_column column = {sizeof column};
    Py_ssize_t rows, count;
    Py_buffer values, offsets, ends, nulls;
    if (!PyArg_ParseTuple(arguments, "O&ninz*z*z*z*", to_call, &call, &rows, &column.dtype, &count,
                          &values, &offsets, &ends, &nulls))
        return NULL;
    column = (hr_table_column){sizeof column, column.dtype, values.buf,   (size_t)count,
                               offsets.buf,   nulls.buf,    (size_t)rows, ends.buf};
    hr_error *error;
    WITHOUT_GIL(error = hr_table_add_column(call, &column));
    PyBuffer_Release(&values);
    PyBuffer_Release(&offsets);
    PyBuffer_Release(&ends);
    PyBuffer_Release(&nulls);
    return none_unless(error);
}

PyMethodDef table_functions[] = {
    {"table_read", read_into, METH_VARARGS},
    {"table_load", load, METH_VARARGS},
    {"table_add_row_group", add_row_group, METH_VARARGS},
    {"table_add_column", add_column, METH_VARARGS},
    {NULL},
};
