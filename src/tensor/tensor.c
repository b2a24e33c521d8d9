#include "tensor/tensor.h"

#include <inttypes.h>

const char *hr_dtype_name(hr_dtype dtype) {
    static const char *const names[] = {"uint8", "uint16", "uint32",  "uint64",  "int8",    "int16",
                                        "int32", "int64",  "float16", "float32", "float64", "bool"};
    if (dtype == HR_BFLOAT16)
        return "bfloat16";
    return (size_t)dtype < HR_COUNT_OF(names) ? names[dtype] : "unknown";
}

hr_error *hr_tensor_check(const hr_tensor *tensor) {
    if (!hr_dtype_size(tensor->dtype))
        return hr_fail(HR_ERROR_DATA, "%d is not an element type", (int)tensor->dtype);
    if (tensor->ndim < 0 || tensor->ndim > HR_MAX_DIMENSIONS)
        return hr_fail(HR_ERROR_DATA, "a sample has %d dimensions; the limit is %d", tensor->ndim,
                       HR_MAX_DIMENSIONS);
    int letters = (int)strnlen(tensor->layout, sizeof tensor->layout);
    if (letters && letters != tensor->ndim)
        return hr_fail(HR_ERROR_DATA, "the layout \"%.*s\" does not fit a sample of %d dimensions",
                       letters, tensor->layout, tensor->ndim);
    if (hr_is_absent(tensor))
        return hr_fail(HR_ERROR_DATA, "a layout is made of letters");
    int64_t elements = 1;
    for (int i = 0; i < tensor->ndim; i++) {
        int64_t extent = tensor->shape[i];
        if (extent < 0)
            return hr_fail(HR_ERROR_DATA, "a sample has the negative extent %" PRId64, extent);
        if (extent > HR_MAX_ELEMENTS / elements)
            return hr_fail(HR_ERROR_DATA, "a sample is over the limit of %d elements",
                           HR_MAX_ELEMENTS);
        elements *= extent ? extent : 1;
    }
    return NULL;
}

size_t hr_tensor_elements(const hr_tensor *tensor) {
    size_t elements = 1;
    for (int i = 0; i < tensor->ndim; i++)
        elements *= (size_t)tensor->shape[i];
    return elements;
}

size_t hr_tensor_bytes(const hr_tensor *tensor) {
    return hr_tensor_elements(tensor) * (size_t)hr_dtype_size(tensor->dtype);
}

bool hr_tensor_same_shape(const hr_tensor *a, const hr_tensor *b) {
    return a->ndim == b->ndim && memcmp(a->shape, b->shape, (size_t)a->ndim * sizeof(int64_t)) == 0;
}

size_t hr_samples_bytes(const hr_tensor *samples, int count) {
    size_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += hr_tensor_bytes(&samples[i]);
    return bytes;
}

void hr_samples_place(hr_tensor *samples, int count, void *data) {
    char *next = data;
    for (int i = 0; i < count; i++) {
        samples[i].data = next;
        next += hr_tensor_bytes(&samples[i]);
    }
}

bool hr_samples_are_packed(const hr_tensor *samples, int count) {
    for (int i = 1; i < count; i++)
        if ((uintptr_t)samples[i].data !=
            (uintptr_t)samples[i - 1].data + hr_tensor_bytes(&samples[i - 1]))
            return false;
    return true;
}

void hr_samples_gather(const hr_tensor *samples, int count, void *to, hr_copier *copy) {
    char *next = to;
    for (int i = 0; i < count; i++) {
        size_t bytes = hr_tensor_bytes(&samples[i]);
        if (bytes)
            copy(next, samples[i].data, bytes);
        next += bytes;
    }
}
