/* Bytes that someone else owns, and the numbers in them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct hr_bytes {
    const uint8_t *data;
    size_t size;
} hr_bytes;

#define HR_LITERAL_BYTES(text)                                                                     \
    { (const uint8_t *)(text), sizeof(text) - 1 }

/* Empty if there are not that many. */
static inline hr_bytes hr_bytes_after(hr_bytes bytes, size_t count) {
    count = count < bytes.size ? count : bytes.size;
    return (hr_bytes){bytes.data + count, bytes.size - count};
}

static inline hr_bytes hr_bytes_at_most(hr_bytes bytes, size_t count) {
    return (hr_bytes){bytes.data, count < bytes.size ? count : bytes.size};
}

static inline bool hr_bytes_start_with(hr_bytes bytes, hr_bytes prefix) {
    return bytes.size >= prefix.size && memcmp(bytes.data, prefix.data, prefix.size) == 0;
}

/* Whether the string literal `text`, which may hold zeros, stands at `offset`. */
#define HR_BYTES_HAVE(bytes, offset, text)                                                         \
    hr_bytes_start_with(hr_bytes_after(bytes, offset), (hr_bytes)HR_LITERAL_BYTES(text))

static inline uint32_t hr_read_big_endian(const uint8_t *bytes, int count) {
    uint32_t value = 0;
    for (int i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

static inline uint64_t hr_read_little_endian(const uint8_t *bytes, int count) {
    uint64_t value = 0;
    for (int i = count; i-- > 0;)
        value = value << 8 | bytes[i];
    return value;
}
