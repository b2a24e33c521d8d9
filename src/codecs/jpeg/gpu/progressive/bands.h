/* Reading one block's part of an AC scan, for the walk and again for its values. */
#pragma once

#include "codecs/jpeg/gpu/progressive/job.h"
#include "codecs/jpeg/gpu/transform.h"
#include "codecs/jpeg/huffman.h"

enum { PROGRESSIVE_MOST_VALUE_BITS = 14 };

typedef struct band_reader {
    jpeg_reader bits;
    const jpeg_table *table;
    uint32_t first, last, shift;
    uint32_t empty; /* how many more blocks an end-of-band run covers */
    bool is_damaged;
    block_space *values; /* where this thread's go, or NULL for the walk */
    uint32_t thread;
} band_reader;

HR_INLINE band_reader band_reader_at(const hr_progressive_job *job, const hr_progressive_scan *scan,
                                     uint32_t position, uint32_t empty) {
    band_reader reader = {jpeg_reader_at(progressive_words(job), position),
                          progressive_table(job, scan->table),
                          scan->first,
                          scan->last,
                          scan->shift,
                          empty,
                          false,
                          NULL,
                          0};
    return reader;
}

/* It is not yet dequantised. */
HR_INLINE int16_t *progressive_value(block_space *space, uint32_t thread, uint32_t zigzag) {
    return coefficient_at(space, thread, space->steps[zigzag]);
}

HR_INLINE uint32_t progressive_bit(const uint32_t *words, uint32_t position) {
    return words[position / 32] >> (31 - position % 32) & 1;
}

/* Moves past a symbol that ends the band. Returns how many later blocks it also ends. */
HR_INLINE uint32_t end_band(band_reader *r, uint32_t symbol, uint32_t window) {
    const uint32_t blocks = 1U << jpeg_symbol_value_bits(symbol);
    r->is_damaged |= jpeg_symbol_advance(symbol) == JPEG_NO_SUCH_CODE;
    jpeg_move_to(&r->bits, r->bits.position + jpeg_symbol_bits(symbol));
    return blocks + (window >> (32 - jpeg_symbol_bits(symbol)) & (blocks - 1)) - 1;
}

/* This and refine_band return the mask of the values that stop being 0. */
HR_INLINE uint64_t begin_band(band_reader *r) {
    uint64_t fresh = 0;
    if (r->empty) {
        r->empty--;
        return 0;
    }
    for (uint32_t zigzag = r->first - 1; zigzag < r->last;) {
        const uint32_t window = jpeg_peek(&r->bits), symbol = jpeg_look_up(r->table, window);
        const uint32_t size = jpeg_symbol_value_bits(symbol);
        if (jpeg_symbol_advance(symbol) >= JPEG_END_OF_BLOCK) {
            r->empty = end_band(r, symbol, window);
            break;
        }
        jpeg_move_to(&r->bits, r->bits.position + jpeg_symbol_bits(symbol));
        zigzag += jpeg_symbol_advance(symbol);
        if (!size)
            continue;
        r->is_damaged |= zigzag > r->last || size + r->shift > PROGRESSIVE_MOST_VALUE_BITS;
        fresh |= (uint64_t)1 << zigzag % 64;
        if (r->values)
            *progressive_value(r->values, r->thread, zigzag % 64) =
                (int16_t)(jpeg_symbol_value(symbol, window) * (1 << r->shift));
    }
    return fresh;
}

/* Moves to `position`, and past the correction bits there: one for each value in `passed`. */
HR_INLINE void correct_values(band_reader *r, uint32_t position, uint64_t passed) {
    const uint32_t end = position + hr_count_bits_64(passed);
    for (; r->values && passed; passed &= passed - 1, position++)
        if (progressive_bit(r->bits.words, position)) {
            int16_t *value = progressive_value(r->values, r->thread, hr_lowest_bit_64(passed));
            *value = (int16_t)(*value + (*value < 0 ? -1 : 1) * (1 << r->shift));
        }
    if (end - r->bits.position < 32)
        jpeg_move_to(&r->bits, end);
    else
        r->bits = jpeg_reader_at(r->bits.words, end);
}

/* A run counts only the values that are still 0, which `mask` lacks. */
HR_INLINE uint64_t refine_band(band_reader *r, uint64_t mask) {
    uint64_t ahead = (~(uint64_t)0 >> (63 - r->last)) & (~(uint64_t)0 << r->first), fresh = 0;
    const bool is_in_run = r->empty;
    r->empty -= is_in_run;
    while (!is_in_run && ahead) {
        const uint32_t window = jpeg_peek(&r->bits), symbol = jpeg_look_up(r->table, window);
        const uint32_t size = jpeg_symbol_value_bits(symbol);
        if (jpeg_symbol_advance(symbol) >= JPEG_END_OF_BLOCK) {
            r->empty = end_band(r, symbol, window);
            break;
        }
        uint64_t zeros = ahead & ~mask;
        HR_ROLLED
        for (uint32_t run = jpeg_symbol_advance(symbol); run > 1; run--)
            zeros &= zeros - 1;
        const uint64_t reached = zeros ^ (zeros - 1);
        correct_values(r, r->bits.position + jpeg_symbol_bits(symbol), mask & ahead & reached);
        ahead &= ~reached;
        r->is_damaged |= size > (zeros != 0);
        fresh |= size ? zeros & reached : 0;
        if (r->values && size && zeros)
            *progressive_value(r->values, r->thread, hr_lowest_bit_64(zeros)) =
                (int16_t)(jpeg_symbol_value(symbol, window) * (1 << r->shift));
    }
    correct_values(r, r->bits.position, mask & ahead);
    return fresh;
}
