/* The NAL units in a packet of H.264 or HEVC, for the core and the media module alike. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* What is left of a packet, or one unit of it. */
typedef struct hr_nal_bytes {
    const uint8_t *data;
    size_t size;
} hr_nal_bytes;

/* Moves past the next start code, 00 00 01. */
static inline bool hr_pass_start_code(hr_nal_bytes *rest) {
    const uint8_t *found = memmem(rest->data, rest->size, "\0\0\1", 3);
    if (found)
        *rest = (hr_nal_bytes){found + 3, rest->size - (size_t)(found + 3 - rest->data)};
    return found;
}

/* Each unit follows its length, of `length_bytes`, or if that is 0 a start code. */
static inline bool hr_next_nal_unit(hr_nal_bytes *rest, size_t length_bytes, hr_nal_bytes *unit) {
    size_t length = 0;
    if (rest->size < length_bytes || (!length_bytes && !hr_pass_start_code(rest)))
        return false;
    for (size_t i = 0; i < length_bytes; i++)
        length = length << 8 | rest->data[i];
    if (!length_bytes) {
        hr_nal_bytes after = *rest;
        length = hr_pass_start_code(&after) ? rest->size - after.size - 3 : rest->size;
    }
    if (length > rest->size - length_bytes)
        return false;
    *unit = (hr_nal_bytes){rest->data + length_bytes, length};
    *rest = (hr_nal_bytes){unit->data + length, rest->size - length_bytes - length};
    return true;
}

/* An "avcC" or "hvcC" header says how long the units' lengths are. Any other has start codes. */
static inline size_t hr_nal_length_bytes(hr_nal_bytes header, bool is_hevc) {
    const size_t place = is_hevc ? 21 : 4;
    return header.size > place && (header.data[0] || header.data[1] || header.data[2] > 1)
               ? (header.data[place] & 3U) + 1
               : 0;
}
