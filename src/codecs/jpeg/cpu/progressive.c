/* Huffman decoding of progressive scans. To follow the stream, a block needs only a mask of its
 * values that are not 0, so values are kept for the region's blocks alone. */
#include "codecs/jpeg/cpu/bits.h"
#include "codecs/jpeg/cpu/planes.h"
#include "codecs/jpeg/cpu/unstuff.h"

#include <stdlib.h>

enum { QUICK_BITS = 9, MOST_VALUE_BITS = 14 };

/* An entry has the code's length in its high byte, and the symbol in its low byte. */
typedef struct code_table {
    uint16_t quick[1 << QUICK_BITS]; /* 0 where the code is longer */
    const uint8_t *counts;
    uint32_t first_long_code, first_long_index;
} code_table;

typedef int16_t block_values[64];

typedef struct plane {
    hr_rect kept; /* empty if the component is not wanted */
    int columns;  /* of blocks, in a scan of its own */
    uint64_t *masks;
    block_values *values;
} plane;

typedef struct decoder {
    const hr_jpeg_job *job;
    const hr_jpeg_scan *scan;
    plane planes[3];
    code_table tables[3];
    uint8_t stored_index[64];
    size_t stream_bits;
    block_values unwanted;
    bool damaged;
} decoder;

static void build_table(code_table *table, const uint8_t *counts) {
    uint32_t place = 0, index = 0;
    for (int length = 1; length <= QUICK_BITS; length++)
        for (int k = 0; k < counts[length - 1]; k++, index++)
            for (uint32_t past = place + (1 << (QUICK_BITS - length)); place < past; place++)
                table->quick[place] = (uint16_t)(length << 8 | counts[16 + index]);
    memset(table->quick + place, 0, sizeof table->quick - place * sizeof(uint16_t));
    table->counts = counts;
    table->first_long_code = 2 * place;
    table->first_long_index = index;
}

static __attribute__((noinline)) unsigned find_long_code(decoder *d, const code_table *table,
                                                         uint64_t buffer) {
    uint32_t first = table->first_long_code, index = table->first_long_index;
    for (unsigned length = QUICK_BITS + 1; length <= 16; length++) {
        uint32_t offset = (uint32_t)(buffer >> (64 - length)) - first,
                 count = table->counts[length - 1];
        if (offset < count)
            return length << 8 | table->counts[16 + index + offset];
        first = 2 * (first + count);
        index += count;
    }
    d->damaged = true;
    return 16 << 8;
}

/* Decodes one symbol, and leaves at least 40 bits in the reader. */
ALWAYS_INLINE unsigned take_byte(decoder *d, const code_table *table, bit_reader *r) {
    refill(r);
    unsigned code = table->quick[r->buffer >> (64 - QUICK_BITS)];
    if (__builtin_expect(!code, 0))
        code = find_long_code(d, table, r->buffer);
    drop(r, code >> 8);
    return code & 255;
}

ALWAYS_INLINE uint64_t take_bits(bit_reader *r, unsigned count) {
    uint64_t bits = r->buffer >> 1 >> (63 - count);
    drop(r, count);
    return bits;
}

ALWAYS_INLINE int take_signed(bit_reader *r, unsigned count) {
    int raw = (int)take_bits(r, count), mask = (1 << count) - 1;
    return raw > mask >> 1 ? raw : raw - mask;
}

ALWAYS_INLINE int16_t *values_at(decoder *d, const plane *p, int row, int column) {
    hr_rect kept = p->kept;
    if (row < kept.top || row >= kept.bottom || column < kept.left || column >= kept.right)
        return d->unwanted;
    return p->values[(size_t)(row - kept.top) * (size_t)(kept.right - kept.left) +
                     (size_t)(column - kept.left)];
}

static bool is_in_order(const decoder *d, const bit_reader *r) {
    return !d->damaged && bits_taken(r, (const uint8_t *)jpeg_words(d->job)) <= d->stream_bits;
}

ALWAYS_INLINE void take_dc(decoder *d, bit_reader *r, int slot, uint32_t *sum, int16_t *values) {
    if (d->scan->refines) {
        refill(r);
        values[0] = (int16_t)(values[0] | take_bits(r, 1) << d->scan->shift);
    } else {
        *sum += (uint32_t)take_signed(r, take_byte(d, &d->tables[slot], r));
        values[0] = (int16_t)(*sum << d->scan->shift);
    }
}

/* In a scan of one component, an MCU is one block. */
static bool decode_dc_scan(decoder *d, bit_reader r) {
    const hr_jpeg_job *job = d->job;
    const int count = d->scan->component_count, *components = d->scan->components;
    const plane *first = &d->planes[components[0]];
    int rows = count == 1 ? first->kept.bottom
                          : (int)(job->needed_blocks / job->blocks_in_mcu / job->mcus_across);
    int columns = count == 1 ? first->columns : (int)job->mcus_across;
    uint32_t sums[3] = {0};
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++) {
            for (int i = 0; i < count; i++) {
                const hr_jpeg_component *c = &job->components[components[i]];
                int down = count == 1 ? 1 : c->blocks_down,
                    across = count == 1 ? 1 : c->blocks_across;
                for (int y = 0; y < down; y++)
                    for (int x = 0; x < across; x++)
                        take_dc(d, &r, i, &sums[i],
                                values_at(d, &d->planes[components[i]], row * down + y,
                                          column * across + x));
            }
            if (!is_in_order(d, &r))
                return false;
        }
    }
    return true;
}

/* Decodes a block of a band's first scan. This and refine_ac return how many of the following
 * blocks an end-of-band run covers. */
ALWAYS_INLINE uint32_t take_first_ac(decoder *d, bit_reader *r, uint64_t *mask, int16_t *values) {
    const unsigned last = (unsigned)d->scan->last, shift = (unsigned)d->scan->shift;
    for (unsigned k = (unsigned)d->scan->first; k <= last; k++) {
        unsigned byte = take_byte(d, d->tables, r), run = byte >> 4, size = byte & 15;
        if (!size && run < 15)
            return (1U << run) + (uint32_t)take_bits(r, run) - 1;
        k += run;
        if (!size)
            continue;
        if (k > last || size + shift > MOST_VALUE_BITS) {
            d->damaged = true;
            break;
        }
        values[d->stored_index[k]] = (int16_t)(take_signed(r, size) * (1 << shift));
        *mask |= 1ULL << k;
    }
    return 0;
}

/* Appends one correction bit for each coefficient in the mask `passed`. The reader must hold at
 * least 24 bits. */
ALWAYS_INLINE void take_corrections(bit_reader *r, uint64_t passed, uint64_t *corrections) {
    unsigned count = (unsigned)__builtin_popcountll(passed);
    for (; __builtin_expect(count > 24, 0); count -= 24) {
        *corrections = *corrections << 24 | take_bits(r, 24);
        refill(r);
    }
    *corrections = *corrections << count | take_bits(r, count);
}

ALWAYS_INLINE void apply_corrections(const decoder *d, int16_t *values, uint64_t old,
                                     uint64_t corrections) {
    corrections = corrections << 1 << (63 - __builtin_popcountll(old));
    for (int step = 1 << d->scan->shift; old; old &= old - 1, corrections *= 2) {
        int16_t *value = &values[d->stored_index[__builtin_ctzll(old)]];
        *value =
            (int16_t)(*value + (((*value >> 15) | 1) * step & (int)((int64_t)corrections >> 63)));
    }
}

/* Decodes a block of a refinement scan. A run counts only the coefficients that are still 0. Each
 * other coefficient that it passes has a correction bit in the stream. */
ALWAYS_INLINE uint32_t refine_ac(decoder *d, bit_reader *r, uint64_t *mask, int16_t *values,
                                 uint32_t empty) {
    const uint64_t band = (~0ULL >> (63 - d->scan->last)) & (~0ULL << d->scan->first),
                   old = *mask & band;
    const int step = 1 << d->scan->shift;
    uint64_t ahead = band, corrections = 0, fresh = 0;
    while (!empty && ahead) {
        unsigned byte = take_byte(d, d->tables, r), run = byte >> 4, size = byte & 15;
        if (!size && run < 15) {
            empty = (1U << run) + (uint32_t)take_bits(r, run);
            break;
        }
        uint64_t zeros = ahead & ~old, sign = take_bits(r, size & 1);
        for (; run; run--)
            zeros &= zeros - 1;
        uint64_t reached = zeros ^ (zeros - 1);
        take_corrections(r, old & ahead & reached, &corrections);
        ahead &= ~reached;
        if (__builtin_expect(size == 1 && zeros, 1)) {
            values[d->stored_index[__builtin_ctzll(zeros)]] = (int16_t)((2 * (int)sign - 1) * step);
            fresh |= zeros & reached;
        } else {
            d->damaged |= size > 0;
        }
    }
    refill(r);
    take_corrections(r, old & ahead, &corrections);
    if (values != d->unwanted)
        apply_corrections(d, values, old, corrections);
    *mask |= fresh;
    return empty - (empty > 0);
}

static bool decode_ac_scan(decoder *d, bit_reader r) {
    const plane *p = &d->planes[d->scan->components[0]];
    uint64_t *mask = p->masks;
    uint32_t empty = 0;
    for (int row = 0; row < p->kept.bottom; row++) {
        for (int column = 0; column < p->columns; column++, mask++) {
            if (d->scan->refines)
                empty = refine_ac(d, &r, mask, values_at(d, p, row, column), empty);
            else
                empty =
                    empty ? empty - 1 : take_first_ac(d, &r, mask, values_at(d, p, row, column));
            if (!is_in_order(d, &r))
                return false;
        }
    }
    return true;
}

static bool decode_scan(decoder *d, const hr_jpeg_scan *scan) {
    uint8_t *stream = (uint8_t *)jpeg_words(d->job), *to = stream;
    hr_bytes data = scan->data;
    hr_jpeg_unstuff(&to, &data);
    memset(to, 0, JPEG_STREAM_SLACK);
    d->stream_bits = 8 * (size_t)(to - stream);
    d->scan = scan;
    for (int i = 0; i < scan->component_count && scan->tables[i]; i++)
        build_table(&d->tables[i], scan->tables[i]);
    return (scan->first ? decode_ac_scan : decode_dc_scan)(d, (bit_reader){.next = stream});
}

static bool transform_plane(decoder *d, int component) {
    const hr_jpeg_component *c = &d->job->components[component];
    jpeg_quantizers quantizers;
    jpeg_load_quantizers(&quantizers, d->job, c, d->stored_index);
    for (int row = c->blocks.top; row < c->blocks.bottom; row++) {
        const jpeg_block_run run = {
            .coefficients = values_at(d, &d->planes[component], row, c->blocks.left),
            .samples = jpeg_sample_at(d->job, c, 8 * row, 8 * c->blocks.left),
            .coefficient_step = 64,
            .sample_step = 8,
            .row_stride = jpeg_plane_stride(c),
            .count = c->blocks.right - c->blocks.left,
        };
        if (!hr_jpeg_dispatch.transform_blocks(&run, &quantizers))
            return false;
    }
    return true;
}

/* Lays out the planes from `memory` on, and returns their size. With NULL, it only measures
 * them. */
static size_t place_planes(decoder *d, char *memory) {
    size_t used = 0;
    for (int i = 0; i < d->job->output_components; i++) {
        const hr_jpeg_component *c = &d->job->components[i];
        plane *p = &d->planes[i];
        *p = (plane){c->blocks, (c->width + 7) / 8};
        p->masks = memory ? (uint64_t *)(memory + used) : NULL;
        used += hr_align((size_t)p->kept.bottom * (size_t)p->columns * sizeof(uint64_t), 64);
        p->values = memory ? (block_values *)(memory + used) : NULL;
        used += (size_t)(p->kept.bottom - p->kept.top) * (size_t)(p->kept.right - p->kept.left) *
                sizeof(block_values);
    }
    return used;
}

bool hr_jpeg_decode_progressive(const hr_jpeg_job *job, const hr_jpeg_scans *scans) {
    decoder d = {job};
    hr_jpeg_dispatch.order_coefficients(d.stored_index);
    char *memory = calloc(place_planes(&d, NULL) + 1, 1);
    bool is_good = memory;
    place_planes(&d, memory);
    for (int i = 0; is_good && i < scans->count; i++)
        is_good = decode_scan(&d, &scans->items[i]);
    for (int i = 0; is_good && i < job->output_components; i++)
        is_good = transform_plane(&d, i);
    free(memory);
    return is_good;
}
