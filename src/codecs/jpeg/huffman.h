/* Huffman tables, and reading symbols from the unstuffed stream. */
#pragma once

#include "codecs/jpeg/scratch.h"

enum { JPEG_END_OF_BLOCK = 64, JPEG_NO_SUCH_CODE = 127 };

HR_INLINE uint32_t jpeg_symbol(uint32_t code_bits, uint32_t value_bits, uint32_t advance) {
    return (code_bits + value_bits) | value_bits << 5 | advance << 9;
}

HR_INLINE uint32_t jpeg_symbol_bits(uint32_t symbol) {
    return symbol & 31;
}

HR_INLINE uint32_t jpeg_symbol_value_bits(uint32_t symbol) {
    return symbol >> 5 & 15;
}

HR_INLINE uint32_t jpeg_symbol_advance(uint32_t symbol) {
    return symbol >> 9;
}

/* `window` holds the 32 bits from the symbol's start. */
HR_INLINE int jpeg_symbol_value(uint32_t symbol, uint32_t window) {
    uint32_t range = 1U << jpeg_symbol_value_bits(symbol);
    uint32_t raw = window >> (32 - jpeg_symbol_bits(symbol)) & (range - 1);
    return (int)(2 * raw >= range ? raw : raw - range + 1);
}

/* Looks for a code of `shortest` to `longest` bits. Gives 0 if there is none. */
HR_INLINE uint32_t jpeg_search_table(const jpeg_table *table, uint32_t window, uint32_t shortest,
                                     uint32_t longest) {
    uint32_t length = shortest;
    HR_UNROLL
    for (uint32_t n = shortest; n <= longest; n++)
        length += window >> 16 >= table->limits[n];
    if (length > longest)
        return 0;
    return table->symbols[table->first_symbol[length] + (int32_t)(window >> (32 - length))];
}

/* If the quick look-up gave 0, searches the longer codes. An invalid code still consumes bits, so
 * that a walk from a wrong guess moves on. */
HR_INLINE uint32_t jpeg_complete(uint32_t symbol, const jpeg_table *table, uint32_t window) {
    if (symbol)
        return symbol;
    symbol = jpeg_search_table(table, window, JPEG_QUICK_BITS + 1, 16);
    return symbol ? symbol : jpeg_symbol(16, 0, JPEG_NO_SUCH_CODE);
}

HR_INLINE uint32_t jpeg_look_up(const jpeg_table *table, uint32_t window) {
    return jpeg_complete(table->quick[window >> (32 - JPEG_QUICK_BITS)], table, window);
}

HR_INLINE uint32_t jpeg_look_ahead(const jpeg_walking_table *table, uint32_t window, bool may_hop) {
    const uint16_t *entries = may_hop ? table->hops : table->codes.quick;
    return jpeg_complete(entries[window >> (32 - JPEG_QUICK_BITS)], &table->codes, window);
}

HR_INLINE uint32_t jpeg_describe_symbol(uint32_t code_bits, uint32_t byte, bool is_ac) {
    if (!is_ac)
        return jpeg_symbol(code_bits, byte, 1);
    uint32_t run = byte >> 4, value_bits = byte & 15;
    return jpeg_symbol(code_bits, value_bits,
                       value_bits || run == 15 ? run + 1 : JPEG_END_OF_BLOCK);
}

/* Fills in all of `table` but its quick part, from a DHT segment's counts and symbols. */
HR_INLINE void jpeg_describe_codes(jpeg_table *table, const uint8_t *counts, bool is_ac) {
    HR_PARALLEL_FOR (i, 16) {
        uint32_t length = i + 1, code = 0, index = 0;
        for (uint32_t n = 0; n < i; n++) {
            code = 2 * (code + counts[n]);
            index += counts[n];
        }
        table->limits[length] = (code + counts[i]) << (16 - length);
        table->first_symbol[length] = (int32_t)index - (int32_t)code;
        for (uint32_t k = index; k < index + counts[i]; k++)
            table->symbols[k] = (uint16_t)jpeg_describe_symbol(length, counts[16 + k], is_ac);
    }
}

HR_INLINE uint32_t jpeg_make_hop(const jpeg_table *table, uint32_t index) {
    uint32_t bits = 0, advance = 0;
    while (bits < JPEG_QUICK_BITS && advance < JPEG_HOP_MARGIN) {
        uint32_t symbol = table->quick[(index << bits) % (1 << JPEG_QUICK_BITS)];
        uint32_t code_end = bits + jpeg_symbol_bits(symbol) - jpeg_symbol_value_bits(symbol);
        if (!symbol || code_end > JPEG_QUICK_BITS)
            break;
        bits += jpeg_symbol_bits(symbol);
        advance += jpeg_symbol_advance(symbol);
    }
    return jpeg_symbol(bits, 0, advance);
}

/* It has a barrier at each end. */
HR_INLINE void jpeg_fill_quick(jpeg_table *table) {
    hr_barrier();
    HR_PARALLEL_FOR (i, 1 << JPEG_QUICK_BITS)
        table->quick[i] =
            (uint16_t)jpeg_search_table(table, i << (32 - JPEG_QUICK_BITS), 1, JPEG_QUICK_BITS);
    hr_barrier();
}

HR_INLINE void jpeg_build_table(jpeg_walking_table *table, const uint8_t *counts, bool is_ac) {
    jpeg_table *codes = &table->codes;
    jpeg_describe_codes(codes, counts, is_ac);
    jpeg_fill_quick(codes);
    HR_PARALLEL_FOR (i, 1 << JPEG_QUICK_BITS)
        table->hops[i] = is_ac ? (uint16_t)jpeg_make_hop(codes, i) : codes->quick[i];
}

/* The stream is stored as words whose top bit comes first. Three more words follow its end. */
typedef struct jpeg_reader {
    const uint32_t *words;
    uint32_t position, high, low;
} jpeg_reader;

HR_INLINE jpeg_reader jpeg_reader_at(const uint32_t *words, uint32_t position) {
    jpeg_reader reader = {words, position, words[position / 32], words[position / 32 + 1]};
    return reader;
}

HR_INLINE uint32_t jpeg_peek(const jpeg_reader *reader) {
    return hr_funnel_left(reader->high, reader->low, reader->position);
}

/* Moves on by fewer than 32 bits. */
HR_INLINE void jpeg_move_to(jpeg_reader *reader, uint32_t position) {
    if ((position ^ reader->position) & 32) {
        reader->high = reader->low;
        reader->low = reader->words[position / 32 + 1];
    }
    reader->position = position;
}
