/* Building a component's Huffman tables, and its tables of hops. */
#pragma once

#include "codecs/jpeg/huffman.h"

HR_INLINE uint32_t jpeg_hop_index(uint32_t window) {
    return (uint32_t)hr_max((int)(window >> (32 - JPEG_QUICK_BITS)),
                            (int)(window >> 16) - (65536 - JPEG_HOP_ENTRIES));
}

/* The hop for an index, which takes its first symbol from the table `first` and the rest from `ac`.
 * It takes no more once it has advanced by `margin`. */
HR_INLINE uint16_t make_hop(const jpeg_table *first, const jpeg_table *ac, uint32_t index,
                            uint32_t margin) {
    const bool is_tail = index >= JPEG_HOP_HEAD;
    const uint32_t known_bits = is_tail ? 16 : JPEG_QUICK_BITS;
    const uint32_t window = (is_tail ? index - JPEG_HOP_ENTRIES : index) << (32 - known_bits);
    uint32_t bits = 0, advance = 0;
    uint32_t symbol =
        is_tail ? jpeg_look_up(first, window) : first->quick[window >> (32 - JPEG_QUICK_BITS)];
    while (symbol && jpeg_symbol_advance(symbol) != JPEG_NO_SUCH_CODE &&
           bits + jpeg_symbol_bits(symbol) - jpeg_symbol_value_bits(symbol) <= known_bits) {
        bits += jpeg_symbol_bits(symbol);
        advance += jpeg_symbol_advance(symbol);
        symbol = advance < margin ? ac->quick[window << bits >> (32 - JPEG_QUICK_BITS)] : 0;
    }
    return (uint16_t)jpeg_symbol(bits, 0, advance);
}

typedef struct code_space {
    jpeg_table dc, ac;
} code_space;

HR_INLINE void build_component_tables(const hr_jpeg_job *job, uint32_t component,
                                      code_space *space) {
    const hr_jpeg_component *c = &job->components[component];
    if (c->table_owner != component)
        return;
    jpeg_describe_codes(&space->dc, jpeg_file(job) + job->tables[c->dc_table].counts_at, false);
    jpeg_describe_codes(&space->ac, jpeg_file(job) + job->tables[c->ac_table].counts_at, true);
    jpeg_fill_quick(&space->dc);
    jpeg_fill_quick(&space->ac);
    jpeg_component_tables *tables = jpeg_tables(job) + component;
    hr_block_copy(&tables->dc, &space->dc, sizeof tables->dc);
    hr_block_copy(&tables->ac, &space->ac, sizeof tables->ac);
    HR_PARALLEL_FOR (i, JPEG_HOP_ENTRIES) {
        tables->hops.first[i] = make_hop(&space->dc, &space->ac, i, JPEG_HOP_MARGIN);
        tables->hops.middle[i] = make_hop(&space->ac, &space->ac, i, JPEG_HOP_MARGIN);
        tables->hops.last[i] = make_hop(&space->ac, &space->ac, i, 0);
    }
}
