/* The module, and what describes the library. */
#include "extension.h"

static PyObject *describe_parameter(const hr_parameter_info *info) {
    PyObject *numbers = PyList_New(0);
    for (int i = 0; i < info->default_count; i++)
        append_or_clear(&numbers, PyFloat_FromDouble(info->default_numbers[i]));
    return Py_BuildValue("ssiNNNNNziN", info->name, info->help, info->type,
                         PyBool_FromLong(info->is_list), PyBool_FromLong(info->is_per_sample),
                         PyBool_FromLong(info->is_required), PyBool_FromLong(info->is_ignored),
                         numbers, info->default_string, info->adds_outputs,
                         PyBool_FromLong(info->is_shaped));
}

static PyObject *operators(PyObject *module, PyObject *unused) {
    PyObject *list = PyList_New(0);
    hr_operator_info op = {sizeof op};
    hr_parameter_info parameter = {sizeof parameter};
    for (int i = 0; list && hr_describe_operator(i, &op); i++) {
        PyObject *parameters = PyList_New(0);
        for (int j = 0; parameters && hr_describe_parameter(i, j, &parameter); j++)
            append_or_clear(&parameters, describe_parameter(&parameter));
        append_or_clear(&list,
                        Py_BuildValue("ssiiiNNNNNN", op.name, op.help, op.min_inputs, op.max_inputs,
                                      op.outputs, PyBool_FromLong(op.runs_on_gpu),
                                      PyBool_FromLong(op.runs_mixed), PyBool_FromLong(op.is_random),
                                      PyBool_FromLong(op.is_reader),
                                      PyBool_FromLong(op.extra_inputs_add_outputs), parameters));
    }
    return list;
}

static PyObject *version(PyObject *module, PyObject *unused) {
    return PyUnicode_FromString(hr_version());
}

static PyObject *simd(PyObject *module, PyObject *unused) {
    return PyUnicode_FromString(hr_simd());
}

static PyObject *codecs(PyObject *module, PyObject *unused) {
    PyObject *list = PyList_New(0);
    for (int i = 0; hr_codec_description(i); i++)
        append_or_clear(&list, PyUnicode_FromString(hr_codec_description(i)));
    return list;
}

static PyObject *describe_gpu(PyObject *module, PyObject *arguments) {
    int index;
    if (!PyArg_ParseTuple(arguments, "i", &index))
        return NULL;
    hr_gpu_info info = {sizeof info};
    hr_error *error;
    WITHOUT_GIL(error = hr_describe_gpu(index, &info));
    if (error)
        return raise_error(error);
    return Py_BuildValue("sKiiN", info.name, (unsigned long long)info.memory_bytes,
                         info.capability_major, info.capability_minor,
                         PyBool_FromLong(info.is_emulated));
}

static PyObject *gpu_stream(PyObject *module, PyObject *arguments) {
    int index;
    if (!PyArg_ParseTuple(arguments, "i", &index))
        return NULL;
    hr_stream stream = NULL;
    hr_error *error;
    WITHOUT_GIL(error = hr_gpu_stream(index, &stream));
    return error ? raise_error(error) : PyLong_FromVoidPtr(stream);
}

static PyObject *current_gpu(PyObject *module, PyObject *unused) {
    int gpu = 0;
    hr_error *error;
    WITHOUT_GIL(error = hr_current_gpu(&gpu));
    return error ? raise_error(error) : PyLong_FromLong(gpu);
}

static PyObject *usable_cores(PyObject *module, PyObject *unused) {
    return PyLong_FromLong(hr_usable_cores());
}

static PyMethodDef library_functions[] = {
    {"operators", operators, METH_NOARGS},
    {"version", version, METH_NOARGS},
    {"simd", simd, METH_NOARGS},
    {"codecs", codecs, METH_NOARGS},
    {"describe_gpu", describe_gpu, METH_VARARGS},
    {"gpu_stream", gpu_stream, METH_VARARGS},
    {"current_gpu", current_gpu, METH_NOARGS},
    {"usable_cores", usable_cores, METH_NOARGS},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "headrace._core", NULL, -1,
                                 library_functions};

PyMODINIT_FUNC PyInit__core(void) {
    PyMethodDef *groups[] = {batch_functions,    callback_functions, statistics_functions,
                             dlpack_functions,   graph_functions,    op_functions,
                             pipeline_functions, reader_functions,   replay_functions,
                             table_functions};
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < sizeof groups / sizeof(PyMethodDef *); i++)
        if (PyModule_AddFunctions(module, groups[i]) < 0)
            Py_CLEAR(module);
    all_skipped_error =
        PyErr_NewException("headrace._core.AllSkippedError", PyExc_RuntimeError, NULL);
    if (module && PyModule_AddObjectRef(module, "AllSkippedError", all_skipped_error) < 0)
        Py_CLEAR(module);
    if (module && !install_gate())
        Py_CLEAR(module);
    hr_set_credentials_callback(find_credentials, NULL);
    hr_set_table_callback(parse_table, NULL);
    return module;
}
