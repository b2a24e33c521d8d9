#include "formats/fits/coding.h"

#include "kernels/convert.h"

#include <libdeflate.h>

static inline void reverse_each(uint8_t *restrict to, const uint8_t *restrict from, size_t count,
                                size_t size) {
    for (size_t i = 0; i < count; i++) {
        uint64_t word = 0;
        memcpy(&word, from + i * size, size);
        word = size == 2   ? __builtin_bswap16((uint16_t)word)
               : size == 4 ? __builtin_bswap32((uint32_t)word)
                           : __builtin_bswap64(word);
        memcpy(to + i * size, &word, size);
    }
}

/* Each size gets a loop of its own. */
void hr_fits_swap_bytes(void *restrict to, const void *restrict from, size_t count, int size) {
    if (size == 2)
        reverse_each(to, from, count, 2);
    else if (size == 4)
        reverse_each(to, from, count, 4);
    else if (size == 8)
        reverse_each(to, from, count, 8);
    else if (count)
        memcpy(to, from, count);
}

void hr_fits_unshuffle(uint8_t *restrict to, const uint8_t *restrict from, size_t count, int size) {
    for (int byte = size; byte-- > 0; from += count)
        for (size_t i = 0; i < count; i++)
            to[i * (size_t)size + (size_t)byte] = from[i];
}

size_t hr_fits_gunzip(hr_bytes packed, void *to, size_t room) {
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    size_t written = 0;
    if (inflater &&
        libdeflate_gzip_decompress(inflater, packed.data, packed.size, to, room, &written))
        written = 0;
    libdeflate_free_decompressor(inflater);
    return written;
}

/* Past the end, it reads zeros. */
typedef struct bit_reader {
    hr_bytes bytes;
    size_t at; /* in bits */
} bit_reader;

enum { PEEKED_BITS = 56 };

/* At least PEEKED_BITS, from the highest bit down. */
static inline uint64_t peek(const bit_reader *reader) {
    const hr_bytes rest = hr_bytes_after(reader->bytes, reader->at / 8);
    uint64_t word = 0;
    if (rest.size >= sizeof word)
        memcpy(&word, rest.data, sizeof word);
    else
        memcpy(&word, rest.data, rest.size);
    return __builtin_bswap64(word) << reader->at % 8;
}

/* Up to 32 bits. */
static inline uint32_t take(bit_reader *reader, int bits) {
    uint32_t value = (uint32_t)(peek(reader) >> 32 >> (32 - bits));
    reader->at += (size_t)bits;
    return value;
}

/* The high part is a count of zeros, which a one ends. `low_bits` follow as they are. */
static inline uint32_t take_rice(bit_reader *reader, int low_bits) {
    const size_t start = reader->at;
    uint64_t word = peek(reader);
    if (word >> 40) { /* nearly always, the whole code is in this word */
        int zeros = __builtin_clzll(word);
        reader->at += (size_t)zeros + 1 + (size_t)low_bits;
        return (uint32_t)zeros << low_bits |
               (uint32_t)(word << (zeros + 1) >> 32 >> (32 - low_bits));
    }
    for (; !word && reader->at / 8 < reader->bytes.size; word = peek(reader))
        reader->at += PEEKED_BITS;
    reader->at += (size_t)(word ? __builtin_clzll(word) : 0) + 1;
    const uint32_t high = (uint32_t)(reader->at - 1 - start);
    return high << low_bits | take(reader, low_bits);
}

/* Each integer is coded as its difference from the one before, with the sign in the lowest bit. */
static inline bool decode_rice(hr_bytes packed, void *to, size_t count, int size, size_t block) {
    const int parameter_bits = size == 1 ? 3 : size == 2 ? 4 : 5;
    const int uncoded = size == 1 ? 6 : size == 2 ? 14 : 25;
    bit_reader reader = {packed};
    uint32_t value = take(&reader, 8 * size);
    for (size_t i = 0; i < count;) {
        const int low_bits = (int)take(&reader, parameter_bits) - 1;
        if (low_bits > uncoded)
            return false;
        for (const size_t end = count - i < block ? count : i + block; i < end; i++) {
            uint32_t step = low_bits < 0          ? 0
                            : low_bits == uncoded ? take(&reader, 8 * size)
                                                  : take_rice(&reader, low_bits);
            value += step >> 1 ^ -(step & 1);
            hr_store_wrapped(to, i, size, value);
        }
        if (reader.at > 8 * packed.size)
            return false;
    }
    return true;
}

bool hr_fits_decode_rice(hr_bytes packed, void *to, size_t count, int size, size_t block) {
    return size == 1   ? decode_rice(packed, to, count, 1, block)
           : size == 2 ? decode_rice(packed, to, count, 2, block)
                       : decode_rice(packed, to, count, 4, block);
}
