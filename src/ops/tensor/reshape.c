#include "kernels/rearrange/rearrange.h"
#include "ops/tensor/axes.h"

#define EXTENTS                                                                                    \
    HR_PER_SAMPLE, .max_count = HR_MAX_DIMENSIONS, .min = -HR_MAX_ELEMENTS, .max = HR_MAX_ELEMENTS

static const hr_parameter shape =
    HR_PARAMETER(INT, "shape", "The new extents. A negative one takes what is left.", EXTENTS);
static const hr_parameter rel_shape = HR_PARAMETER(
    FLOAT, "rel_shape",
    "The new extents, as multiples of the old. A negative one takes what is left.", EXTENTS);
static const hr_parameter src_dims = HR_PARAMETER(
    INT, "src_dims", "The old dimension behind each new one, or -1 for an extent of 1.", EXTENTS);
static const hr_parameter layout = HR_PARAMETER(
    STRING, "layout", "The new layout. By default the old one stays if the rank does.");
static const hr_parameter dtype = HR_PARAMETER(
    DTYPE, "dtype", "The new type. Without a new shape, the last extent changes to fit.");

static hr_error *check(const hr_call *call) {
    HR_TRY(hr_exclusive(call, &shape, &src_dims));
    return hr_exclusive(call, &shape, &rel_shape);
}

static hr_error *find_extent(const hr_call *call, int d, int64_t *extent) {
    const hr_tensor *input = call->inputs[0];
    double times = hr_given(call, &rel_shape) ? hr_number_at(call, &rel_shape, d) : 1;
    int source = hr_given(call, &src_dims) ? (int)hr_number_at(call, &src_dims, d) : d;
    if (hr_given(call, &shape))
        *extent = (int64_t)hr_number_at(call, &shape, d);
    else if (times < 0)
        *extent = -1;
    else if (source < -1 || source >= input->ndim)
        return hr_fail(HR_ERROR_DATA, "the input has no dimension %d", source);
    else
        *extent = llround(times * (source < 0 ? 1 : (double)input->shape[source]));
    return NULL;
}

static hr_error *fill_in_the_rest(hr_tensor *output, size_t elements) {
    int open = -1;
    for (int d = 0; d < output->ndim && open < 0; d++)
        if (output->shape[d] < 0)
            output->shape[open = d] = 1;
    HR_TRY(hr_tensor_check(output));
    if (open >= 0 && hr_tensor_elements(output))
        output->shape[open] = (int64_t)(elements / hr_tensor_elements(output));
    if (hr_tensor_elements(output) != elements)
        return hr_fail(HR_ERROR_DATA, "the new shape does not hold the sample's %zu elements",
                       elements);
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *job) {
    const hr_tensor *input = call->inputs[0];
    hr_tensor *output = call->outputs[0];
    const hr_parameter *ranked = hr_given(call, &shape)       ? &shape
                                 : hr_given(call, &rel_shape) ? &rel_shape
                                                              : &src_dims;
    output->dtype = hr_dtype_or(call, &dtype, input->dtype);
    size_t bytes = hr_tensor_bytes(input), size = (size_t)hr_dtype_size(output->dtype);
    output->ndim = hr_given(call, ranked) ? hr_count(call, ranked) : input->ndim;
    if (hr_given(call, &src_dims) && hr_count(call, &src_dims) != output->ndim)
        return hr_fail(HR_ERROR_ARGUMENT, "`src_dims` and `rel_shape` must be equally long");
    for (int d = 0; d < output->ndim; d++)
        HR_TRY(find_extent(call, d, &output->shape[d]));
    if (!hr_given(call, ranked) && output->ndim)
        output->shape[output->ndim - 1] =
            input->shape[output->ndim - 1] * hr_dtype_size(input->dtype) / (int64_t)size;
    if (bytes % size)
        return hr_fail(HR_ERROR_DATA, "%zu bytes are not a whole number of %s", bytes,
                       hr_dtype_name(output->dtype));
    HR_TRY(fill_in_the_rest(output, bytes / size));
    /* Copies in units of the smaller element size, since the samples of both batches are aligned to
     * that size. */
    hr_gather_job_copy(job, size < (size_t)hr_dtype_size(input->dtype) ? output : input);
    bool keeps_layout = !hr_given(call, &layout) && output->ndim == input->ndim;
    return hr_set_layout(output, keeps_layout ? input->layout : hr_string(call, &layout));
}

const hr_operator hr_op_reshape = {
    .name = "reshape",
    .help = "Gives the same elements another shape or layout.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .flags = HR_OP_KEEPS_ELEMENTS,
    .parameters = HR_PARAMETERS(&shape, &rel_shape, &src_dims, &layout),
    .check = check,
    .prepare = prepare,
    .kernel = &hr_gather_kernel,
};

const hr_operator hr_op_reinterpret = {
    .name = "reinterpret",
    .help = "Gives the same bytes another type, shape or layout.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .parameters = HR_PARAMETERS(&dtype, &shape, &rel_shape, &src_dims, &layout),
    .check = check,
    .prepare = prepare,
    .kernel = &hr_gather_kernel,
};
