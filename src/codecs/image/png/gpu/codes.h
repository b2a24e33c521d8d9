/* Deflate's Huffman codes, as a thread block builds and reads them. */
#pragma once

#include "kernels/block.h"

enum {
    DEFLATE_LONGEST = 15, /* bits in a code word */
    DEFLATE_LOOKUP_BITS = 11,
    DEFLATE_MOST_SYMBOLS = 288,
    DEFLATE_NO_SYMBOL = 511,
};

/* A canonical code: its words count upwards, in the order of their lengths and then their symbols.
 */
typedef struct deflate_code {
    /* For the next bits of the stream: their symbol times 16, plus its length. 0 for a longer one.
     */
    uint16_t lookup[1 << DEFLATE_LOOKUP_BITS];
    uint16_t symbols[DEFLATE_MOST_SYMBOLS]; /* in the order of their words */
    /* For each length. */
    uint32_t counts[DEFLATE_LONGEST + 1];
    uint32_t starts[DEFLATE_LONGEST + 1]; /* in `symbols` */
    uint32_t limits[DEFLATE_LONGEST + 1]; /* the word after the last, padded to the longest */
} deflate_code;

/* Gives what `lookup` would, for a word of `shortest` to `longest` bits, or else 0. */
HR_INLINE uint32_t deflate_search(const deflate_code *code, uint32_t bits, int shortest,
                                  int longest) {
    const uint32_t word = hr_reverse_bits(bits) >> (32 - DEFLATE_LONGEST);
    for (int length = shortest; length <= longest; length++)
        if (word < code->limits[length]) {
            uint32_t index = (word - code->limits[length - 1]) >> (DEFLATE_LONGEST - length);
            return (uint32_t)code->symbols[code->starts[length] + index] << 4 | (uint32_t)length;
        }
    return 0;
}

/* Gives the symbol that starts at the lowest of `bits` times 16, plus its length. */
HR_INLINE uint32_t deflate_decode(const deflate_code *code, uint32_t bits) {
    uint32_t found = code->lookup[bits % (1 << DEFLATE_LOOKUP_BITS)];
    if (!found)
        found = deflate_search(code, bits, DEFLATE_LOOKUP_BITS + 1, DEFLATE_LONGEST);
    return found ? found : DEFLATE_NO_SYMBOL << 4 | 1;
}

/* Every thread calls it, and it has a barrier at its end. Returns false unless the words use up all
 * bit strings. With `may_be_trivial`, there may also be no word, or a single one of one bit. */
HR_INLINE bool deflate_build_code(deflate_code *code, const uint8_t *lengths, uint32_t count,
                                  bool may_be_trivial) {
    HR_PARALLEL_FOR (length, DEFLATE_LONGEST + 1) {
        uint32_t words = 0;
        for (uint32_t symbol = 0; symbol < count; symbol++)
            words += lengths[symbol] == length;
        code->counts[length] = length ? words : 0;
    }
    hr_barrier();
    HR_PARALLEL_FOR (length, DEFLATE_LONGEST + 1) {
        uint32_t start = 0, limit = 0;
        for (uint32_t shorter = 0; shorter <= length; shorter++) {
            start += shorter < length ? code->counts[shorter] : 0;
            limit += code->counts[shorter] << (DEFLATE_LONGEST - shorter);
        }
        code->starts[length] = start;
        code->limits[length] = limit;
        for (uint32_t symbol = 0; length && symbol < count; symbol++)
            if (lengths[symbol] == length)
                code->symbols[start++] = (uint16_t)symbol;
    }
    hr_barrier();
    const uint32_t used = code->limits[DEFLATE_LONGEST];
    const bool is_trivial = used == code->limits[1] && code->counts[1] <= 1;
    HR_PARALLEL_FOR (bits, 1 << DEFLATE_LOOKUP_BITS)
        code->lookup[bits] = (uint16_t)deflate_search(code, bits, 1, DEFLATE_LOOKUP_BITS);
    hr_barrier();
    return used == 1 << DEFLATE_LONGEST || (may_be_trivial && is_trivial);
}
