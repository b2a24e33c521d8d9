/* What the JPEG passes hand to each other, in the job's scratch memory. */
#pragma once

#include "codecs/jpeg/arithmetic.h"
#include "codecs/jpeg/job.h"
#include "kernels/block.h"

enum {
    JPEG_THREADS = 256,
    JPEG_CHUNK_BYTES = 16384, /* of the file, for one block of the unstuffing passes */
    JPEG_DC_GROUP = 1024,     /* blocks of the image, for one thread block of the DC pass */
    JPEG_QUICK_BITS = 10,
    /* A hop passes over several symbols with one look-up. All but its last together advance by less
     * than this, so a hop that starts this far from a block's end cannot take a symbol of the next
     * block. */
    JPEG_HOP_MARGIN = 6,
    /* The longest codes are the highest. So many of the highest 16-bit values have their own entry
     * in a table of hops, where the rest share one for each JPEG_QUICK_BITS. */
    JPEG_HOP_TAIL = 1024,
    JPEG_HOP_HEAD = (65536 - JPEG_HOP_TAIL) >> (16 - JPEG_QUICK_BITS),
    JPEG_HOP_ENTRIES = JPEG_HOP_HEAD + JPEG_HOP_TAIL,
    /* Room after the stream: the CPU looks for its end only after each MCU. */
    JPEG_STREAM_SLACK = HR_JPEG_MAX_BLOCKS_IN_MCU * 256 + 16,
    JPEG_PLANE_SLACK = 4, /* a quad of pixels that is partly outside the region may read this far */
    /* libjpeg-turbo's SIMD transform adds pairs of values in 16 bits. No real image comes near the
     * point where that wraps, so a stream that does is left to it. */
    JPEG_LARGEST_SAFE_VALUE = 16383,
};

/* At the start of the scratch memory. Each flag is set by one pass and read only by later ones, so
 * that all threads of a block agree on it. */
typedef struct jpeg_progress {
    uint32_t stream_bits;
    uint32_t bad_markers, unsettled, bad_codes, bad_values;
} jpeg_progress;

typedef struct jpeg_chunk {
    uint32_t kept_bytes, restarts, has_end;
} jpeg_chunk;

/* A symbol is described by 16 bits: the bits that it takes up with its value (5), the value's bits
 * (4), and how far it moves along the zig-zag (7). */
typedef struct __attribute__((aligned(16))) jpeg_table {
    uint16_t quick[1 << JPEG_QUICK_BITS]; /* 0 where the code is longer */
    uint32_t limits[17]; /* the next 16 bits are below limits[n] if the code has at most n */
    int32_t first_symbol[17];
    uint16_t symbols[256];
} jpeg_table;

/* For a walk that wants no values, a hop describes as many symbols as one look-up can tell, as if
 * they were one. An entry is 0 if it can tell none. jpeg_hop_index gives the index. */
typedef struct __attribute__((aligned(16))) jpeg_hop_tables {
    uint16_t first[JPEG_HOP_ENTRIES]; /* from a block's start */
    uint16_t middle[JPEG_HOP_ENTRIES];
    uint16_t last[JPEG_HOP_ENTRIES]; /* single symbols, for within JPEG_HOP_MARGIN of its end */
} jpeg_hop_tables;

typedef struct jpeg_component_tables {
    jpeg_table dc, ac;
    jpeg_hop_tables hops;
} jpeg_component_tables;

typedef struct __attribute__((aligned(4))) jpeg_dc_note {
    uint16_t sum;  /* of the differences in a block's group, up to and with its own */
    uint16_t bits; /* of its DC symbol */
} jpeg_dc_note;

enum { JPEG_NOT_WALKED = 0xFFFF }; /* no real state has this value */

/* The result of decoding a piece from one entry state. */
typedef struct __attribute__((aligned(8))) jpeg_walk {
    uint16_t entry, exit;
    uint32_t blocks; /* that start in the piece */
} jpeg_walk;

typedef struct jpeg_queued {
    jpeg_walk walk;
    uint32_t piece;
} jpeg_queued;

/* Defines jpeg_NAME(job), the address of an array. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define JPEG_ARRAY(type, name)                                                                     \
    HR_INLINE type *jpeg_##name(const hr_jpeg_job *job) {                                          \
        return (type *)(job->base.scratch + job->at.name);                                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

JPEG_ARRAY(jpeg_component_tables, tables) /* at each component's `table_owner` */
JPEG_ARRAY(jpeg_chunk, chunks)
JPEG_ARRAY(uint32_t, words)         /* the unstuffed stream */
JPEG_ARRAY(uint32_t, interval_ends) /* in bits */
JPEG_ARRAY(uint16_t, entries)       /* the state that each piece was last walked from */
JPEG_ARRAY(uint16_t, exits)
JPEG_ARRAY(jpeg_walk, guesses)     /* for each piece, if it has more than one */
JPEG_ARRAY(jpeg_queued, queue)     /* the pieces to walk again */
JPEG_ARRAY(uint32_t, first_blocks) /* each piece's count of blocks, then their running sum */
JPEG_ARRAY(uint32_t, block_starts) /* in bits */
JPEG_ARRAY(jpeg_dc_note, dc_notes) /* for each component's blocks */
JPEG_ARRAY(uint32_t, dc_totals)    /* for each component's groups, then their running sum */

HR_INLINE uint32_t jpeg_most_dc_groups(const hr_jpeg_job *job) {
    return hr_divide_up(job->needed_blocks, JPEG_DC_GROUP);
}

HR_INLINE jpeg_progress *jpeg_progress_of(const hr_jpeg_job *job) {
    return (jpeg_progress *)job->base.scratch;
}

HR_INLINE bool jpeg_is_settled(const hr_jpeg_job *job) {
    return !jpeg_progress_of(job)->bad_markers && !jpeg_progress_of(job)->unsettled;
}

HR_INLINE bool jpeg_is_indexed(const hr_jpeg_job *job) {
    return jpeg_is_settled(job) && !jpeg_progress_of(job)->bad_codes;
}

HR_INLINE uint32_t jpeg_piece_count(const hr_jpeg_job *job) {
    return hr_divide_up(jpeg_progress_of(job)->stream_bits, job->piece_bits);
}

HR_INLINE const uint8_t *jpeg_file(const hr_jpeg_job *job) {
    return (const uint8_t *)job->base.input[0];
}

HR_INLINE uint32_t jpeg_plane_stride(const hr_jpeg_component *component) {
    return 8 * (uint32_t)(component->blocks.right - component->blocks.left);
}

HR_TABLE uint8_t jpeg_natural_order[64] = {
    0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,  12, 19, 26, 33, 40, 48,
    41, 34, 27, 20, 13, 6,  7,  14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23,
    30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63,
};

HR_INLINE uint32_t jpeg_quantizer(const hr_jpeg_job *job, const hr_jpeg_component *c,
                                  uint32_t zigzag) {
    const uint8_t *bytes =
        jpeg_file(job) + c->quantizers_at + (c->wide_quantizers ? 2 * zigzag : zigzag);
    return c->wide_quantizers ? (uint32_t)bytes[0] << 8 | bytes[1] : bytes[0];
}
