#include "formats/npy.h"
#include "kernels/convert.h"
#include "ops/geometry/crop_window.h"
#include "ops/readers/file_set.h"
#include "ops/tensor/slicing.h"

static const hr_parameter file_filter = HR_PARAMETER(
    STRING, "file_filter", "A glob pattern for the names of the files to take from `file_root`.",
    .initial_string = "*.npy");
static const hr_box_parameters roi = HR_DEFINE_BOX_PARAMETERS("roi_");
static const hr_parameter roi_axes = HR_PARAMETER(
    INT, "roi_axes", "The axes that the region's coordinates belong to. The default is all.",
    .max_count = HR_MAX_DIMENSIONS);
static const hr_parameter fill_value = HR_PARAMETER(FLOAT, "fill_value", "The value of padding.",
                                                    HR_ANY_NUMBER, .initial = HR_NUMBERS(0));

static hr_error *check(const hr_call *call) {
    HR_TRY(hr_check_box(call, &roi));
    return hr_check_file_set(call);
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    return hr_create_unlabelled_file_set(call, setup, hr_string(call, &file_filter), state);
}

static hr_error *choose_box(const hr_call *call, const hr_npy *npy, hr_box *box) {
    hr_tensor *output = call->outputs[0];
    HR_TRY(hr_read_box(call, &roi, &roi_axes, &npy->array, box));
    HR_TRY(
        hr_fit_box(box, &npy->array, (hr_bounds_policy)hr_integer(call, &hr_out_of_bounds_policy)));
    hr_shape_like(output, &npy->array);
    for (int d = 0; d < output->ndim; d++)
        output->shape[d] = box->end[d] - box->begin[d];
    return hr_tensor_check(output);
}

static hr_error *read_array(const hr_call *call, const hr_file *file) {
    hr_tensor *output = call->outputs[0];
    hr_npy npy;
    hr_box box;
    HR_TRY(hr_npy_read_header(hr_bytes_at_most(file->held.bytes, HR_NPY_MAX_HEADER_BYTES),
                              file->size, &npy));
    HR_TRY(choose_box(call, &npy, &box));
    hr_npy_span span = hr_npy_find_span(&npy, box.begin, box.end);
    uint64_t size = (uint64_t)hr_dtype_size(output->dtype);
    void *data;
    HR_TRY(hr_file_load_copy(file, npy.data_at + (uint64_t)span.first * size,
                             (uint64_t)span.count * size, hr_call_allocator(call), &data));
    output->data = data;
    if (span.is_the_box)
        return NULL;
    HR_TRY(hr_call_allocate(call, hr_tensor_bytes(output), &output->data));
    double fill = hr_number(call, &fill_value);
    for (size_t i = 0, count = hr_crop_may_pad(call) ? hr_tensor_elements(output) : 0; i < count;
         i++)
        hr_store_double(output->data, i, output->dtype, fill);
    hr_npy_gather(&npy, box.begin, box.end, data, output->data);
    return NULL;
}

/* A member is read whole, since only the whole has a checksum. */
static hr_error *read_member(const hr_call *call, const hr_sample_file *chosen) {
    hr_file_part whole = {0};
    HR_TRY(hr_load_member(call, chosen, &whole.bytes));
    hr_file file = hr_file_in_memory(chosen->path, whole);
    return read_array(call, &file);
}

static hr_error *prepare(const hr_call *call, void *job) {
    hr_sample_file chosen;
    hr_file file;
    uint8_t header[HR_NPY_MAX_HEADER_BYTES];
    HR_TRY(hr_choose_sample_file(call, &chosen));
    if (chosen.is_in_zip)
        return read_member(call, &chosen);
    HR_TRY(hr_file_open_holding(call->directory, chosen.path, sizeof header,
                                hr_fixed_allocator(header), &file));
    hr_error *error = hr_check_unchanged(call, chosen.index, &file);
    if (!error)
        error = read_array(call, &file);
    hr_file_close(&file);
    return error;
}

const hr_operator hr_op_readers_numpy = {
    .name = "readers.numpy",
    .help =
        "Reads .npy files without end, and gives each one's array, or a region of it. A list has "
        "a path on each line.",
    .devices = HR_ON_BOTH,
    .outputs = 1,
    .parameters = HR_PARAMETERS(HR_FILE_SET_PARAMETERS, &file_filter, HR_BOX_PARAMETERS(roi),
                                &roi_axes, &hr_out_of_bounds_policy, &fill_value,
                                HR_READER_PARAMETERS, HR_HINT("cache_header_information"),
                                HR_HINT("register_buffers"), HR_HINT("use_o_direct")),
    .check = check,
    .create = create,
    .destroy = hr_destroy_file_set,
    .prepare = prepare,
    .kind = HR_KIND_READER,
    .flags = HR_OP_RANDOM | HR_OP_UPLOADS,
};
