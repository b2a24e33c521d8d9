/* Asking Python for credentials, from a thread of the library. */
#include "extension.h"

#include <headrace/storage.h>

#include <pthread.h>

/* Held while a thread waits for the GIL. A thread that first asks for it after Python has ended
 * would crash, whereas one that has had it is treated like any daemon thread. */
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static bool is_closed;

static void free_gate(void) {
    gate = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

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

static hr_error *ask_python(void *context, const char *scheme, hr_credentials_request *request) {
    pthread_mutex_lock(&gate);
    if (is_closed) {
        pthread_mutex_unlock(&gate);
        return hr_error_create(HR_ERROR_STORAGE, "Python is exiting");
    }
    PyGILState_STATE state = PyGILState_Ensure();
    pthread_mutex_unlock(&gate);
    PyObject *finder = PyImport_ImportModule("headrace._base.credentials");
    PyObject *result = finder ? PyObject_CallMethod(finder, "find", "s", scheme) : NULL;
    hr_error *error = read_result(result, request);
    Py_XDECREF(result);
    Py_XDECREF(finder);
    PyGILState_Release(state);
    return error;
}

static void close_gate(void) {
    pthread_mutex_lock(&gate);
    is_closed = true;
    pthread_mutex_unlock(&gate);
}

static PyObject *stop_finding_credentials(PyObject *module, PyObject *unused) {
    WITHOUT_GIL(close_gate());
    return Py_NewRef(Py_None);
}

bool install_credentials_callback(void) {
    static PyMethodDef stop = {"stop_finding_credentials", stop_finding_credentials, METH_NOARGS};
    PyObject *handlers = PyImport_ImportModule("atexit");
    PyObject *result =
        handlers ? PyObject_CallMethod(handlers, "register", "N", PyCFunction_New(&stop, NULL))
                 : NULL;
    bool is_registered = result != NULL;
    if (is_registered) {
        pthread_atfork(NULL, NULL, free_gate);
        hr_set_credentials_callback(ask_python, NULL);
    }
    Py_XDECREF(result);
    Py_XDECREF(handlers);
    return is_registered;
}
