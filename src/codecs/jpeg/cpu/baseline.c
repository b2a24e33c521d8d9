/* Huffman decoding of a baseline scan on the CPU. Within a block, the only branch that depends on
 * the data is the loop's end. */
#include "codecs/jpeg/cpu/bits.h"
#include "codecs/jpeg/cpu/planes.h"
#include "codecs/jpeg/cpu/tables.h"

enum {
    /* Blocks are transformed in groups, so that their transforms overlap. */
    HELD_BLOCKS = 60,
    /* Two spare places follow a block's 64 coefficients, so that a store needs no test. The first
     * takes a value that runs past the block's end, which means damage. The second takes the dummy
     * value of an entry whose symbol is too long for the table. */
    OVERRUN = 64,
    NOWHERE,
};

typedef struct __attribute__((aligned(32))) held_block {
    int16_t at[NOWHERE + 1];
} held_block;

/* The tables and the DC predictor for one of the blocks of an MCU. */
typedef struct block_coding {
    const jpeg_host_table *dc_table, *ac_table;
    uint16_t *dc;
} block_coding;

typedef struct decoder {
    held_block blocks[HELD_BLOCKS];
    uint8_t stored_index[JPEG_TOO_LONG + 64];
    block_coding codings[HR_JPEG_MAX_BLOCKS_IN_MCU], *codings_end;
    bit_reader reader;
    const uint8_t *limit; /* a reader past this has left its interval */
    uint16_t dc[3];
    bool damaged;
    const hr_jpeg_job *job;
    hr_rect wanted; /* in MCUs */
    jpeg_quantizers quantizers[3];
    jpeg_host_table tables[HR_JPEG_MAX_TABLES];
} decoder;

static void want_component(decoder *d, int index) {
    const hr_jpeg_component *c = &d->job->components[index];
    jpeg_load_quantizers(&d->quantizers[index], d->job, c, d->stored_index);
    d->wanted.top = hr_min(d->wanted.top, c->blocks.top / c->blocks_down);
    d->wanted.left = hr_min(d->wanted.left, c->blocks.left / c->blocks_across);
    d->wanted.right = hr_max(d->wanted.right, (c->blocks.right - 1) / c->blocks_across + 1);
}

static void set_up(decoder *d, const hr_jpeg_job *job) {
    d->job = job;
    d->damaged = false;
    hr_jpeg_dispatch.order_coefficients(d->stored_index);
    for (size_t z = 64; z < sizeof d->stored_index; z++)
        d->stored_index[z] = z < JPEG_TOO_LONG ? OVERRUN : NOWHERE;
    for (int i = 0; i < job->table_count; i++)
        hr_jpeg_build_host_table(&d->tables[i], jpeg_file(job) + job->tables[i].counts_at,
                                 job->tables[i].is_ac);
    d->codings_end = d->codings;
    for (int i = 0; i < job->component_count; i++) {
        const hr_jpeg_component *c = &job->components[i];
        for (int k = 0; k < c->blocks_across * c->blocks_down; k++)
            *d->codings_end++ =
                (block_coding){&d->tables[c->dc_table], &d->tables[c->ac_table], &d->dc[i]};
    }
    d->wanted = (hr_rect){.top = INT32_MAX, .left = INT32_MAX};
    for (int i = 0; i < job->output_components; i++)
        want_component(d, i);
}

/* Takes one symbol, and gives its value modulo 2^16. Here and below, `zigzag` is the index of the
 * last value taken. */
ALWAYS_INLINE uint16_t take_entry(const jpeg_host_table *table, int index_bits, bit_reader *r,
                                  size_t *zigzag) {
    uint64_t before = r->buffer, index = before >> (64 - index_bits);
    unsigned bits = table->symbols.bits[index];
    drop(r, bits);
    *zigzag += table->symbols.advance[index];
    return (uint16_t)((before >> (-bits & 63)) + table->offsets[index]);
}

/* Takes a symbol that is too long for the look-up table, after its entry has said so. */
ALWAYS_INLINE uint16_t take_long_symbol(decoder *d, const jpeg_host_table *table, bit_reader *r,
                                        size_t *zigzag) {
    refill(r);
    uint32_t window = (uint32_t)(r->buffer >> 32);
    uint32_t symbol = jpeg_search_table(&table->codes, window, 1, 16);
    if (!symbol) {
        d->damaged = true;
        symbol = jpeg_symbol(16, 0, JPEG_END_OF_BLOCK);
    }
    *zigzag += (size_t)jpeg_symbol_advance(symbol) - JPEG_TOO_LONG;
    drop(r, jpeg_symbol_bits(symbol));
    refill(r);
    return (uint16_t)jpeg_symbol_value(symbol, window);
}

ALWAYS_INLINE uint16_t take_symbol(decoder *d, const jpeg_host_table *table, int index_bits,
                                   bit_reader *r, size_t *zigzag) {
    uint16_t value = take_entry(table, index_bits, r, zigzag);
    return __builtin_expect(*zigzag < JPEG_TOO_LONG, 1) ? value
                                                        : take_long_symbol(d, table, r, zigzag);
}

/* Gives a block's DC value. It leaves enough bits in the reader for two more table entries. */
ALWAYS_INLINE uint16_t take_dc(decoder *d, const block_coding *s, bit_reader *r) {
    size_t zigzag = 0;
    refill(r);
    return *s->dc += take_symbol(d, s->dc_table, JPEG_DC_BITS, r, &zigzag);
}

/* Returns whether another hop may follow. */
ALWAYS_INLINE bool take_hop(const jpeg_host_table *table, bit_reader *r, size_t *zigzag) {
    size_t index = r->buffer >> (64 - JPEG_AC_BITS);
    drop(r, table->hops.bits[index]);
    *zigzag += table->hops.advance[index];
    return *zigzag < 64 - JPEG_HOP_MARGIN;
}

ALWAYS_INLINE void pass_over_ac(decoder *d, const jpeg_host_table *table, bit_reader *r) {
    size_t zigzag = 0;
    do {
        /* NOLINTNEXTLINE(misc-redundant-expression): each call moves the reader on */
        while (take_hop(table, r, &zigzag) && take_hop(table, r, &zigzag)) {
            refill(r);
            if (!take_hop(table, r, &zigzag))
                break;
        }
        if (__builtin_expect(zigzag >= JPEG_TOO_LONG, 0))
            take_long_symbol(d, table, r, &zigzag);
    } while (__builtin_expect(zigzag < 64 - JPEG_HOP_MARGIN, 0));
    while (zigzag < 63) {
        refill(r);
        take_symbol(d, table, JPEG_AC_BITS, r, &zigzag);
    }
}

/* Returns whether the block goes on. */
ALWAYS_INLINE bool take_value(const decoder *d, const jpeg_host_table *table, bit_reader *r,
                              size_t *zigzag, held_block *block) {
    uint16_t value = take_entry(table, JPEG_AC_BITS, r, zigzag);
    block->at[d->stored_index[*zigzag]] = (int16_t)value;
    return *zigzag < 63;
}

ALWAYS_INLINE void decode_ac(decoder *d, const jpeg_host_table *table, bit_reader *r,
                             held_block *block) {
    size_t zigzag = 0;
    do {
        /* NOLINTNEXTLINE(misc-redundant-expression): each call moves the reader on */
        while (take_value(d, table, r, &zigzag, block) && take_value(d, table, r, &zigzag, block)) {
            refill(r);
            if (!take_value(d, table, r, &zigzag, block))
                break;
        }
        if (__builtin_expect(zigzag < JPEG_TOO_LONG, 1))
            break;
        uint16_t value = take_long_symbol(d, table, r, &zigzag);
        block->at[d->stored_index[zigzag]] = (int16_t)value;
    } while (zigzag < 63);
}

/* This function and the next are not inlined, so that their loops can keep the reader in
 * registers. */
static __attribute__((noinline)) void pass_over_mcus(decoder *d, int count) {
    bit_reader r = d->reader;
    for (; count > 0 && r.next <= d->limit; count--) {
        for (const block_coding *s = d->codings; s < d->codings_end; s++) {
            take_dc(d, s, &r);
            pass_over_ac(d, s->ac_table, &r);
        }
    }
    d->reader = r;
}

static __attribute__((noinline)) void decode_mcus(decoder *d, int count) {
    bit_reader r = d->reader;
    held_block *block = memset(d->blocks, 0, (size_t)count * d->job->blocks_in_mcu * sizeof *block);
    for (; count > 0 && r.next <= d->limit; count--) {
        for (const block_coding *s = d->codings; s < d->codings_end; s++, block++) {
            block->at[0] = (int16_t)take_dc(d, s, &r);
            decode_ac(d, s->ac_table, &r, block);
        }
    }
    d->reader = r;
}

/* Transforms a component's wanted blocks among the held MCUs, which are [first, past) of a row. The
 * blocks that have the same place in their MCUs lie evenly apart, and so make one run. */
static void transform_held(decoder *d, int component, int row, int first, int past) {
    const hr_jpeg_component *c = &d->job->components[component];
    const int across = c->blocks_across, down = c->blocks_down;
    const size_t blocks_in_mcu = d->job->blocks_in_mcu;
    const int left = hr_max(first * across, c->blocks.left),
              right = hr_min(past * across, c->blocks.right);
    const int top = hr_max(row * down, c->blocks.top),
              bottom = hr_min((row + 1) * down, c->blocks.bottom);
    for (int x = left; x < hr_min(left + across, right); x++) {
        const held_block *column = &d->blocks[(size_t)(x / across - first) * blocks_in_mcu +
                                              c->first_in_mcu + (size_t)(x % across)];
        for (int y = top; y < bottom; y++) {
            const held_block *block = column + (ptrdiff_t)(y - row * down) * across;
            const jpeg_block_run run = {
                .coefficients = (const int16_t *)block,
                .samples = jpeg_sample_at(d->job, c, 8 * y, 8 * x),
                .coefficient_step = blocks_in_mcu * (sizeof *block / sizeof *block->at),
                .sample_step = 8 * (size_t)across,
                .row_stride = jpeg_plane_stride(c),
                .count = (right - x + across - 1) / across,
            };
            int overrun = 0;
            for (int i = 0; i < run.count; i++)
                overrun |= block[i * blocks_in_mcu].at[OVERRUN];
            d->damaged |=
                overrun || !hr_jpeg_dispatch.transform_blocks(&run, &d->quantizers[component]);
        }
    }
}

/* Takes MCUs [first, past) of a row. */
static void take_row(decoder *d, int row, int first, int past) {
    const int most = HELD_BLOCKS / (int)d->job->blocks_in_mcu;
    const int left = row < d->wanted.top ? past : hr_clamp(d->wanted.left, first, past),
              right = hr_clamp(d->wanted.right, left, past);
    pass_over_mcus(d, left - first);
    for (int column = left; column < right; column += most) {
        int count = hr_min(most, right - column);
        decode_mcus(d, count);
        for (int i = 0; i < d->job->output_components; i++)
            transform_held(d, i, row, column, column + count);
    }
    pass_over_mcus(d, past - right);
}

/* Decodes MCUs [first, past) out of bits [begin, end) of the stream. */
static bool decode_interval(decoder *d, int first, int past, uint32_t begin, uint32_t end) {
    const uint8_t *stream = (const uint8_t *)jpeg_words(d->job);
    const int across = (int)d->job->mcus_across;
    d->reader = (bit_reader){.next = stream + begin / 8};
    d->limit = stream + end / 8 + sizeof d->reader.buffer;
    memset(d->dc, 0, sizeof d->dc);
    for (int row = first / across; row * across < past; row++) {
        take_row(d, row, hr_max(first - row * across, 0), hr_min(past - row * across, across));
        if (d->damaged || bits_taken(&d->reader, stream) > end)
            return false;
    }
    return true;
}

bool hr_jpeg_decode_baseline(const hr_jpeg_job *job) {
    decoder d;
    set_up(&d, job);
    const uint32_t *ends = jpeg_interval_ends(job);
    int length = (int)(job->blocks_in_interval / job->blocks_in_mcu);
    int needed = (int)(job->needed_blocks / job->blocks_in_mcu);
    for (int i = 0, first = 0; first < needed; i++, first += length)
        if (!decode_interval(&d, first, hr_min(first + length, needed), i ? ends[i - 1] : 0,
                             ends[i]))
            return false;
    return true;
}
