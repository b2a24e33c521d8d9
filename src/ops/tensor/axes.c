#include "ops/tensor/axes.h"

#include "kernels/convert.h"

const hr_parameter hr_axis_names = HR_PARAMETER(STRING, "axis_names", "Their letters, instead.");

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

hr_axes hr_all_axes(const hr_tensor *tensor) {
    return (hr_axes){tensor->ndim, {0, 1, 2, 3, 4, 5, 6, 7}, (1U << tensor->ndim) - 1};
}

hr_error *hr_read_axes(const hr_call *call, const hr_parameter *numbers, const hr_tensor *tensor,
                       hr_axes *axes) {
    const char *letters = hr_string(call, &hr_axis_names);
    *axes = (hr_axes){0};
    for (int i = 0, axis = 0; *letters ? letters[i] : i < hr_count(call, numbers); i++) {
        HR_TRY(*letters
                   ? hr_find_axis(tensor, letters[i], &axis)
                   : hr_resolve_axis((int)hr_number_at(call, numbers, i), tensor->ndim, &axis));
        if (!(axes->mask >> axis & 1))
            axes->items[axes->count++] = axis;
        axes->mask |= 1U << axis;
    }
    return NULL;
}

void hr_remove_axes(hr_tensor *tensor, unsigned mask) {
    int kept = 0;
    bool has_layout = tensor->layout[0];
    for (int d = 0; d < tensor->ndim; d++) {
        if (mask >> d & 1)
            continue;
        tensor->shape[kept] = tensor->shape[d];
        tensor->layout[kept++] = tensor->layout[d];
    }
    tensor->layout[has_layout ? kept : 0] = 0;
    tensor->ndim = kept;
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

hr_error *hr_shape_output(const hr_call *call, const hr_tensor *like, const hr_parameter *shape,
                          hr_dtype dtype) {
    hr_tensor *output = call->outputs[0];
    if (like && hr_given(call, shape))
        return hr_fail(HR_ERROR_ARGUMENT, "give `shape` or an input to take it from, not both");
    output->dtype = dtype;
    output->ndim = like ? like->ndim : hr_count(call, shape);
    for (int d = 0; d < output->ndim; d++)
        output->shape[d] = like ? like->shape[d] : (int64_t)hr_number_at(call, shape, d);
    return hr_tensor_check(output);
}

hr_error *hr_write_numbers(const hr_call *call, int index, hr_dtype dtype, const void *numbers,
                           hr_dtype from, size_t count) {
    hr_shape_like(call->outputs[index],
                  &(hr_tensor){.dtype = dtype, .ndim = 1, .shape = {(int64_t)count}});
    HR_TRY(hr_allocate_output(call, index));
    for (size_t i = 0; i < count; i++)
        hr_convert_element(call->outputs[index]->data, i, dtype, numbers, i, from);
    return NULL;
}

hr_error *hr_write_scalar(const hr_call *call, int index, hr_dtype dtype, double number) {
    hr_shape_like(call->outputs[index], &(hr_tensor){.dtype = dtype});
    HR_TRY(hr_allocate_output(call, index));
    hr_store_double(call->outputs[index]->data, 0, dtype, number);
    return NULL;
}
