#include "formats/caffe/records.h"

#include "formats/protobuf.h"
#include "tensor/tensor.h"

#include <inttypes.h>

/* The fields of a Datum. */
enum { CHANNELS = 1, HEIGHT, WIDTH, DATA, LABEL, FLOAT_DATA, ENCODED };
/* The fields of a TensorProto, and the types that it may have. */
enum { EXTENTS = 1, TYPE, FLOATS, INT32S, BYTES, STRINGS, INT64S = 10 };
enum { FLOAT_TYPE = 1, INT32_TYPE, BYTE_TYPE, STRING_TYPE, INT64_TYPE = 10 };

/* A field that comes several times has its last value. One of another type is not that field. */
static bool find_last(hr_message message, uint64_t number, hr_wire_type type, hr_field *last) {
    bool is_found = false;
    for (hr_field field; hr_find_field(&message, number, &field);) {
        if (field.type == type) {
            *last = field;
            is_found = true;
        }
    }
    return is_found;
}

/* Leaves `value` as it is if the field is missing. */
static bool find_integer(hr_message message, uint64_t number, int32_t *value) {
    hr_field field;
    uint64_t wide;
    if (!find_last(message, number, HR_WIRE_VARINT, &field))
        return false;
    hr_message digits = hr_inside(message, field);
    hr_next_varint(&digits, &wide);
    *value = (int32_t)wide;
    return true;
}

static hr_tensor as_file(hr_bytes bytes) {
    return (hr_tensor){(void *)bytes.data, NULL, HR_UINT8, 1, {(int64_t)bytes.size}};
}

static hr_error *as_pixels(hr_bytes bytes, const int64_t shape[3], hr_tensor *image) {
    bool has_extents = shape[0] > 0 && shape[1] > 0 && shape[2] > 0;
    if (!has_extents ||
        (double)shape[0] * (double)shape[1] * (double)shape[2] != (double)bytes.size)
        return hr_fail(HR_ERROR_DATA,
                       "the image has %zu bytes, but claims to be %" PRId64 " x %" PRId64
                       " x %" PRId64,
                       bytes.size, shape[0], shape[1], shape[2]);
    *image = (hr_tensor){(void *)bytes.data, NULL, HR_UINT8, 3, {shape[0], shape[1], shape[2]}};
    return NULL;
}

hr_error *hr_read_datum(hr_bytes record, hr_datum *datum) {
    bool is_damaged = false;
    hr_message message = {record, &is_damaged}, rest = message;
    int32_t height = 0, width = 0, channels = 0, is_encoded = true;
    hr_field data;
    *datum = (hr_datum){.has_floats = hr_find_field(&rest, FLOAT_DATA, &data)};
    datum->has_label = find_integer(message, LABEL, &datum->label);
    find_integer(message, HEIGHT, &height);
    find_integer(message, WIDTH, &width);
    find_integer(message, CHANNELS, &channels);
    find_integer(message, ENCODED, &is_encoded);
    if (is_damaged)
        return hr_fail(HR_ERROR_DATA, "the record is not Caffe's Datum");
    if (!find_last(message, DATA, HR_WIRE_BYTES, &data))
        return NULL;
    if (!is_encoded)
        return as_pixels(data.bytes, (int64_t[]){height, width, channels}, &datum->image);
    datum->image = as_file(data.bytes);
    return NULL;
}

static hr_error *fail_not_tensors(void) {
    return hr_fail(HR_ERROR_DATA, "the record is not Caffe2's TensorProtos");
}

hr_error *hr_caffe2_find_tensors(hr_bytes record, hr_bytes *tensors, size_t room, size_t *count) {
    bool is_damaged = false;
    hr_message message = {record, &is_damaged};
    *count = 0;
    for (hr_field field; hr_find_field(&message, 1, &field); ++*count) {
        is_damaged |= field.type != HR_WIRE_BYTES;
        if (*count < room)
            tensors[*count] = field.bytes;
    }
    return is_damaged || !*count ? fail_not_tensors() : NULL;
}

/* Counts a list's numbers, packed or not, and stores the first `room` of them. */
static size_t read_list(hr_message tensor, uint64_t number, hr_dtype dtype, void *to, size_t room) {
    size_t count = 0;
    for (hr_field field; hr_find_field(&tensor, number, &field);) {
        hr_message list = hr_inside(tensor, field);
        hr_wire_type single = dtype == HR_FLOAT32 ? HR_WIRE_32_BITS : HR_WIRE_VARINT;
        for (uint64_t value; dtype != HR_FLOAT32 && hr_next_varint(&list, &value); count++) {
            if (count < room && dtype == HR_INT64)
                ((int64_t *)to)[count] = (int64_t)value;
            else if (count < room)
                ((int32_t *)to)[count] = (int32_t)value;
        }
        for (; list.rest.size >= sizeof(float); count++) {
            if (count < room)
                memcpy((float *)to + count, list.rest.data, sizeof(float));
            list.rest = hr_bytes_after(list.rest, sizeof(float));
        }
        *tensor.is_damaged |=
            list.rest.size || (field.type != single && field.type != HR_WIRE_BYTES);
    }
    return count;
}

hr_error *hr_caffe2_read_image(hr_bytes tensor, hr_tensor *image) {
    bool is_damaged = false;
    hr_message message = {tensor, &is_damaged};
    int32_t type = FLOAT_TYPE;
    int64_t shape[3] = {0, 0, 1};
    hr_field field;
    find_integer(message, TYPE, &type);
    size_t extents = read_list(message, EXTENTS, HR_INT64, shape, 3);
    if (is_damaged)
        return fail_not_tensors();
    if (type == BYTE_TYPE && (extents == 2 || extents == 3) &&
        find_last(message, BYTES, HR_WIRE_BYTES, &field))
        return as_pixels(field.bytes, shape, image);
    if (type != STRING_TYPE || !hr_find_field(&message, STRINGS, &field) ||
        field.type != HR_WIRE_BYTES)
        return hr_fail(HR_ERROR_DATA,
                       "the image is neither a string, nor bytes with two or three dimensions");
    *image = as_file(field.bytes);
    return NULL;
}

hr_error *hr_caffe2_read_numbers(hr_bytes tensor, hr_allocator allocator, hr_tensor *numbers) {
    bool is_damaged = false;
    hr_message message = {tensor, &is_damaged};
    int32_t type = FLOAT_TYPE;
    find_integer(message, TYPE, &type);
    hr_dtype dtype = type == FLOAT_TYPE ? HR_FLOAT32 : type == INT32_TYPE ? HR_INT32 : HR_INT64;
    uint64_t field = type == FLOAT_TYPE ? FLOATS : type == INT32_TYPE ? INT32S : INT64S;
    size_t count = read_list(message, field, dtype, NULL, 0);
    if (is_damaged)
        return fail_not_tensors();
    if (type != FLOAT_TYPE && type != INT32_TYPE && type != INT64_TYPE)
        return hr_fail(HR_ERROR_DATA, "it has Caffe2's type %d, not float32, int32 or int64", type);
    *numbers = (hr_tensor){"", NULL, dtype, 1, {(int64_t)count}};
    if (count)
        HR_TRY(allocator.allocate(allocator.context, count * hr_dtype_size(dtype), &numbers->data));
    read_list(message, field, dtype, numbers->data, count);
    return NULL;
}
