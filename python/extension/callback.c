/* Calling Python from the library. A node holds only a number, which the one dispatcher
 * looks up, so the library never keeps a Python object alive. */
#include "extension.h"

static PyObject *dispatcher;
static _Thread_local bool calling_back;

bool is_calling_back(void) {
    return calling_back;
}

/* The dispatcher returns a list of batches, or the text of an error. */
static hr_error *read_result(const hr_callback_call *call, PyObject *result) {
    const char *text =
        result && PyUnicode_Check(result) ? PyUnicode_AsUTF8AndSize(result, NULL) : NULL;
    if (text)
        return hr_error_create(HR_ERROR_DATA, text);
    for (int i = 0; !PyErr_Occurred() && i < call->output_count; i++) {
        PyObject *item = PyList_GetItem(result, i);
        if (item && to_batch(item, &call->outputs[i]))
            hr_batch_retain(call->outputs[i]);
    }
    if (!PyErr_Occurred())
        return NULL;
    PyErr_Clear();
    return hr_error_create(HR_ERROR_DATA, "the Python function could not be called");
}

hr_error *call_python(const hr_callback_call *call) {
    PyGILState_STATE state;
    if (!enter_python_until_it_ends(&state))
        return hr_error_create(HR_ERROR_DATA, "Python has exited");
    bool was_calling_back = calling_back; /* hr_op_run calls back on its caller's thread */
    calling_back = true;
    PyObject *inputs = PyList_New(0);
    for (int i = 0; i < call->input_count; i++)
        append_or_clear(&inputs, wrap_batch(hr_batch_retain(call->inputs[i])));
    PyObject *result = PyObject_CallFunction(dispatcher, "NNiN", PyLong_FromVoidPtr(call->context),
                                             lend_pipeline(call->pipeline), call->samples, inputs);
    hr_error *error = read_result(call, result);
    Py_XDECREF(result);
    PyGILState_Release(state);
    calling_back = was_calling_back;
    return error;
}

static PyObject *set_dispatcher(PyObject *module, PyObject *function) {
    Py_XDECREF(dispatcher);
    dispatcher = Py_NewRef(function);
    return Py_NewRef(Py_None);
}

PyMethodDef callback_functions[] = {{"set_dispatcher", set_dispatcher, METH_O}, {NULL}};
