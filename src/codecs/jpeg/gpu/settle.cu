/* Passes 3 and 4: find the true state at the start of each piece, and how many blocks come before.
 *
 * A walk from a wrong guess soon falls into step with the true one. So every piece is walked from a
 * guess, and again whenever the state that it was entered with differs from its predecessor's exit.
 * Where threads are to spare, a piece is walked from many guesses, and a second walk is seldom
 * needed. */
#include "codecs/jpeg/gpu/walker.h"

enum {
    /* A periodic stream, or one of full blocks, may never fall into step. Then each round settles
     * only one piece, and past either of these limits the CPU is faster. */
    MAX_SERIAL_BITS = 1 << 19, /* walked one round after another */
    MAX_WALKS_A_PIECE = 64,
    LOOK_UP_BITS = 85, /* a round of look-ups takes about as long as walking so many */
};

HR_INLINE jpeg_walk walk_piece(walker *w, uint32_t piece) {
    const uint32_t end = (piece + 1) * w->job->piece_bits;
    jpeg_walk walk = {walker_state(w), 0, 0};
    w->blocks = 0;
    do
        walk_in_interval(w, end, false);
    while (w->position < end && walker_restart(w));
    walk.exit = walker_state(w);
    walk.blocks = w->blocks;
    return walk;
}

HR_INLINE void adopt_walk(const hr_jpeg_job *job, uint32_t piece, jpeg_walk walk) {
    jpeg_entries(job)[piece] = walk.entry;
    jpeg_exits(job)[piece] = walk.exit;
    jpeg_first_blocks(job)[piece] = walk.blocks;
}

HR_INLINE uint32_t count_guess_groups(const hr_jpeg_job *job) {
    return hr_divide_up(job->max_pieces * job->guesses, WALK_THREADS);
}

/* Guesses start in each block of the cycle, and then at places spread over a block. */
HR_INLINE uint32_t guessed_state(const hr_jpeg_job *job, uint32_t guess) {
    uint32_t period = job->table_period, places = hr_divide_up(job->guesses, period);
    return walk_state(0, guess / period * 64 / places, guess % period);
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
        jpeg_walk walk = walk_piece(&w, piece);
        if (job->guesses > 1)
            jpeg_guesses(job)[first + i] = walk;
        if (guess == 0)
            adopt_walk(job, piece, walk);
    }
}

HR_LIMITED_PASS(hr_jpeg_guess_pass, hr_jpeg_job, table_space, WALK_THREADS, 40, count_guess_groups,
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
            queued.walk = walk_piece(&w, queued.piece);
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
    uint32_t pieces = jpeg_piece_count(job), serial_bits = 0, walks = 0;
    load_tables(job, &space->tables);
    for (queue_unsettled(job, space); space->queued; queue_unsettled(job, space)) {
        if (serial_bits >= MAX_SERIAL_BITS || walks > MAX_WALKS_A_PIECE * (pieces + WALK_THREADS))
            break;
        serial_bits += space->guessed ? LOOK_UP_BITS : job->piece_bits;
        walks += space->guessed ? 0 : space->queued;
        settle_queued(job, space);
    }
    uint32_t blocks = hr_block_scan(jpeg_first_blocks(job), pieces, &space->scan);
    HR_PARALLEL_FOR (i, 1)
        jpeg_progress_of(job)->unsettled = space->queued || blocks < job->block_count;
}

HR_LIMITED_PASS(hr_jpeg_settle_pass, hr_jpeg_job, settle_space, WALK_THREADS, 40, one_block,
                settle_pieces);
