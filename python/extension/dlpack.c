/* Exporting a view of a batch through DLPack, and reading what others export. Its 1.x ABI is
 * declared here, since distributions still ship the header from before versioned tensors. */
#include "extension.h"

typedef struct dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t type_code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_legacy {
    dl_tensor tensor;
    void *context;
    void (*deleter)(struct dl_legacy *);
} dl_legacy;

enum { IS_COPIED = 1 << 1 }; /* one of the `flags` */

typedef struct dl_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

/* A consumer may free this on any thread, without the GIL. */
typedef struct export {
    union {
        dl_legacy legacy;
        dl_versioned versioned;
    };
    hr_batch *batch;
    shape_buffer shape;
    int64_t strides[HR_MAX_DIMENSIONS + 1];
}
export;

static const char legacy_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

static void free_export(export *view) {
    hr_batch_release(view->batch);
    free(view);
}

static void delete_legacy(dl_legacy *managed) {
    free_export(managed->context);
}

static void delete_versioned(dl_versioned *managed) {
    free_export(managed->context);
}

/* A consumer renames the capsule when it takes over. */
static void free_if_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, legacy_name) || PyCapsule_IsValid(capsule, versioned_name))
        free_export(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

static PyObject *export_view(PyObject *module, PyObject *arguments) {
    export parsed;
    dl_tensor tensor = {.lanes = 1};
    int versioned, is_copy;
    if (!PyArg_ParseTuple(arguments, "O&O&O&(bb)(ii)pp", to_batch, &parsed.batch, to_address,
                          &tensor.data, to_shape, &parsed.shape, &tensor.type_code, &tensor.bits,
                          &tensor.device_type, &tensor.device_id, &versioned, &is_copy))
        return NULL;
    export *view = malloc(sizeof *view);
    if (!view)
        return PyErr_NoMemory();
    view->batch = hr_batch_retain(parsed.batch);
    view->shape = parsed.shape;
    tensor.ndim = view->shape.ndim;
    tensor.shape = view->shape.extents;
    tensor.strides = view->strides;
    for (int64_t i = tensor.ndim - 1, stride = 1; i >= 0; stride *= tensor.shape[i--])
        tensor.strides[i] = stride;
    if (versioned)
        view->versioned =
            (dl_versioned){1, 0, view, delete_versioned, is_copy ? IS_COPIED : 0, tensor};
    else
        view->legacy = (dl_legacy){tensor, view, delete_legacy};
    PyObject *capsule =
        PyCapsule_New(view, versioned ? versioned_name : legacy_name, free_if_unused);
    if (!capsule)
        free_export(view);
    return capsule;
}

static PyObject *list_of(const int64_t *values, int count) {
    PyObject *list = PyList_New(0);
    for (int i = 0; values && i < count; i++)
        append_or_clear(&list, PyLong_FromLongLong(values[i]));
    return list;
}

/* The capsule is not consumed, so it keeps the memory alive, and frees it in the end. */
static PyObject *describe(PyObject *module, PyObject *capsule) {
    const dl_legacy *managed = PyCapsule_GetPointer(capsule, legacy_name);
    if (!managed)
        return NULL;
    const dl_tensor *tensor = &managed->tensor;
    return Py_BuildValue("N(iii)NN", PyLong_FromVoidPtr((char *)tensor->data + tensor->byte_offset),
                         tensor->type_code, tensor->bits, tensor->lanes,
                         list_of(tensor->shape, tensor->ndim),
                         list_of(tensor->strides, tensor->ndim));
}

PyMethodDef dlpack_functions[] = {
    {"batch_to_dlpack", export_view, METH_VARARGS},
    {"dlpack_describe", describe, METH_O},
    {NULL},
};
