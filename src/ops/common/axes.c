#include "ops/common/axes.h"

#include "kernels/convert.h"

hr_error *hr_resolve_axis(int axis, int ndim, int *resolved) {
    if (axis < -ndim || axis >= ndim)
        return hr_fail(HR_ERROR_DATA, "there is no axis %d among %d dimension(s)", axis, ndim);
    *resolved = axis < 0 ? axis + ndim : axis;
    return NULL;
}

hr_error *hr_find_axis(const hr_tensor *tensor, char letter, int *axis) {
    const char *place = letter ? strchr(tensor->layout, letter) : NULL;
    if (!place)
        return hr_fail(HR_ERROR_DATA, "the layout \"%s\" has no axis \"%.1s\"", tensor->layout,
                       &letter);
    *axis = (int)(place - tensor->layout);
    return NULL;
}

hr_error *hr_insert_axis(hr_tensor *tensor, int axis, int64_t extent, char letter) {
    if (tensor->ndim == HR_MAX_DIMENSIONS)
        return hr_fail(HR_ERROR_DATA, "a sample is over the limit of %d dimensions",
                       HR_MAX_DIMENSIONS);
    bool keeps_layout = letter && (tensor->layout[0] || !tensor->ndim);
    for (int d = tensor->ndim++; d > axis; d--) {
        tensor->shape[d] = tensor->shape[d - 1];
        tensor->layout[d] = tensor->layout[d - 1];
    }
    tensor->shape[axis] = extent;
    tensor->layout[axis] = letter;
    tensor->layout[keeps_layout ? tensor->ndim : 0] = 0;
    return hr_tensor_check(tensor);
}

hr_error *hr_set_layout(hr_tensor *tensor, const char *layout) {
    size_t letters = strlen(layout);
    if (letters && letters != (size_t)tensor->ndim)
        return hr_fail(HR_ERROR_DATA, "the layout \"%s\" does not fit a sample of %d dimensions",
                       layout, tensor->ndim);
    memmove(tensor->layout, layout, letters + 1);
    return NULL;
}

int64_t hr_extent_of(const hr_tensor *tensor, int begin, int end) {
    int64_t product = 1;
    for (int d = begin; d < end; d++)
        product *= tensor->shape[d];
    return product;
}

hr_error *hr_write_numbers(const hr_call *call, hr_dtype dtype, const int64_t *numbers, int count) {
    hr_tensor *output = call->outputs[0];
    hr_shape_like(output, &(hr_tensor){.dtype = dtype, .ndim = 1, .shape = {count}});
    HR_TRY(hr_call_allocate(call, hr_tensor_bytes(output), &output->data));
    for (size_t i = 0; i < (size_t)count; i++)
        hr_convert_element(output->data, i, dtype, numbers, i, HR_INT64);
    return NULL;
}
