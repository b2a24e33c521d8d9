/* Reading the wire format of protocol buffers. */
#pragma once

#include "base/bytes.h"

typedef enum hr_wire_type {
    HR_WIRE_VARINT = 0,
    HR_WIRE_64_BITS = 1,
    HR_WIRE_BYTES = 2,
    HR_WIRE_32_BITS = 5,
} hr_wire_type;

typedef struct hr_field {
    uint64_t number;
    hr_wire_type type;
    /* The encoded value without its length, so one number reads as a packed list of one. */
    hr_bytes bytes;
} hr_field;

/* A cursor over a message. If the message is damaged, reading stops and sets `*is_damaged`. */
typedef struct hr_message {
    hr_bytes rest;
    bool *is_damaged;
} hr_message;

bool hr_next_field(hr_message *message, hr_field *field);
/* The next field that has this number. */
bool hr_find_field(hr_message *message, uint64_t number, hr_field *field);
bool hr_next_varint(hr_message *message, uint64_t *value);

/* A cursor over a field's value: a message, or a packed list. */
static inline hr_message hr_inside(hr_message message, hr_field field) {
    return (hr_message){field.bytes, message.is_damaged};
}
