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

/* `window` holds the 32 bits from the symbol's start. A value whose first bit is 0 is negative, in
 * one's complement. */
HR_INLINE int jpeg_symbol_value(uint32_t symbol, uint32_t window) {
    uint32_t bits = jpeg_symbol_value_bits(symbol);
    uint32_t after_code = hr_funnel_left(window, 0, symbol - bits);
    uint32_t sign = (uint32_t)((int32_t)~after_code >> 31);
    return (int)(hr_funnel_left(sign, after_code, bits) - sign);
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

/* An invalid code still consumes bits, so that a walk from a wrong guess moves on. */
HR_INLINE uint32_t jpeg_look_up(const jpeg_table *table, uint32_t window) {
    uint32_t symbol = table->quick[window >> (32 - JPEG_QUICK_BITS)];
    if (symbol)
        return symbol;
    symbol = jpeg_search_table(table, window, JPEG_QUICK_BITS + 1, 16);
    return symbol ? symbol : jpeg_symbol(16, 0, JPEG_NO_SUCH_CODE);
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

/* It has a barrier at each end. */
HR_INLINE void jpeg_fill_quick(jpeg_table *table) {
    hr_barrier();
    HR_PARALLEL_FOR (i, 1 << JPEG_QUICK_BITS)
        table->quick[i] =
            (uint16_t)jpeg_search_table(table, i << (32 - JPEG_QUICK_BITS), 1, JPEG_QUICK_BITS);
    hr_barrier();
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

/* The same, a word ahead, for the GPU's hottest loops. There a load would hold up the whole warp.
 */
typedef struct jpeg_eager_reader {
    const uint32_t *words;
    uint32_t position, high, low, ahead;
} jpeg_eager_reader;

HR_INLINE jpeg_eager_reader jpeg_eager_reader_at(const uint32_t *words, uint32_t position) {
    const uint32_t *word = words + position / 32;
    jpeg_eager_reader reader = {words, position, hr_load_word(word), hr_load_word(word + 1),
                                hr_load_word(word + 2)};
    return reader;
}

HR_INLINE uint32_t jpeg_eager_peek(const jpeg_eager_reader *reader) {
    return hr_funnel_left(reader->high, reader->low, reader->position);
}

HR_INLINE void jpeg_eager_move_to(jpeg_eager_reader *reader, uint32_t position) {
    const uint32_t crosses = (position ^ reader->position) & 32;
    reader->high = crosses ? reader->low : reader->high;
    reader->low = crosses ? reader->ahead : reader->low;
    reader->ahead = crosses ? hr_load_word(reader->words + position / 32 + 2) : reader->ahead;
    reader->position = position;
}
