/* Passes 3 to 6: find where each block starts, and its DC value.
 *
 * The stream is cut into pieces, and a symbol belongs to the piece in which it starts. A walk from
 * a wrong guess soon falls into step with the true one. So every piece is walked from a guess, and
 * again whenever the state that it was entered with differs from its predecessor's exit. Where
 * threads are to spare, a piece is walked from many guesses, and a second walk is seldom needed. */
#include "codecs/jpeg/huffman.h"

enum {
    WALK_THREADS = 512,
    /* A periodic stream, or one of full blocks, may never fall into step. Then each round settles
     * only one piece, and past either of these limits the CPU is faster. */
    MAX_ROUNDS = 512,
    MAX_WALKS_A_PIECE = 64,
    LOOK_UPS_A_WALK = 12, /* rounds of look-ups that take about as long as one round of walks */
};

typedef struct table_space {
    jpeg_walking_table tables[HR_JPEG_MAX_TABLES];
} table_space;

typedef struct walker {
    jpeg_reader reader;
    const jpeg_walking_table *tables;
    const uint32_t *interval_ends;
    uint32_t interval, last_interval, interval_end;
    uint32_t dc_tables, ac_tables, last_field;
    uint32_t field; /* 3 times the block's index in the cycle of tables */
    uint32_t zigzag;
} walker;

/* A state is the position past a piece's start (5 bits), the zig-zag index (6) and the field (5).
 */
HR_INLINE uint16_t walker_state(const walker *w, uint32_t piece) {
    uint32_t overshoot = (w->reader.position - piece * JPEG_PIECE_BITS) & 31;
    return (uint16_t)(overshoot | w->zigzag << 5 | w->field << 11);
}

HR_INLINE walker walker_at(const hr_jpeg_job *job, const table_space *space, uint32_t piece,
                           uint32_t state) {
    uint32_t position = piece * JPEG_PIECE_BITS + (state & 31);
    const uint32_t *ends = jpeg_interval_ends(job);
    uint32_t low = 0, high = job->interval_count - 1;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (ends[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    walker w = {jpeg_reader_at(jpeg_words(job), position),
                space->tables,
                ends,
                low,
                job->interval_count - 1,
                ends[low],
                job->dc_tables,
                job->ac_tables,
                3 * (job->table_period - 1),
                state >> 11,
                state >> 5 & 63};
    return w;
}

/* Whether all the symbols of a hop would start in this block, and before bit `end`. */
HR_INLINE bool may_hop(uint32_t zigzag, uint32_t position, int end) {
    return zigzag <= 64 - JPEG_HOP_MARGIN && (int)position <= end - JPEG_QUICK_BITS;
}

/* The next symbol or hop, in a piece that ends at bit `end`. A hop is taken only if it fits in its
 * restart interval. */
HR_INLINE uint32_t walker_symbol(const walker *w, uint32_t end) {
    uint32_t table = (w->zigzag ? w->ac_tables : w->dc_tables) >> w->field & 7;
    return jpeg_look_ahead(
        &w->tables[table], jpeg_peek(&w->reader),
        may_hop(w->zigzag, w->reader.position, hr_min((int)end, (int)w->interval_end - 32)));
}

/* An interval is padded with 1 bits, which are never a whole code: a symbol that would cross its
 * end is that padding. */
HR_INLINE bool walker_fits(const walker *w, uint32_t symbol) {
    return w->reader.position + jpeg_symbol_bits(symbol) <= w->interval_end;
}

HR_INLINE void walker_take(walker *w, uint32_t symbol) {
    jpeg_move_to(&w->reader, w->reader.position + jpeg_symbol_bits(symbol));
    w->zigzag += jpeg_symbol_advance(symbol);
    if (w->zigzag >= 64) {
        w->zigzag = 0;
        w->field = w->field == w->last_field ? 0 : w->field + 3;
    }
}

/* Returns false at the end of the stream. */
HR_INLINE bool walker_restart(walker *w) {
    jpeg_move_to(&w->reader, w->interval_end);
    w->zigzag = w->field = 0;
    if (w->interval == w->last_interval)
        return false;
    w->interval_end = w->interval_ends[++w->interval];
    return true;
}

/* Walks up to bit `end`, which is at least a symbol before the interval's end. Each look-up must
 * wait for the one before, so the next word and both tables that may come next are fetched
 * meanwhile. */
HR_INLINE uint32_t walk_freely(walker *w, uint32_t end) {
    jpeg_reader r = w->reader;
    uint32_t blocks = 0, zigzag = w->zigzag, field = w->field, ahead = r.words[r.position / 32 + 2];
    const jpeg_walking_table *table =
        &w->tables[(zigzag ? w->ac_tables : w->dc_tables) >> field & 7];
    while (r.position < end) {
        uint32_t next_field = field == w->last_field ? 0 : field + 3;
        const jpeg_walking_table *ac = &w->tables[w->ac_tables >> field & 7];
        const jpeg_walking_table *next_dc = &w->tables[w->dc_tables >> next_field & 7];
        uint32_t symbol =
            jpeg_look_ahead(table, jpeg_peek(&r), may_hop(zigzag, r.position, (int)end));
        uint32_t position = r.position + jpeg_symbol_bits(symbol);
        blocks += zigzag == 0;
        zigzag += jpeg_symbol_advance(symbol);
        bool ends_block = zigzag >= 64, crosses = (position ^ r.position) & 32;
        table = ends_block ? next_dc : ac;
        field = ends_block ? next_field : field;
        zigzag = ends_block ? 0 : zigzag;
        r.high = crosses ? r.low : r.high;
        r.low = crosses ? ahead : r.low;
        ahead = crosses ? r.words[position / 32 + 2] : ahead;
        r.position = position;
    }
    w->reader = r;
    w->zigzag = zigzag;
    w->field = field;
    return blocks;
}

/* Returns how many blocks start in the piece. */
HR_INLINE uint32_t walk_piece(walker *w, uint32_t piece) {
    uint32_t end = (piece + 1) * JPEG_PIECE_BITS;
    uint32_t blocks = end + 32 <= w->interval_end ? walk_freely(w, end) : 0;
    while (w->reader.position < end) {
        uint32_t symbol = walker_symbol(w, end);
        if (walker_fits(w, symbol)) {
            blocks += w->zigzag == 0;
            walker_take(w, symbol);
        } else if (!walker_restart(w)) {
            break;
        }
    }
    return blocks;
}

HR_INLINE jpeg_walk walk_from_here(walker *w, uint32_t piece) {
    jpeg_walk walk = {walker_state(w, piece), 0, 0};
    walk.blocks = walk_piece(w, piece);
    walk.exit = walker_state(w, piece + 1);
    return walk;
}

HR_INLINE void adopt_walk(const hr_jpeg_job *job, uint32_t piece, jpeg_walk walk) {
    jpeg_entries(job)[piece] = walk.entry;
    jpeg_exits(job)[piece] = walk.exit;
    jpeg_first_blocks(job)[piece] = walk.blocks;
}

HR_INLINE void load_tables(const hr_jpeg_job *job, table_space *space) {
    hr_block_copy(space->tables, jpeg_tables(job),
                  (size_t)job->table_count * sizeof(jpeg_walking_table));
    hr_barrier();
}

HR_INLINE uint32_t count_piece_groups(const hr_jpeg_job *job) {
    return hr_divide_up(job->max_pieces, WALK_THREADS);
}

HR_INLINE int pieces_in_group(const hr_jpeg_job *job, uint32_t group) {
    return hr_clamp((int)jpeg_piece_count(job) - (int)(group * WALK_THREADS), 0, WALK_THREADS);
}

HR_INLINE uint32_t count_guess_groups(const hr_jpeg_job *job) {
    return hr_divide_up(job->max_pieces * job->guesses, WALK_THREADS);
}

/* Guesses start in each block of the cycle, and then at places spread over a block. */
HR_INLINE uint32_t guessed_state(const hr_jpeg_job *job, uint32_t guess) {
    uint32_t period = job->table_period, places = hr_divide_up(job->guesses, period);
    return (guess / period * 64 / places) << 5 | (3 * (guess % period)) << 11;
}

/* Each walk starts in the piece before its own, which gives it time to fall into step. */
HR_INLINE void guess_pieces(const hr_jpeg_job *job, uint32_t group, table_space *space) {
    if (jpeg_progress_of(job)->bad_markers)
        return;
    load_tables(job, space);
    uint32_t first = group * WALK_THREADS, total = jpeg_piece_count(job) * job->guesses;
    HR_PARALLEL_FOR (i, hr_clamp((int)total - (int)first, 0, WALK_THREADS)) {
        uint32_t piece = (first + i) / job->guesses, guess = (first + i) % job->guesses;
        walker w =
            walker_at(job, space, piece ? piece - 1 : 0, piece > 1 ? guessed_state(job, guess) : 0);
        if (piece)
            walk_piece(&w, piece - 1);
        jpeg_walk walk = walk_from_here(&w, piece);
        if (job->guesses > 1)
            jpeg_guesses(job)[first + i] = walk;
        if (guess == 0)
            adopt_walk(job, piece, walk);
    }
}

HR_PASS(hr_jpeg_guess_pass, hr_jpeg_job, table_space, WALK_THREADS, count_guess_groups,
        guess_pieces);

typedef struct settle_space {
    table_space tables;
    uint32_t queued, guessed;
    hr_scan_space scan;
} settle_space;

/* Finds the guessed walk of a piece that started from `entry`. If there is none, the result is
 * marked JPEG_NOT_WALKED. */
HR_INLINE jpeg_walk look_up_walk(const hr_jpeg_job *job, uint32_t piece, uint16_t entry) {
    jpeg_walk found = {entry, JPEG_NOT_WALKED, 0};
    const jpeg_walk *guesses = jpeg_guesses(job) + (size_t)piece * job->guesses;
    for (uint32_t guess = 0, count = job->guesses > 1 ? job->guesses : 0; guess < count; guess++) {
        jpeg_walk walk = guesses[guess];
        found = walk.entry == entry ? walk : found;
    }
    return found;
}

/* Queues the pieces that were not entered with their predecessor's exit. */
HR_INLINE void queue_unsettled(const hr_jpeg_job *job, settle_space *space) {
    const uint16_t *entries = jpeg_entries(job), *exits = jpeg_exits(job);
    hr_barrier();
    HR_PARALLEL_FOR (i, 1)
        space->queued = space->guessed = 0;
    hr_barrier();
    HR_PARALLEL_FOR (before, jpeg_piece_count(job) - 1) {
        if (entries[before + 1] == exits[before])
            continue;
        jpeg_queued queued = {look_up_walk(job, before + 1, exits[before]), before + 1};
        jpeg_queue(job)[hr_atomic_add(&space->queued, 1)] = queued;
        if (queued.walk.exit != JPEG_NOT_WALKED)
            hr_atomic_add(&space->guessed, 1);
    }
    hr_barrier();
}

/* A round takes as long as its slowest piece, so none is walked while any can be looked up. */
HR_INLINE void settle_queued(const hr_jpeg_job *job, settle_space *space) {
    HR_PARALLEL_FOR (i, space->queued) {
        jpeg_queued queued = jpeg_queue(job)[i];
        if (!space->guessed) {
            walker w = walker_at(job, &space->tables, queued.piece, queued.walk.entry);
            queued.walk = walk_from_here(&w, queued.piece);
        }
        if (queued.walk.exit != JPEG_NOT_WALKED)
            adopt_walk(job, queued.piece, queued.walk);
    }
}

HR_INLINE uint32_t one_block(const hr_jpeg_job *job) {
    return 1;
}

/* Goes on until every entry is its predecessor's exit, then numbers the blocks. */
HR_INLINE void settle_pieces(const hr_jpeg_job *job, uint32_t block, settle_space *space) {
    if (jpeg_progress_of(job)->bad_markers)
        return;
    uint32_t pieces = jpeg_piece_count(job), effort = 0, walks = 0;
    load_tables(job, &space->tables);
    for (queue_unsettled(job, space); space->queued; queue_unsettled(job, space)) {
        if (effort >= MAX_ROUNDS * LOOK_UPS_A_WALK ||
            walks > MAX_WALKS_A_PIECE * (pieces + WALK_THREADS))
            break;
        effort += space->guessed ? 1 : LOOK_UPS_A_WALK;
        walks += space->guessed ? 0 : space->queued;
        settle_queued(job, space);
    }
    uint32_t blocks = hr_block_scan(jpeg_first_blocks(job), pieces, &space->scan);
    HR_PARALLEL_FOR (i, 1)
        jpeg_progress_of(job)->unsettled = space->queued || blocks < job->block_count;
}

HR_PASS(hr_jpeg_settle_pass, hr_jpeg_job, settle_space, WALK_THREADS, one_block, settle_pieces);

/* Notes the blocks that start in a piece, as far as the region needs them, and adds up each
 * component's DC differences. Returns false if the stream is damaged. */
HR_INLINE bool index_piece(const hr_jpeg_job *job, walker *w, uint32_t piece, uint32_t sums[3]) {
    jpeg_block *blocks = jpeg_blocks(job);
    uint32_t next = jpeg_first_blocks(job)[piece];
    uint32_t end = (piece + 1) * JPEG_PIECE_BITS, per_interval = job->blocks_in_interval;
    uint32_t needed = job->needed_blocks, components = job->block_components;
    uint32_t blocks_in_mcu = job->blocks_in_mcu, in_mcu = next % blocks_in_mcu;
    while (w->reader.position < end && next + (w->zigzag == 0) <= needed) {
        uint32_t symbol = walker_symbol(w, end);
        if (!walker_fits(w, symbol)) {
            if (w->zigzag || next != (w->interval + 1) * per_interval || !walker_restart(w))
                return false;
            continue;
        }
        if (jpeg_symbol_advance(symbol) == JPEG_NO_SUCH_CODE)
            return false;
        if (w->zigzag == 0) {
            if (next >= (w->interval + 1) * per_interval)
                return false;
            uint32_t component = components >> 3 * in_mcu & 7, bits = jpeg_symbol_bits(symbol);
            uint32_t difference = (uint32_t)jpeg_symbol_value(symbol, jpeg_peek(&w->reader));
            HR_UNROLL
            for (uint32_t c = 0; c < 3; c++)
                sums[c] += c == component ? difference : 0;
            uint32_t sum = component == 0 ? sums[0] : component == 1 ? sums[1] : sums[2];
            jpeg_block block = {{w->reader.position + bits, (uint16_t)sum, (uint16_t)bits}};
            blocks[next++].whole = block.whole;
            in_mcu = in_mcu + 1 == blocks_in_mcu ? 0 : in_mcu + 1;
        }
        walker_take(w, symbol);
    }
    return true;
}

HR_INLINE void index_pieces(const hr_jpeg_job *job, uint32_t group, table_space *space) {
    if (!jpeg_is_settled(job))
        return;
    load_tables(job, space);
    HR_PARALLEL_FOR (i, pieces_in_group(job, group)) {
        uint32_t piece = group * WALK_THREADS + i, sums[3] = {0, 0, 0};
        walker w = walker_at(job, space, piece, jpeg_entries(job)[piece]);
        if (!index_piece(job, &w, piece, sums))
            jpeg_progress_of(job)->bad_codes = 1;
        HR_UNROLL
        for (uint32_t c = 0; c < 3; c++)
            jpeg_dc_sums(job)[c * job->max_pieces + piece] = sums[c];
    }
}

HR_PASS(hr_jpeg_index_pass, hr_jpeg_job, table_space, WALK_THREADS, count_piece_groups,
        index_pieces);

HR_INLINE uint32_t count_output_components(const hr_jpeg_job *job) {
    return (uint32_t)job->output_components;
}

HR_INLINE void sum_dc(const hr_jpeg_job *job, uint32_t component, hr_scan_space *space) {
    if (jpeg_is_indexed(job))
        hr_block_scan(jpeg_dc_sums(job) + (size_t)component * job->max_pieces,
                      jpeg_piece_count(job), space);
}

HR_PASS(hr_jpeg_dc_pass, hr_jpeg_job, hr_scan_space, WALK_THREADS, count_output_components, sum_dc);
