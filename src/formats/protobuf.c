#include "formats/protobuf.h"

static bool fail(hr_message *message) {
    *message->is_damaged = true;
    message->rest.size = 0;
    return false;
}

bool hr_next_varint(hr_message *message, uint64_t *value) {
    hr_bytes rest = message->rest;
    *value = 0;
    for (size_t i = 0; i < rest.size && i < 10; i++) {
        *value |= (uint64_t)(rest.data[i] & 0x7F) << (7 * i);
        if (!(rest.data[i] & 0x80)) {
            message->rest = hr_bytes_after(rest, i + 1);
            return true;
        }
    }
    return rest.size ? fail(message) : false;
}

bool hr_next_field(hr_message *message, hr_field *field) {
    uint64_t tag, size;
    if (!hr_next_varint(message, &tag))
        return false;
    *field = (hr_field){tag >> 3, (hr_wire_type)(tag & 7), message->rest};
    if (field->type == HR_WIRE_64_BITS || field->type == HR_WIRE_32_BITS)
        size = field->type == HR_WIRE_64_BITS ? 8 : 4;
    else if ((field->type != HR_WIRE_VARINT && field->type != HR_WIRE_BYTES) ||
             !hr_next_varint(message, &size))
        return fail(message);
    if (field->type == HR_WIRE_VARINT) {
        field->bytes.size -= message->rest.size;
        return true;
    }
    if (size > message->rest.size)
        return fail(message);
    field->bytes = hr_bytes_at_most(message->rest, size);
    message->rest = hr_bytes_after(message->rest, size);
    return true;
}

bool hr_find_field(hr_message *message, uint64_t number, hr_field *field) {
    while (hr_next_field(message, field))
        if (field->number == number)
            return true;
    return false;
}
