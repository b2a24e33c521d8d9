#include "codecs/image/gif_lzw.h"

enum { MAX_CODE_BITS = 12, MAX_CODES = 1 << MAX_CODE_BITS, NO_CODE = -1 };

typedef struct bit_reader {
    hr_bytes rest;
    int left_in_block;
    uint32_t bits;
    int count;
} bit_reader;

/* An empty block ends the data only if a frame, an extension or the trailer follows it. */
static bool is_at_end(const bit_reader *r) {
    return !r->rest.size || (!r->left_in_block && (HR_BYTES_HAVE(r->rest, 0, "\0,") ||
                                                   HR_BYTES_HAVE(r->rest, 0, "\0!") ||
                                                   HR_BYTES_HAVE(r->rest, 0, "\0;")));
}

static int read_code(bit_reader *r, int width) {
    for (; r->count < width; r->rest = hr_bytes_after(r->rest, 1)) {
        if (is_at_end(r))
            return NO_CODE;
        if (!r->left_in_block) {
            r->left_in_block = r->rest.data[0];
            continue;
        }
        r->bits |= (uint32_t)r->rest.data[0] << r->count;
        r->count += 8;
        r->left_in_block--;
    }
    int code = (int)(r->bits & ((1U << width) - 1));
    r->bits >>= width;
    r->count -= width;
    return code;
}

/* A code stands for a run of indices that have already been written. A frame has fewer than 2^32
 * indices. */
typedef struct run {
    uint32_t start, length;
} run;

/* Byte by byte, since the run's last index may be the first that is written here. */
static uint32_t repeat(uint8_t *indices, run source, size_t at, size_t wanted) {
    uint32_t length = source.length < wanted - at ? source.length : (uint32_t)(wanted - at);
    for (size_t i = 0; i < length; i++)
        indices[at + i] = indices[source.start + i];
    return length;
}

hr_error *hr_gif_decompress(hr_bytes data, uint8_t *indices, size_t wanted, size_t *count) {
    int literal_bits = data.data[0];
    if (literal_bits < 1 || literal_bits > MAX_CODE_BITS)
        return hr_fail(HR_ERROR_DATA, "the GIF's code size is %d, not from 1 to 12", literal_bits);
    bit_reader reader = {hr_bytes_after(data, 1)};
    run table[MAX_CODES], previous = {0};
    int clear = 1 << literal_bits, end = clear + 1, next = end + 1, width = literal_bits + 1;
    size_t at = 0;
    for (int code; at < wanted && (code = read_code(&reader, width)) != NO_CODE && code != end;) {
        if (code == clear) {
            next = end + 1;
            width = literal_bits + 1;
            previous.length = 0;
            continue;
        }
        if (previous.length && next < MAX_CODES) {
            table[next++] = (run){previous.start, previous.length + 1};
            width += next == 1 << width && width < MAX_CODE_BITS;
        }
        if (code >= next)
            return hr_fail_undecodable(&hr_gif_codec, "its compressed pixels are damaged");
        previous = (run){(uint32_t)at, 1};
        if (code < clear)
            indices[at] = (uint8_t)code;
        else
            previous.length = repeat(indices, table[code], at, wanted);
        at += previous.length;
    }
    *count = at;
    return NULL;
}
