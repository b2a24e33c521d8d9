/* Replaying recorded steps. */
#include "extension.h"

#include <headrace/replay.h>

#include <sys/mman.h>

static const char replayer_name[] = "headrace.replayer";

static void destroy_replayer(PyObject *capsule) {
    hr_replayer *replayer = PyCapsule_GetPointer(capsule, replayer_name);
    WITHOUT_GIL(hr_replayer_destroy(replayer));
}

static int to_replayer(PyObject *capsule, void *replayer) {
    return (*(void **)replayer = PyCapsule_GetPointer(capsule, replayer_name)) != NULL;
}

static PyObject *create(PyObject *module, PyObject *arguments) {
    hr_replayer_options options = {sizeof options};
    int on_gpu, pins_outputs;
    if (!PyArg_ParseTuple(arguments, "O&pip", to_runtime, &options.runtime, &on_gpu, &options.gpu,
                          &pins_outputs))
        return NULL;
    options.placement = on_gpu ? HR_GPU : HR_CPU;
    options.pins_outputs = pins_outputs;
    hr_replayer *replayer = NULL;
    hr_error *error;
    WITHOUT_GIL(error = hr_replayer_create(&options, &replayer));
    if (error)
        return raise_error(error);
    PyObject *capsule = PyCapsule_New(replayer, replayer_name, destroy_replayer);
    if (!capsule)
        hr_replayer_destroy(replayer);
    return capsule;
}

/* The batches, and the steps whose files cannot be decoded. One of the two lists is empty. */
static PyObject *replay(hr_replayer *replayer, const hr_recording *recording, hr_batch **outputs,
                        bool *undecodable) {
    hr_error *error;
    WITHOUT_GIL(error = hr_replayer_run(replayer, recording, outputs, undecodable));
    if (error && hr_error_kind_of(error) != HR_ERROR_DATA)
        return raise_error(error);
    PyObject *batches = PyList_New(0), *steps = PyList_New(0);
    for (int i = 0; !error && i < recording->output_count; i++)
        append_or_clear(&batches, wrap_batch(outputs[i]));
    for (int i = 0; i < recording->step_count; i++)
        if (undecodable[i])
            append_or_clear(&steps, PyLong_FromLong(i));
    if (error && steps && !PyList_Size(steps)) {
        Py_XDECREF(batches);
        Py_DECREF(steps);
        return raise_error(error);
    }
    hr_error_free(error);
    return Py_BuildValue("NN", batches, steps);
}

static PyObject *run(PyObject *module, PyObject *arguments) {
    hr_replayer *replayer;
    Py_buffer steps, data, sizes;
    if (!PyArg_ParseTuple(arguments, "O&y*y*y*", to_replayer, &replayer, &steps, &data, &sizes))
        return NULL;
    const hr_recording recording = {sizeof recording,
                                    steps.buf,
                                    data.buf,
                                    (size_t)data.len,
                                    sizes.buf,
                                    (int)((size_t)steps.len / sizeof(hr_replay_step)),
                                    (int)((size_t)sizes.len / sizeof(uint64_t))};
    hr_batch **outputs = calloc((size_t)recording.output_count + 1, sizeof(hr_batch *));
    bool *undecodable = calloc((size_t)recording.step_count + 1, sizeof(bool));
    PyObject *result = outputs && undecodable ? replay(replayer, &recording, outputs, undecodable)
                                              : PyErr_NoMemory();
    free(outputs);
    free(undecodable);
    PyBuffer_Release(&steps);
    PyBuffer_Release(&data);
    PyBuffer_Release(&sizes);
    return result;
}

static PyObject *screen_image(PyObject *module, PyObject *arguments) {
    const char *file;
    Py_ssize_t bytes;
    hr_image_info info = {sizeof info};
    if (!PyArg_ParseTuple(arguments, "y#", &file, &bytes))
        return NULL;
    if (!hr_screen_image(file, (size_t)bytes, &info))
        Py_RETURN_NONE;
    return Py_BuildValue("iiiiNN", info.height, info.width, info.channels, info.orientation,
                         PyBool_FromLong(info.has_palette), PyBool_FromLong(info.is_verified));
}

/* Many builds of Python, such as conda's, lack os.memfd_create. */
static PyObject *create_memory_file(PyObject *module, PyObject *unused) {
    int descriptor = memfd_create("headrace", MFD_CLOEXEC);
    return descriptor < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromLong(descriptor);
}

PyMethodDef replay_functions[] = {
    {"create_memory_file", create_memory_file, METH_NOARGS},
    {"replayer_create", create, METH_VARARGS},
    {"replayer_run", run, METH_VARARGS},
    {"screen_image", screen_image, METH_VARARGS},
    {NULL},
};
