#include "tensor/tensor.h"

#include <inttypes.h>

const char *hr_dtype_name(hr_dtype dtype) {
    static const char *const names[] = {"uint8", "uint16", "uint32",  "uint64",  "int8",    "int16",
                                        "int32", "int64",  "float16", "float32", "float64", "bool"};
    if (dtype == HR_BFLOAT16)
        return "bfloat16";
    return (size_t)dtype < HR_COUNT_OF(names) ? names[dtype] : "unknown";
}

/* HR_MAX_ELEMENTS limits the product of the extents from dimension `first` on. */
static hr_error *check(const hr_tensor *tensor, int first) {
    if (!hr_dtype_size(tensor->dtype))
        return hr_fail(HR_ERROR_DATA, "%d is not an element type", (int)tensor->dtype);
    if (tensor->ndim < 0 || tensor->ndim > HR_MAX_DIMENSIONS)
        return hr_fail(HR_ERROR_DATA, "a sample has %d dimensions; the limit is %d", tensor->ndim,
                       HR_MAX_DIMENSIONS);
    int letters = hr_layout_length(tensor->layout);
    if (letters && letters != tensor->ndim)
        return hr_fail(HR_ERROR_DATA, "the layout \"%.*s\" does not fit a sample of %d dimensions",
                       letters, tensor->layout, tensor->ndim);
    if (hr_is_absent(tensor))
        return hr_fail(HR_ERROR_DATA, "a layout is made of letters");
    int64_t elements = 1;
    for (int i = tensor->ndim; i-- > 0;) {
        int64_t extent = tensor->shape[i];
        int64_t limit = i < first ? HR_MAX_CLIP_ELEMENTS : HR_MAX_ELEMENTS;
        if (extent < 0)
            return hr_fail(HR_ERROR_DATA, "a sample has the negative extent %" PRId64, extent);
        if (extent > HR_MAX_ELEMENTS || (elements *= extent ? extent : 1) > limit)
            return hr_fail(HR_ERROR_DATA, "a sample is over the limit of %" PRId64 " elements",
                           extent > HR_MAX_ELEMENTS ? HR_MAX_ELEMENTS : limit);
    }
    return NULL;
}

hr_error *hr_tensor_check(const hr_tensor *tensor) {
    return check(tensor, 0);
}

hr_error *hr_tensor_check_frames(const hr_tensor *tensor) {
    return check(tensor, tensor->layout[0] == 'F');
}

hr_tensor hr_tensor_frame(const hr_tensor *clip, int64_t index) {
    hr_tensor frame = {NULL, clip->source, clip->dtype, clip->ndim - 1};
    memcpy(frame.shape, clip->shape + 1, (size_t)frame.ndim * sizeof *frame.shape);
    memcpy(frame.layout, clip->layout + 1, (size_t)frame.ndim);
    frame.data = hr_advance(clip->data, (size_t)index * hr_tensor_bytes(&frame));
    return frame;
}

hr_error *hr_tensor_of_frames(const hr_tensor *frame, int64_t count, hr_tensor *clip) {
    if (frame->ndim == HR_MAX_DIMENSIONS)
        return hr_fail(HR_ERROR_DATA, "a clip is over the limit of %d dimensions",
                       HR_MAX_DIMENSIONS);
    *clip = (hr_tensor){NULL, frame->source, frame->dtype, frame->ndim + 1, {count}, "F"};
    memcpy(clip->shape + 1, frame->shape, (size_t)frame->ndim * sizeof *frame->shape);
    memcpy(clip->layout + 1, frame->layout, (size_t)frame->ndim);
    return hr_tensor_check_frames(clip);
}

int64_t hr_extent_of(const hr_tensor *tensor, int begin, int end) {
    int64_t product = 1;
    for (int d = begin; d < end; d++)
        product *= tensor->shape[d];
    return product;
}

size_t hr_axis_stride(const hr_tensor *tensor, int axis) {
    return (size_t)hr_extent_of(tensor, axis + 1, tensor->ndim) *
           (size_t)hr_dtype_size(tensor->dtype);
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
