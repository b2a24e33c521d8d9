/* Pass 1: decode the deflate stream, with a thread block for each file. Literals go to their places
 * in the filtered image. A match is only marked, and described in its own first three bytes. */
#include "codecs/image/png/gpu/header.h"

/* A walk's exit is the position of a bit, plus WALK_ENDED after a block's last symbol. */
enum { WALK_ENDED = 1 << 30, WALK_FAILED = INT32_MAX };

typedef struct inflate_space {
    deflate_window window;
    deflate_codes codes;
    uint32_t entries[DEFLATE_PIECES], exits[DEFLATE_PIECES]; /* of each piece's walk */
    uint32_t sizes[DEFLATE_PIECES];                          /* the bytes that it stands for */
    bool is_stale[DEFLATE_PIECES];                           /* its entry has changed since */
    /* Rounds use the two sets in turn, so that one can be reset while the other is read. */
    uint32_t first_stale[2], first_ended[2];
    uint32_t reaches_too_far;
    hr_scan_space scan;
} inflate_space;

/* It is the same in every thread. */
typedef struct inflate_state {
    uint32_t bit, written;
    int rounds_left; /* which bounds the time that any file can take */
} inflate_state;

typedef struct deflate_match {
    uint32_t length, distance;
    uint32_t end; /* the bit after it, or WALK_FAILED */
} deflate_match;

/* Each symbol stands for a range of values, and extra bits choose within it. */
HR_INLINE deflate_match read_deflate_match(const inflate_space *space, uint32_t symbol,
                                           uint32_t bit) {
    deflate_match match = {0, 0, WALK_FAILED};
    if (symbol >= DEFLATE_LENGTH_SYMBOLS)
        return match;
    const uint32_t range = symbol - (DEFLATE_END_OF_BLOCK + 1),
                   bits = deflate_peek(&space->window, bit);
    const uint32_t extra = range < 8 || range == 28 ? 0 : range / 4 - 1;
    match.length = 3 +
                   (range < 8     ? range
                    : range == 28 ? 255
                                  : (4 + range % 4) << extra) +
                   deflate_low_bits(bits, extra);
    const uint32_t found = deflate_decode(&space->codes.distances, bits >> extra), far = found >> 4;
    if (far >= DEFLATE_DISTANCE_SYMBOLS)
        return match;
    const uint32_t far_extra = far < 4 ? 0 : far / 2 - 1;
    bit += extra + found % 16;
    match.distance = 1 + (far < 4 ? far : (2 + far % 2) << far_extra) +
                     deflate_low_bits(deflate_peek(&space->window, bit), far_extra);
    match.end = bit + far_extra;
    return match;
}

HR_INLINE void mark_deflate_match(const hr_png_job *job, uint32_t place, deflate_match match,
                                  inflate_space *space) {
    uint8_t *to = hr_png_filtered(job) + place;
    to[0] = (uint8_t)(match.length - 3);
    to[1] = (uint8_t)(match.distance - 1);
    to[2] = (uint8_t)((match.distance - 1) >> 8);
    hr_atomic_or(&hr_png_marks(job)[place / 32], 1U << place % 32);
    if (match.distance > place)
        hr_atomic_or(&space->reaches_too_far, 1);
}

/* Goes through the symbols that start in [bit, end), and returns the exit. `place` moves on by
 * their bytes. */
HR_INLINE uint32_t walk_deflate_piece(const hr_png_job *job, inflate_space *space, uint32_t bit,
                                      uint32_t end, uint32_t *place, bool writes) {
    uint8_t *const filtered = hr_png_filtered(job);
    while (bit < end) {
        const uint32_t found =
            deflate_decode(&space->codes.literals, deflate_peek(&space->window, bit));
        const uint32_t symbol = found >> 4;
        bit += found % 16;
        if (symbol < DEFLATE_END_OF_BLOCK) {
            if (writes)
                filtered[*place] = (uint8_t)symbol;
            ++*place;
        } else if (symbol == DEFLATE_END_OF_BLOCK) {
            bit |= WALK_ENDED;
        } else {
            const deflate_match match = read_deflate_match(space, symbol, bit);
            if (writes)
                mark_deflate_match(job, *place, match, space);
            *place += match.length;
            bit = match.end;
        }
    }
    return bit;
}

/* Each piece is walked from its own start, which is only a guess, and then again from wherever the
 * one before it stopped, until they agree. Huffman codes soon fall into step, so few rounds do it.
 * Returns how many pieces belong to this deflate block, or 0 if that takes too long. */
HR_INLINE uint32_t settle_deflate_pieces(const hr_png_job *job, inflate_state *state,
                                         inflate_space *space) {
    const uint32_t start = state->bit;
    const uint32_t count = (uint32_t)hr_min(
        DEFLATE_PIECES, (int)((8 * job->stream_bytes - start) / DEFLATE_PIECE_BITS + 1));
    HR_PARALLEL_FOR (i, count) {
        space->entries[i] = start + i * DEFLATE_PIECE_BITS;
        space->is_stale[i] = true;
    }
    for (int turn = 0; state->rounds_left-- > 0; turn ^= 1) {
        HR_PARALLEL_FOR (i, count)
            if (space->is_stale[i]) {
                uint32_t size = 0;
                space->exits[i] =
                    walk_deflate_piece(job, space, space->entries[i],
                                       start + (i + 1) * DEFLATE_PIECE_BITS, &size, false);
                space->sizes[i] = size;
            }
        HR_PARALLEL_FOR (i, 1) {
            space->first_stale[turn] = count;
            space->first_ended[turn] = count - 1;
        }
        hr_barrier();
        HR_PARALLEL_FOR (i, count) {
            const uint32_t entry = i ? space->exits[i - 1] : start;
            space->is_stale[i] = entry < WALK_ENDED && entry != space->entries[i];
            if (space->is_stale[i]) {
                space->entries[i] = entry;
                hr_atomic_min(&space->first_stale[turn], i);
            }
            if (space->exits[i] >= WALK_ENDED)
                hr_atomic_min(&space->first_ended[turn], i);
        }
        hr_barrier();
        if (space->first_stale[turn] > space->first_ended[turn])
            return space->first_ended[turn] + 1;
    }
    return 0;
}

/* Decodes the symbols after a block's header, a window at a time. */
HR_INLINE bool inflate_symbols(const hr_png_job *job, inflate_state *state, inflate_space *space) {
    while (state->bit < 8 * job->stream_bytes) {
        const uint32_t count = settle_deflate_pieces(job, state, space);
        if (!count || space->exits[count - 1] == WALK_FAILED)
            return false;
        const uint32_t exit = space->exits[count - 1];
        const uint32_t size = hr_block_scan(space->sizes, count, &space->scan);
        if (size > hr_png_filtered_bytes(job) - state->written)
            return false;
        HR_PARALLEL_FOR (i, count) {
            uint32_t place = state->written + space->sizes[i];
            walk_deflate_piece(job, space, space->entries[i],
                               state->bit + (i + 1) * DEFLATE_PIECE_BITS, &place, true);
        }
        state->written += size;
        state->bit = exit % WALK_ENDED;
        if (exit >= WALK_ENDED)
            return true;
        deflate_load_window(job, state->bit, &space->window);
    }
    return false;
}

/* It starts at a whole byte, with its size and that size's complement. */
HR_INLINE bool copy_stored_block(const hr_png_job *job, inflate_state *state,
                                 const deflate_window *window) {
    const uint32_t start = hr_divide_up(state->bit, 8) + 4,
                   sizes = deflate_peek(window, 8 * (start - 4));
    const uint32_t size = sizes & 0xFFFF;
    if (size != ~sizes >> 16 || start + size > job->stream_bytes ||
        size > hr_png_filtered_bytes(job) - state->written)
        return false;
    HR_PARALLEL_FOR (i, size)
        hr_png_filtered(job)[state->written + i] = deflate_stream(job)[start + i];
    state->written += size;
    state->bit = 8 * (start + size);
    return state->rounds_left-- > 0;
}

HR_INLINE bool inflate_blocks(const hr_png_job *job, inflate_state *state, inflate_space *space) {
    enum { STORED, FIXED_CODES, OWN_CODES };
    for (bool is_last = false; !is_last;) {
        deflate_load_window(job, state->bit, &space->window);
        const uint32_t bits = deflate_peek(&space->window, state->bit), kind = (bits >> 1) % 4;
        is_last = bits % 2;
        state->bit += 3;
        if (kind == STORED) {
            if (!copy_stored_block(job, state, &space->window))
                return false;
            continue;
        }
        state->bit = kind == FIXED_CODES ? deflate_use_fixed_codes(state->bit, &space->codes)
                     : kind == OWN_CODES
                         ? deflate_read_codes(&space->window, state->bit, &space->codes)
                         : 0;
        if (!state->bit || !inflate_symbols(job, state, space))
            return false;
    }
    return true;
}

HR_INLINE void inflate_png(const hr_png_job *job, uint32_t block, inflate_space *space) {
    enum { HEADER_BITS = 16, CHECKSUM_BYTES = 4, LEAST_ROUNDS = 512, BYTES_PER_ROUND = 256 };
    inflate_state state = {HEADER_BITS, 0,
                           (int)(LEAST_ROUNDS + job->stream_bytes / BYTES_PER_ROUND)};
    HR_PARALLEL_FOR (i, hr_png_mark_words(job))
        hr_png_marks(job)[i] = 0;
    HR_PARALLEL_FOR (i, 1)
        space->reaches_too_far = 0;
    const bool has_ended = inflate_blocks(job, &state, space);
    hr_barrier();
    HR_PARALLEL_FOR (i, 1) {
        const uint32_t end = hr_divide_up(state.bit, 8);
        hr_png_progress progress = {has_ended && !space->reaches_too_far &&
                                        state.written == hr_png_filtered_bytes(job) &&
                                        end + CHECKSUM_BYTES <= job->stream_bytes,
                                    0};
        for (uint32_t byte = 0; progress.is_sound && byte < CHECKSUM_BYTES; byte++)
            progress.checksum = progress.checksum << 8 | deflate_stream(job)[end + byte];
        *hr_png_progress_of(job) = progress;
    }
}

HR_PASS(hr_png_inflate_pass, hr_png_job, inflate_space, DEFLATE_PIECES, hr_png_one_block,
        inflate_png);
