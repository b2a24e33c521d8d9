/* Reading an unstuffed stream on the CPU. */
#pragma once

#include "base/loops.h"
#include "base/portable.h"

typedef struct bit_reader {
    const uint8_t *next;
    uint64_t buffer; /* its top bit comes next */
    unsigned count;
} bit_reader;

/* Leaves at least 56 bits. */
ALWAYS_INLINE void refill(bit_reader *r) {
    uint64_t bytes;
    memcpy(&bytes, r->next, sizeof bytes);
    r->buffer |= __builtin_bswap64(bytes) >> r->count;
    r->next += (63 - r->count) >> 3;
    r->count |= 56;
}

ALWAYS_INLINE void drop(bit_reader *r, unsigned bits) {
    r->buffer <<= bits;
    r->count -= bits;
}

static inline size_t bits_taken(const bit_reader *r, const uint8_t *stream) {
    return 8 * (size_t)(r->next - stream) - r->count;
}
