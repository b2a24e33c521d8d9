/* Pass 2: give the matches their bytes, and check the stream's checksum. A thread block goes
 * through a file a tile at a time, so whatever lies before the tile is final. */
#include "codecs/image/png/gpu/job.h"

enum {
    LINK_THREADS = 1024,
    MATCH_TILE = 8 * LINK_THREADS,
    /* A link is a byte's value, or else says where its value is. That is LINK_TO_TILE plus an
     * offset from the tile's start, which is at least -32,768. */
    LINK_IS_VALUE_BELOW = 256,
    LINK_TO_TILE = LINK_IS_VALUE_BELOW + 32768,
    ADLER_MODULUS = 65521,
};

typedef struct tile_match {
    int start, length, distance; /* it starts before the tile if it was cut at that tile's start */
} tile_match;

/* Successive rounds, or tiles, use the items of these arrays in turn, so that no thread writes what
 * a slower one has still to read. */
typedef struct link_space {
    uint16_t links[2][MATCH_TILE];
    tile_match cut[2]; /* the match that reaches into the tile, if it has a length */
    uint32_t has_links[3];
    uint32_t sums[2]; /* Adler-32's */
} link_space;

/* A match that overlaps itself repeats its source, so each byte links straight to that. The part of
 * it before the tile is final, and serves as the source of the rest. */
HR_INLINE void link_match(tile_match match, uint16_t *links) {
    const int begin = hr_max(match.start, 0), end = hr_min(match.start + match.length, MATCH_TILE);
    for (int i = begin, step = 0; i < end; i++, step = step + 1 < match.distance ? step + 1 : 0)
        links[i] = (uint16_t)(LINK_TO_TILE + begin - match.distance + step);
}

HR_INLINE void link_tile(const hr_png_job *job, uint32_t first, uint32_t size, link_space *space) {
    const uint8_t *tile = hr_png_filtered(job) + first;
    const uint32_t turn = first / MATCH_TILE % 2;
    HR_PARALLEL_FOR (i, hr_divide_up(size, 8)) {
        const uint64_t eight = ((const uint64_t *)tile)[i];
        HR_UNROLL
        for (uint32_t byte = 0; byte < 8; byte++)
            space->links[0][8 * i + byte] = (uint8_t)(eight >> 8 * byte);
    }
    HR_PARALLEL_FOR (i, 1)
        space->cut[!turn].length = 0;
    hr_barrier();
    HR_PARALLEL_FOR (i, hr_divide_up(size, 8)) {
        if (!i)
            link_match(space->cut[turn], space->links[0]);
        for (uint32_t marks = ((const uint8_t *)hr_png_marks(job))[first / 8 + i]; marks;
             marks &= marks - 1) {
            const uint32_t start = 8 * i + hr_lowest_bit(marks);
            tile_match match = {(int)start, 3 + tile[start],
                                1 + tile[start + 1] + 256 * tile[start + 2]};
            link_match(match, space->links[0]);
            match.start -= MATCH_TILE;
            if (match.start + match.length > 0)
                space->cut[!turn] = match;
        }
    }
}

/* Each round replaces a link with what it points to, which halves every chain. Returns which of
 * `links` then has only values. */
HR_INLINE uint32_t follow_links(const uint8_t *tile, uint32_t size, link_space *space) {
    HR_PARALLEL_FOR (i, 1)
        space->has_links[0] = 0;
    hr_barrier();
    for (uint32_t round = 0;; round++) {
        const uint16_t *links = space->links[round % 2];
        HR_PARALLEL_FOR (i, 1)
            space->has_links[(round + 1) % 3] = 0;
        HR_PARALLEL_FOR (thread, LINK_THREADS) {
            uint32_t any = 0;
            HR_UNROLL_BY_8
            for (uint32_t i = thread; i < size; i += LINK_THREADS) {
                /* NOLINTNEXTLINE(*uninitialized.Assign): link_tile has set all `size` links */
                const int link = links[i], offset = link - LINK_TO_TILE;
                any |= space->links[(round + 1) % 2][i] =
                    (uint16_t)(link < LINK_IS_VALUE_BELOW ? link
                               : offset < 0               ? tile[offset]
                                                          : links[offset]);
            }
            if (any >= LINK_IS_VALUE_BELOW)
                hr_atomic_or(&space->has_links[round % 3], 1);
        }
        hr_barrier();
        if (!space->has_links[round % 3])
            return (round + 1) % 2;
    }
}

/* Adler-32's second sum counts each byte as many times as there are bytes from it to the end. The
 * last word may reach past the image, into its padding. */
HR_INLINE void store_values(const hr_png_job *job, uint32_t first, uint32_t size,
                            const uint16_t *values, uint32_t sums[2]) {
    HR_PARALLEL_FOR (thread, LINK_THREADS) {
        uint32_t sum = 0, counted_down = 0;
        for (uint32_t at = 4 * thread; at < size; at += 4 * LINK_THREADS) {
            uint32_t word = 0;
            HR_UNROLL
            for (uint32_t byte = 0; byte < 4; byte++) {
                const uint32_t value = at + byte < size ? values[at + byte] : 0;
                word |= value << 8 * byte;
                sum += value;
                counted_down += value * (size - at - byte);
            }
            *(uint32_t *)(hr_png_filtered(job) + first + at) = word;
        }
        const uint32_t after = (hr_png_filtered_bytes(job) - first - size) % ADLER_MODULUS;
        hr_warp_add(&sums[0], sum);
        hr_warp_add(&sums[1], (sum * after + counted_down) % ADLER_MODULUS);
    }
}

HR_INLINE void fill_matches(const hr_png_job *job, uint32_t block, link_space *space) {
    const uint32_t bytes = hr_png_filtered_bytes(job);
    hr_png_progress *progress = hr_png_progress_of(job);
    if (!progress->is_sound)
        return;
    HR_PARALLEL_FOR (i, 1) {
        const tile_match none = {0, 0, 0};
        space->cut[0] = space->cut[1] = none;
        space->sums[0] = 1;
        space->sums[1] = bytes;
    }
    for (uint32_t first = 0; first < bytes; first += MATCH_TILE) {
        const uint32_t size = (uint32_t)hr_min(MATCH_TILE, (int)(bytes - first));
        link_tile(job, first, size, space);
        const uint32_t done = follow_links(hr_png_filtered(job) + first, size, space);
        store_values(job, first, size, space->links[done], space->sums);
        hr_barrier();
        HR_PARALLEL_FOR (i, 2)
            space->sums[i] %= ADLER_MODULUS;
    }
    hr_barrier();
    HR_PARALLEL_FOR (i, 1)
        progress->is_sound = (space->sums[1] << 16 | space->sums[0]) == progress->checksum;
}

HR_PASS(hr_png_matches_pass, hr_png_job, link_space, LINK_THREADS, hr_png_one_block, fill_matches);
