#include "formats/tfrecord.h"
#include "kernels/convert.h"
#include "ops/readers/archive_set.h"
#include "storage/address.h"

#include <inttypes.h>
#include <limits.h>

static const hr_parameter names =
    HR_PARAMETER(STRING, "feature_names", "The features to read, one for each output.", HR_REQUIRED,
                 .max_count = HR_MAX_OUTPUTS, .adds_outputs = 1);
static const hr_parameter dtypes =
    HR_PARAMETER(DTYPE, "feature_dtypes", "Their types: int64, float32, or uint8 for a string.",
                 HR_REQUIRED, .max_count = HR_MAX_OUTPUTS);
static const hr_parameter ranks =
    HR_PARAMETER(INT, "feature_ndims", "Their numbers of dimensions. A string's shape is not read.",
                 HR_REQUIRED, .max_count = HR_MAX_OUTPUTS, .min = 0, .max = HR_MAX_DIMENSIONS);
static const hr_parameter shapes = HR_PARAMETER(
    INT, "feature_shapes", "Their shapes, end to end. A first extent of -1 follows from the data.",
    .max_count = HR_MAX_OUTPUTS * HR_MAX_DIMENSIONS, .min = -1, .max = INT32_MAX);
static const hr_parameter defaults =
    HR_PARAMETER(FLOAT, "feature_defaults",
                 "For each, the number that fills what a record lacks of a fixed shape.",
                 HR_ANY_NUMBER, .max_count = HR_MAX_OUTPUTS, .initial = HR_NUMBERS(0));

/* Returns whether the first extent varies, and makes it 1 if so. */
static bool read_shape(const hr_call *call, int output, hr_tensor *tensor) {
    int first = 0;
    for (int i = 0; i < output; i++)
        first += (int)hr_number_at(call, &ranks, i);
    tensor->dtype = (hr_dtype)hr_number_at(call, &dtypes, output);
    tensor->ndim = (int)hr_number_at(call, &ranks, output);
    for (int d = 0; d < tensor->ndim; d++)
        tensor->shape[d] = (int64_t)hr_number_at(call, &shapes, first + d);
    bool varies = tensor->ndim && tensor->shape[0] < 0;
    if (varies)
        tensor->shape[0] = 1;
    return varies;
}

static hr_error *check(const hr_call *call) {
    int count = hr_count(call, &names), extents = 0;
    for (int i = 0; i < count; i++) {
        hr_tensor tensor = {0};
        bool varies = read_shape(call, i, &tensor);
        HR_TRY(hr_tensor_check(&tensor));
        if ((tensor.dtype != HR_UINT8 && tensor.dtype != HR_INT64 && tensor.dtype != HR_FLOAT32) ||
            (varies && !hr_tensor_elements(&tensor)))
            return hr_fail(HR_ERROR_ARGUMENT, "feature %d has a type or a shape that none can have",
                           i);
        extents += tensor.ndim;
    }
    if (count && hr_count(call, &dtypes) == count && hr_count(call, &ranks) == count &&
        hr_count(call, &shapes) == extents)
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "give at least one feature, and a type and a shape for each");
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    hr_archive_source source = {&hr_tfrecord_format, &hr_record_paths, &hr_record_indexes};
    return hr_create_archive_set(call, setup, source, state);
}

static hr_error *fill_up(const hr_call *call, int output, const void *values, size_t count) {
    hr_tensor *tensor = call->outputs[output];
    HR_TRY(hr_call_allocate(call, hr_tensor_bytes(tensor), &tensor->data));
    for (size_t i = 0; i < hr_tensor_elements(tensor); i++) {
        if (values && i < count)
            hr_convert_element(tensor->data, i, tensor->dtype, values, i, tensor->dtype);
        else
            hr_store_double(tensor->data, i, tensor->dtype, hr_number_at(call, &defaults, output));
    }
    return NULL;
}

static hr_error *read_feature(const hr_call *call, hr_bytes example, int output) {
    const char *name = hr_strings_at(hr_string_list(call, &names), (size_t)output);
    hr_tensor *tensor = call->outputs[output];
    bool varies = read_shape(call, output, tensor);
    size_t count, room = hr_tensor_elements(tensor);
    HR_TRY(hr_example_feature(example, name, tensor->dtype, hr_call_allocator(call), &tensor->data,
                              &count));
    if (tensor->dtype == HR_UINT8) {
        hr_set_vector(tensor, tensor->data, HR_UINT8, count);
        return NULL;
    }
    if (varies ? count % room : count > room)
        return hr_fail(HR_ERROR_DATA,
                       "the feature \"%s\" has %zu values, but its shape takes %s%zu", name, count,
                       varies ? "a multiple of " : "", room);
    if (varies)
        tensor->shape[0] = (int64_t)(count / room);
    return tensor->data && (varies || count == room) ? NULL
                                                     : fill_up(call, output, tensor->data, count);
}

static hr_error *read_sample(const hr_call *call, hr_archived_sample sample) {
    hr_bytes example;
    char shown[PATH_MAX]; /* as in DALI, the index is the record's byte offset */
    HR_TRY(hr_set_source(call, 0, "%s at index %" PRIu64,
                         hr_shown_address(sample.file->path, shown), sample.records->offset));
    HR_TRY(hr_hold_record(call, sample));
    HR_TRY(
        hr_tfrecord_load(sample.file, sample.records->offset, hr_call_allocator(call), &example));
    for (int output = 0; output < hr_count(call, &names); output++)
        HR_TRY(read_feature(call, example, output));
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *job) {
    return hr_read_from_archive_set(call, read_sample);
}

const hr_operator hr_op_readers_tfrecord = {
    .name = "readers.tfrecord",
    .help = "Reads tf.train.Example records from TFRecord files without end. In Python, `features` "
            "maps names to `headrace.tfrecord.FixedLenFeature` or `VarLenFeature` and stands for "
            "the `feature_` arguments, and the result is a dict.",
    .devices = HR_ON_CPU,
    .parameters = HR_PARAMETERS(&hr_record_paths, &hr_record_indexes, &names, &dtypes, &ranks,
                                &shapes, &defaults, HR_READER_PARAMETERS, HR_HINT("use_o_direct"),
                                HR_ARCHIVE_PARAMETERS),
    .check = check,
    .create = create,
    .destroy = hr_destroy_archive_set,
    .prepare = prepare,
    HR_READER,
};
