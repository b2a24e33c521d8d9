#include "extension.h"

enum { MOST_SPANS = 8192 };

static PyObject *list_of_ints(const int *values, int count) {
    PyObject *list = PyList_New(0);
    for (int i = 0; i < count; i++)
        append_or_clear(&list, PyLong_FromLong(values[i]));
    return list;
}

static PyObject *describe_step(const hr_step_info *step) {
    PyObject *memory = PyList_New(0);
    for (const hr_output_memory *m = step->memory; m < step->memory + step->output_count; m++)
        append_or_clear(&memory, Py_BuildValue("LLL", (long long)m->batch_bytes,
                                               (long long)m->largest_sample_bytes,
                                               (long long)m->reserved_bytes));
    return Py_BuildValue("sziiiNNNLddN", step->op, step->name, step->placement, step->role,
                         step->absorbs, PyBool_FromLong(step->uses_workers),
                         list_of_ints(step->inputs, step->input_count),
                         list_of_ints(step->outputs, step->output_count), (long long)step->calls,
                         step->host_seconds, step->gpu_seconds, memory);
}

static PyObject *steps(PyObject *module, PyObject *capsule) {
    hr_pipeline *pipeline;
    if (!to_pipeline(capsule, &pipeline))
        return NULL;
    PyObject *list = PyList_New(0);
    hr_step_info step = {sizeof step};
    for (int i = 0; list && hr_pipeline_step(pipeline, i, &step); i++)
        append_or_clear(&list, describe_step(&step));
    return list;
}

static PyObject *activity(PyObject *module, PyObject *capsule) {
    hr_pipeline *pipeline;
    if (!to_pipeline(capsule, &pipeline))
        return NULL;
    hr_activity a = {sizeof a};
    hr_pipeline_activity(pipeline, &a);
    return Py_BuildValue("iLLLLLdd", a.threads, (long long)a.batches, (long long)a.launches,
                         (long long)a.copies, (long long)a.allocations, (long long)a.gpu_waits,
                         a.gpu_wait_seconds, a.storage_wait_seconds);
}

static PyObject *spans(PyObject *module, PyObject *capsule) {
    hr_pipeline *pipeline;
    if (!to_pipeline(capsule, &pipeline))
        return NULL;
    hr_span *found = malloc(MOST_SPANS * sizeof *found);
    if (!found)
        return PyErr_NoMemory();
    PyObject *list = PyList_New(0);
    for (const hr_span *s = found, *end = found + hr_pipeline_spans(pipeline, found, MOST_SPANS);
         s < end; s++)
        append_or_clear(&list, Py_BuildValue("LLLiii", (long long)s->batch, (long long)s->start,
                                             (long long)s->duration, s->what, s->lane, s->on_gpu));
    free(found);
    return list;
}

static PyObject *decoder_statistics(PyObject *module, PyObject *capsule) {
    hr_pipeline *pipeline;
    if (!to_pipeline(capsule, &pipeline))
        return NULL;
    hr_decoder_statistics counts = {sizeof counts};
    hr_pipeline_decoder_statistics(pipeline, &counts);
    return Py_BuildValue("{sLsLsL}", "gpu", (long long)counts.on_gpu, "cpu",
                         (long long)counts.on_cpu, "redone_on_cpu",
                         (long long)counts.redone_on_cpu);
}

PyMethodDef statistics_functions[] = {
    {"pipeline_steps", steps, METH_O},
    {"pipeline_activity", activity, METH_O},
    {"pipeline_spans", spans, METH_O},
    {"pipeline_decoder_statistics", decoder_statistics, METH_O},
    {NULL},
};
