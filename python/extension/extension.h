/* headrace._core: the public C API as plain functions on capsules. _core.pyi has the signatures. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <headrace/headrace.h>
#include <headrace/storage.h>
#include <headrace/tables.h>

#include <stdlib.h>
#include <string.h>

extern PyMethodDef batch_functions[], callback_functions[], statistics_functions[],
    dlpack_functions[], graph_functions[], op_functions[], pipeline_functions[], reader_functions[],
    replay_functions[], table_functions[];

extern PyObject *all_skipped_error;

/* Consumes `error`, sets the Python exception, and returns NULL. */
PyObject *raise_error(hr_error *error);
/* None, or raise_error. */
PyObject *none_unless(hr_error *error);
/* Appends and consumes `item`. On a failure, which a NULL item is, the list becomes NULL. */
void append_or_clear(PyObject **list, PyObject *item);
/* A str from bytes that may hold a path, or None. */
PyObject *text_or_none(const char *text);

/* Consumes `batch`. */
PyObject *wrap_batch(hr_batch *batch);
/* A capsule that does not own the pipeline. */
PyObject *lend_pipeline(hr_pipeline *pipeline);

hr_callback call_python;
/* Whether this thread is inside a callback. */
bool is_calling_back(void);
hr_credentials_callback find_credentials;
hr_table_callback parse_table;

/* False, with an exception set, if it fails. */
bool install_gate(void);
/* Takes the GIL, unless Python is exiting. */
hr_error *enter_python(PyGILState_STATE *state);
/* Takes the GIL, unless Python has run all its atexit handlers, which may themselves use a
 * pipeline. After those, only work that a daemon thread began is still going on. */
bool enter_python_until_it_ends(PyGILState_STATE *state);
/* Adds 1 or -1 to the calls that the exit waits a few seconds for. Python ends a thread by
 * unwinding its stack, which aborts the process if C++ is on it. */
void hold_up_exit(int change);

/* Converters for "O&". */
int to_batch(PyObject *capsule, void *batch);
int to_graph(PyObject *capsule, void *graph);
int to_pipeline(PyObject *capsule, void *pipeline);
int to_runtime(PyObject *capsule, void *runtime);
int to_options(PyObject *tuple, void *options);
int to_address(PyObject *integer, void *address);
int to_optional_bytes(PyObject *bytes, void *text);
/* A tuple of ints into a shape_buffer. */
int to_shape(PyObject *tuple, void *shape);

/* With room for the batch's own dimension. */
typedef struct shape_buffer {
    int ndim;
    int64_t extents[HR_MAX_DIMENSIONS + 1];
} shape_buffer;

#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *thread_state = PyEval_SaveThread();                                         \
        statement;                                                                                 \
        PyEval_RestoreThread(thread_state);                                                        \
    } while (0)
