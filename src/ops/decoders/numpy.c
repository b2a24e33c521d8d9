#include "formats/npy.h"
#include "kernels/convert.h"
#include "op/operator.h"

static const hr_parameter dtype =
    HR_PARAMETER(DTYPE, "dtype", "The output's type. The default is the file's.");

static hr_error *prepare(const hr_call *call, void *job) {
    static const int64_t origin[HR_MAX_DIMENSIONS];
    hr_tensor *output = call->outputs[0];
    hr_bytes file;
    hr_npy npy;
    HR_TRY(hr_input_bytes(call, "a file's bytes", &file));
    HR_TRY(hr_npy_read_header(hr_bytes_at_most(file, HR_NPY_MAX_HEADER_BYTES), file.size, &npy));
    hr_shape_like(output, &npy.array);
    HR_TRY(hr_allocate_output(call, 0));
    const char *elements = (const char *)file.data + npy.data_at;
    if (hr_npy_find_span(&npy, origin, output->shape).is_the_box)
        memcpy(output->data, elements, hr_tensor_bytes(output));
    else
        hr_npy_gather(&npy, origin, output->shape, elements, output->data);
    const void *stored = output->data;
    output->dtype = hr_dtype_or(call, &dtype, npy.array.dtype);
    if (output->dtype == npy.array.dtype)
        return NULL;
    HR_TRY(hr_allocate_output(call, 0));
    for (size_t i = 0, count = hr_tensor_elements(output); i < count; i++)
        hr_convert_element(output->data, i, output->dtype, stored, i, npy.array.dtype);
    return NULL;
}

const hr_operator hr_op_decoders_numpy = {
    .name = "decoders.numpy",
    .help = "Gives the array in the bytes of a .npy file.",
    .devices = HR_ON_CPU,
    HR_ONE_TO_ONE,
    .kind = HR_KIND_HOST,
    .flags = HR_OP_READS_DATA,
    .parameters = HR_PARAMETERS(&dtype),
    .prepare = prepare,
};
