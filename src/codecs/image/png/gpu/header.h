/* The part of a deflate stream that is in shared memory, and the header of a deflate block. */
#pragma once

#include "codecs/image/png/gpu/codes.h"
#include "codecs/image/png/gpu/job.h"

enum {
    /* A piece is one thread's part of the stream. An odd size spreads them over the banks. */
    DEFLATE_PIECE_WORDS = 9,
    DEFLATE_PIECES = 512,
    DEFLATE_PIECE_BITS = 32 * DEFLATE_PIECE_WORDS,
    /* Before the pieces there is room for the longest header, and after them for a match. */
    DEFLATE_WINDOW_WORDS = DEFLATE_PIECES * DEFLATE_PIECE_WORDS + 160,
    DEFLATE_END_OF_BLOCK = 256,
    DEFLATE_LENGTH_SYMBOLS = 286, /* with the literals, and the end of the block */
    DEFLATE_DISTANCE_SYMBOLS = 30,
    DEFLATE_HEADER_SYMBOLS = 19,
};

typedef struct deflate_window {
    uint32_t words[DEFLATE_WINDOW_WORDS];
    uint32_t first_word; /* in the stream */
} deflate_window;

HR_INLINE const uint8_t *deflate_stream(const hr_png_job *job) {
    return (const uint8_t *)job->base.input[0] + job->stream_at;
}

/* Loads the stream from `bit` on, with zeros past its end. It has a barrier at each end. */
HR_INLINE void deflate_load_window(const hr_png_job *job, uint32_t bit, deflate_window *window) {
    const uint32_t *words = (const uint32_t *)deflate_stream(job);
    const uint32_t first = bit / 32, count = hr_divide_up(job->stream_bytes, 4);
    hr_barrier();
    HR_PARALLEL_FOR (i, DEFLATE_WINDOW_WORDS)
        window->words[i] = first + i < count ? words[first + i] : 0;
    HR_PARALLEL_FOR (i, 1)
        window->first_word = first;
    hr_barrier();
}

/* The 32 bits from `bit` on, with the first lowest. */
HR_INLINE uint32_t deflate_peek(const deflate_window *window, uint32_t bit) {
    const uint32_t *words = window->words + (bit / 32 - window->first_word);
    return hr_funnel_right(words[1], words[0], bit);
}

HR_INLINE uint32_t deflate_low_bits(uint32_t bits, uint32_t count) {
    return bits & ((1U << count) - 1);
}

typedef struct deflate_codes {
    deflate_code literals, distances;           /* the first is also for the matches' lengths */
    uint8_t lengths[DEFLATE_MOST_SYMBOLS + 32]; /* of the words of the one, and then the other */
    uint32_t header_end;                        /* 0 if it is damaged */
} deflate_codes;

/* The lengths are themselves coded, and symbols from 16 on repeat one. Returns the bit after them,
 * or 0. */
HR_INLINE uint32_t deflate_read_lengths(const deflate_window *window, uint32_t bit,
                                        const deflate_code *code, uint8_t *lengths,
                                        uint32_t count) {
    for (uint32_t i = 0; i < count;) {
        const uint32_t bits = deflate_peek(window, bit), found = deflate_decode(code, bits);
        const uint32_t symbol = found >> 4, extra = symbol < 16 ? 0 : symbol < 18 ? symbol - 14 : 7;
        const uint32_t least = symbol < 16 ? 1 : symbol < 18 ? 3 : 11;
        const uint32_t end = i + least + deflate_low_bits(bits >> found % 16, extra);
        if (end > count || (symbol == 16 && !i))
            return 0;
        for (const uint32_t length = symbol < 16    ? symbol
                                     : symbol == 16 ? lengths[i - 1]
                                                    : 0;
             i < end; i++)
            lengths[i] = (uint8_t)length;
        bit += found % 16 + extra;
    }
    return bit;
}

/* Every thread calls these two. They return the bit after the header, or 0 if it is damaged. */

HR_INLINE uint32_t deflate_read_codes(const deflate_window *window, uint32_t bit,
                                      deflate_codes *codes) {
    const uint32_t bits = deflate_peek(window, bit), literals = 257 + bits % 32,
                   distances = 1 + (bits >> 5) % 32, stated = 4 + (bits >> 10) % 16;
    if (literals > DEFLATE_LENGTH_SYMBOLS || distances > DEFLATE_DISTANCE_SYMBOLS)
        return 0;
    /* They come in the order 16, 17, 18, 0, and then outwards from the middle: 8, 7, 9, 6... */
    HR_PARALLEL_FOR (i, DEFLATE_HEADER_SYMBOLS) {
        const uint32_t symbol = i < 3 ? 16 + i : i == 3 ? 0 : i % 2 ? 9 - i / 2 : 6 + i / 2;
        codes->lengths[symbol] =
            (uint8_t)(i < stated ? deflate_peek(window, bit + 14 + 3 * i) % 8 : 0);
    }
    hr_barrier();
    if (!deflate_build_code(&codes->distances, codes->lengths, DEFLATE_HEADER_SYMBOLS, false))
        return 0;
    HR_PARALLEL_FOR (i, 1)
        codes->header_end = deflate_read_lengths(window, bit + 14 + 3 * stated, &codes->distances,
                                                 codes->lengths, literals + distances);
    hr_barrier();
    const bool is_sound =
        codes->header_end &&
        deflate_build_code(&codes->literals, codes->lengths, literals, false) &&
        deflate_build_code(&codes->distances, codes->lengths + literals, distances, true);
    return is_sound ? codes->header_end : 0;
}

HR_INLINE uint32_t deflate_use_fixed_codes(uint32_t bit, deflate_codes *codes) {
    HR_PARALLEL_FOR (i, sizeof codes->lengths)
        codes->lengths[i] = i < 144                    ? 8
                            : i < 256                  ? 9
                            : i < 280                  ? 7
                            : i < DEFLATE_MOST_SYMBOLS ? 8
                                                       : 5;
    hr_barrier();
    deflate_build_code(&codes->literals, codes->lengths, DEFLATE_MOST_SYMBOLS, false);
    deflate_build_code(&codes->distances, codes->lengths + DEFLATE_MOST_SYMBOLS, 32, false);
    return bit;
}
