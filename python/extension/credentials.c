/* Asking Python for credentials, from a thread of the library. */
#include "extension.h"

/* The finder returns None, the text of an error, or the fields of hr_credentials. */
static hr_error *read_result(PyObject *result, hr_credentials_request *request) {
    if (result == Py_None)
        return NULL;
    const char *text =
        result && PyUnicode_Check(result) ? PyUnicode_AsUTF8AndSize(result, NULL) : NULL;
    if (text)
        return hr_error_create(HR_ERROR_STORAGE, text);
    hr_credentials found = {sizeof found};
    long long expiry;
    if (!PyErr_Occurred() &&
        PyArg_ParseTuple(result, "zzzL", &found.key_id, &found.secret, &found.token, &expiry)) {
        found.expiry = expiry;
        return hr_credentials_give(request, &found);
    }
    PyErr_Clear();
    return hr_error_create(HR_ERROR_STORAGE, "headrace._base.credentials failed");
}

hr_error *find_credentials(void *context, const char *scheme, hr_credentials_request *request) {
    PyGILState_STATE state;
    hr_error *error = enter_python(&state);
    if (error)
        return error;
    PyObject *finder = PyImport_ImportModule("headrace._base.credentials");
    PyObject *result = finder ? PyObject_CallMethod(finder, "find", "s", scheme) : NULL;
    error = read_result(result, request);
    Py_XDECREF(result);
    Py_XDECREF(finder);
    PyGILState_Release(state);
    return error;
}
