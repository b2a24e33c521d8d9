/* The ways into Python from the library. They close as Python exits. */
#include "extension.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { LONGEST_WAIT_MILLISECONDS = 5000 };

/* Held while a thread waits for the GIL. A thread that first asks for it after Python has ended
 * would crash, whereas one that has had it is treated like any daemon thread. */
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static bool is_closed;
static atomic_int in_native_code;

static void forget_threads(void) {
    gate = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    in_native_code = 0;
}

hr_error *enter_python(PyGILState_STATE *state) {
    pthread_mutex_lock(&gate);
    bool is_open = !is_closed;
    if (is_open)
        *state = PyGILState_Ensure();
    pthread_mutex_unlock(&gate);
    return is_open ? NULL : hr_error_create(HR_ERROR_STORAGE, "Python is exiting");
}

bool enter_python_until_it_ends(PyGILState_STATE *state) {
    if (!Py_IsInitialized())
        return false;
    *state = PyGILState_Ensure();
    return true;
}

void hold_up_exit(int change) {
    in_native_code += change;
}

static void close_gate(void) {
    pthread_mutex_lock(&gate);
    is_closed = true;
    pthread_mutex_unlock(&gate);
    for (int i = 0; in_native_code && i < LONGEST_WAIT_MILLISECONDS; i++)
        nanosleep(&(struct timespec){0, 1000000}, NULL);
}

static PyObject *close_at_exit(PyObject *module, PyObject *unused) {
    WITHOUT_GIL(close_gate());
    return Py_NewRef(Py_None);
}

bool install_gate(void) {
    static PyMethodDef definition = {"close_gate", close_at_exit, METH_NOARGS};
    PyObject *handlers = PyImport_ImportModule("atexit");
    PyObject *result = handlers ? PyObject_CallMethod(handlers, "register", "N",
                                                      PyCFunction_New(&definition, NULL))
                                : NULL;
    bool is_registered = result != NULL;
    if (is_registered)
        pthread_atfork(NULL, NULL, forget_threads);
    Py_XDECREF(result);
    Py_XDECREF(handlers);
    return is_registered;
}
