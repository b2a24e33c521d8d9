/* Walking a piece of the stream: following its symbols without decoding their values.
 *
 * A symbol, or a hop over several, belongs to the piece in which it starts. Hops begin afresh in
 * each block, so two walks that have fallen into step also take the same hops. */
#pragma once

#include "codecs/jpeg/gpu/hops.h"

enum { WALK_THREADS = 512 };

/* A place in the cycle of tables, which moves on with each block. */
typedef struct __attribute__((aligned(8))) cycle_place {
    hr_shared_address hops; /* this block's jpeg_hop_tables */
    hr_shared_address next; /* the next block's cycle_place */
} cycle_place;

typedef struct table_space {
    jpeg_hop_tables hops[3];                          /* at each component's `table_owner` */
    cycle_place following[HR_JPEG_MAX_BLOCKS_IN_MCU]; /* after each block of the cycle */
} table_space;

HR_INLINE uint32_t table_owner_in_mcu(const hr_jpeg_job *job, uint32_t block) {
    return job->table_owners >> 2 * block & 3;
}

HR_INLINE uint32_t next_in_cycle(const hr_jpeg_job *job, uint32_t block) {
    return block + 1 < job->table_period ? block + 1 : 0;
}

HR_INLINE cycle_place place_of(const hr_jpeg_job *job, const table_space *space, uint32_t block) {
    const cycle_place place = {hr_shared_address_of(&space->hops[table_owner_in_mcu(job, block)]),
                               hr_shared_address_of(&space->following[block])};
    return place;
}

HR_INLINE void load_tables(const hr_jpeg_job *job, table_space *space) {
    for (int i = 0; i < job->component_count; i++)
        if (job->components[i].table_owner == i)
            hr_block_copy(&space->hops[i], &jpeg_tables(job)[i].hops, sizeof(jpeg_hop_tables));
    HR_PARALLEL_FOR (i, job->table_period)
        space->following[i] = place_of(job, space, next_in_cycle(job, i));
    hr_barrier();
}

typedef struct walker {
    const hr_jpeg_job *job;
    const table_space *space;
    const uint32_t *words;
    uint32_t interval, interval_end;
    uint32_t position, zigzag, block_in_cycle;
    uint32_t blocks; /* goes up as each block starts */
    bool has_bad_code;
    /* For a walk that takes notes: each block's start goes to `starts`, at the index `blocks`, and
     * the walk stops before the block `block_limit`. */
    uint32_t *starts;
    uint32_t block_limit;
    bool is_at_limit;
} walker;

/* A state is the position past a piece's start (5 bits), the zig-zag index (6) and the block's
 * index in the cycle (4). */
HR_INLINE uint16_t walk_state(uint32_t overshoot, uint32_t zigzag, uint32_t block) {
    return (uint16_t)(overshoot | zigzag << 5 | block << 11);
}

HR_INLINE uint16_t walker_state(const walker *w) {
    return walk_state(w->position % 32, w->zigzag, w->block_in_cycle);
}

HR_INLINE walker walker_at(const hr_jpeg_job *job, const table_space *space, uint32_t piece,
                           uint32_t state) {
    uint32_t position = piece * job->piece_bits + (state & 31);
    const uint32_t *ends = jpeg_interval_ends(job);
    uint32_t low = 0, high = job->interval_count - 1;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (ends[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    walker w = {job,       space,    jpeg_words(job), low,
                ends[low], position, state >> 5 & 63, state >> 11};
    return w;
}

HR_INLINE uint32_t hop_table_offset(uint32_t zigzag) {
    const uint32_t in_block = zigzag > 64 - JPEG_HOP_MARGIN ? offsetof(jpeg_hop_tables, last)
                                                            : offsetof(jpeg_hop_tables, middle);
    return zigzag ? in_block : offsetof(jpeg_hop_tables, first);
}

/* Hops until bit `end`, which is at least a word before the interval's end, or the limit of blocks,
 * or a symbol that is in no table of hops.
 *
 * This loop is most of the decoder's work, and each look-up must wait for the one before. So it has
 * no branches, and all that a look-up does not need is put off until that look-up is under way. */
HR_INLINE void hop_to(walker *w, uint32_t end, bool takes_notes) {
    const jpeg_reader start = jpeg_reader_at(w->words, w->position);
    jpeg_eager_reader after_window = jpeg_eager_reader_at(w->words + 1, w->position);
    cycle_place place = place_of(w->job, w->space, w->block_in_cycle);
    uint32_t window = jpeg_peek(&start), hop = 0;
    do {
        const uint32_t entry = hop_table_offset(w->zigzag) + 2 * jpeg_hop_index(window);
        const uint32_t found = *(const uint16_t *)hr_shared_pointer(place.hops + entry);
        w->position += jpeg_symbol_bits(hop);
        jpeg_eager_move_to(&after_window, w->position);
        const bool is_at_limit = takes_notes && !w->zigzag && w->blocks >= w->block_limit;
        hop = w->position < end && !is_at_limit ? found : 0;
        if (hop && !w->zigzag) {
            if (takes_notes)
                w->starts[w->blocks] = w->position;
            w->blocks++;
        }
        window = hr_funnel_left(window, jpeg_eager_peek(&after_window), hop);
        w->zigzag += jpeg_symbol_advance(hop);
        if (w->zigzag >= 64) {
            w->zigzag = 0;
            place = *(const cycle_place *)hr_shared_pointer(place.next);
        }
    } while (hop);
    w->block_in_cycle = (uint32_t)(place.next - hr_shared_address_of(w->space->following)) /
                        (uint32_t)sizeof(cycle_place);
}

/* Returns false at the limit of blocks, or at the interval's end. An interval is padded with 1
 * bits, which are never a whole code: a symbol that would cross its end is that padding. */
HR_INLINE bool take_symbol(walker *w, bool takes_notes) {
    const jpeg_component_tables *tables =
        &jpeg_tables(w->job)[table_owner_in_mcu(w->job, w->block_in_cycle)];
    const jpeg_reader reader = jpeg_reader_at(w->words, w->position);
    const uint32_t symbol = jpeg_look_up(w->zigzag ? &tables->ac : &tables->dc, jpeg_peek(&reader));
    if (w->position + jpeg_symbol_bits(symbol) > w->interval_end)
        return false;
    if (takes_notes && !w->zigzag) {
        w->is_at_limit = w->blocks >= w->block_limit;
        if (w->is_at_limit)
            return false;
        w->starts[w->blocks] = w->position;
    }
    w->blocks += !w->zigzag;
    w->has_bad_code |= jpeg_symbol_advance(symbol) == JPEG_NO_SUCH_CODE;
    w->position += jpeg_symbol_bits(symbol);
    w->zigzag += jpeg_symbol_advance(symbol);
    if (w->zigzag >= 64) {
        w->zigzag = 0;
        w->block_in_cycle = next_in_cycle(w->job, w->block_in_cycle);
    }
    return true;
}

/* Walks until bit `end`, the interval's end or the limit of blocks. A hop could hide the padding,
 * so an interval's last word is walked symbol by symbol. */
HR_INLINE void walk_in_interval(walker *w, uint32_t end, bool takes_notes) {
    const int hops_end = hr_min((int)end, (int)w->interval_end - 32);
    do {
        if ((int)w->position < hops_end)
            hop_to(w, (uint32_t)hops_end, takes_notes);
    } while (w->position < end && take_symbol(w, takes_notes));
}

/* Returns false at the end of the stream. */
HR_INLINE bool walker_restart(walker *w) {
    w->position = w->interval_end;
    w->zigzag = w->block_in_cycle = 0;
    if (w->interval + 1 == w->job->interval_count)
        return false;
    w->interval_end = jpeg_interval_ends(w->job)[++w->interval];
    return true;
}
