/* The look-up tables of the CPU's baseline decoder. */
#pragma once

#include "codecs/jpeg/huffman.h"

enum {
    JPEG_AC_BITS = 11,
    JPEG_DC_BITS = 9,
    /* The most bits that one entry takes, so that three need only one refill. */
    JPEG_MOST_ENTRY_BITS = 18,
    /* The advance of an entry that takes no bits, because its symbol is too long for the table. It
     * ends a loop as the end of a block does, so it needs no test of its own. */
    JPEG_TOO_LONG = 128,
};

/* Each field has an array of its own, so that a look-up needs no address arithmetic. */
typedef struct jpeg_steps {
    uint8_t bits[1 << JPEG_AC_BITS], advance[1 << JPEG_AC_BITS];
} jpeg_steps;

typedef struct jpeg_host_table {
    jpeg_steps symbols;
    /* Adding this to a symbol's bits removes the Huffman code and sign-extends the value. */
    uint16_t offsets[1 << JPEG_AC_BITS];
    jpeg_steps hops;  /* as many AC symbols as one look-up can tell */
    jpeg_table codes; /* without its quick part */
} jpeg_host_table;

/* From a DHT segment's counts and symbols. */
void hr_jpeg_build_host_table(jpeg_host_table *table, const uint8_t *counts, bool is_ac);
