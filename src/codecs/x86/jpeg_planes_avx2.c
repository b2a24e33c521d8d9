/* Huffman decoding on the CPU. Within a block, no branch depends on the data but the loop's end. */
#include "codecs/x86/jpeg_bits.h"
#include "codecs/x86/jpeg_stages.h"
#include "codecs/x86/jpeg_transform.h"
#include "kernels/jpeg/huffman.h"

enum {
    LOOK_UP_BITS = 11,
    /* The symbols of a hop, but for its last, advance by less than this. So a hop that starts this
     * far from a block's end cannot take a symbol of the next block. */
    HOP_MARGIN = 6,
};

/* `bits` is 0 where the code, with its value's first bit, is too long for the table. */
typedef struct symbol {
    uint8_t bits, advance;
    uint16_t offset; /* added to those bits, it takes the code away and gives the value its sign */
} symbol;

/* As many AC symbols as one look-up can tell, for a block whose values are not wanted. */
typedef struct hop {
    uint8_t bits, advance;
} hop;

typedef struct host_table {
    symbol symbols[1 << LOOK_UP_BITS];
    hop hops[1 << LOOK_UP_BITS];
    jpeg_table codes; /* without its quick part */
} host_table;

typedef struct decoder {
    const hr_jpeg_job *job;
    host_table tables[HR_JPEG_MAX_TABLES];
    jpeg_quantizers quantizers[3];
    jpeg_values block;
    uint8_t stored_index[64 + JPEG_NO_SUCH_CODE];
    bool damaged;
} decoder;

static hop unpack(uint32_t packed) {
    return (hop){(uint8_t)jpeg_symbol_bits(packed), (uint8_t)jpeg_symbol_advance(packed)};
}

/* Fills the hops that begin with `so_far`: those from `first` on, whose other bits are free. */
static void fill_hops(host_table *table, const uint8_t *counts, int first, hop so_far) {
    int free_bits = LOOK_UP_BITS - so_far.bits, place = first, end = first + (1 << free_bits);
    const uint16_t *packed = table->codes.symbols;
    for (int length = 1; length <= free_bits; length++) {
        for (int k = 0; k < counts[length - 1]; k++) {
            hop s = unpack(*packed++);
            hop longer = {(uint8_t)(so_far.bits + s.bits), (uint8_t)(so_far.advance + s.advance)};
            int past = place + (1 << (free_bits - length));
            if (longer.bits < LOOK_UP_BITS && longer.advance < HOP_MARGIN) {
                int span = 1 << (LOOK_UP_BITS - longer.bits); /* the same for each of its values */
                fill_hops(table, counts, place, longer);
                for (place += span; place < past; place++)
                    table->hops[place] = table->hops[place - span];
            }
            for (; place < past; place++)
                table->hops[place] = longer;
        }
    }
    for (; place < end; place++)
        table->hops[place] = so_far;
}

static void build_table(host_table *table, const uint8_t *counts, bool is_ac) {
    jpeg_describe_codes(&table->codes, counts, is_ac);
    const uint16_t *packed = table->codes.symbols;
    int place = 0;
    for (int length = 1; length <= LOOK_UP_BITS; length++) {
        for (int k = 0; k < counts[length - 1]; k++) {
            hop s = unpack(*packed);
            int size = (int)jpeg_symbol_value_bits(*packed++), span = 1 << (LOOK_UP_BITS - length);
            int code = place / span << size;
            symbol negative = {s.bits, s.advance, (uint16_t)(1 - (1 << size) - code)};
            symbol positive = {size && span == 1 ? 0 : s.bits, s.advance, (uint16_t)-code};
            for (int i = 0; i < span / 2; i++)
                table->symbols[place++] = negative;
            for (int i = span / 2; i < span; i++)
                table->symbols[place++] = positive;
        }
    }
    memset(table->symbols + place, 0, sizeof table->symbols - (size_t)place * sizeof(symbol));
    if (is_ac)
        fill_hops(table, counts, 0, (hop){0});
}

static void set_up(decoder *d, const hr_jpeg_job *job) {
    d->job = job;
    d->damaged = false;
    memset(&d->block, 0, sizeof d->block);
    for (size_t z = 0; z < sizeof d->stored_index; z++)
        d->stored_index[z] = (uint8_t)(z < 64 ? jpeg_stored_index(jpeg_natural_order[z]) : 64);
    for (int i = 0; i < job->table_count; i++)
        build_table(&d->tables[i], jpeg_file(job) + job->tables[i].counts_at, job->tables[i].is_ac);
    for (int i = 0; i < job->output_components; i++)
        jpeg_load_quantizers(&d->quantizers[i], job, &job->components[i]);
}

static __attribute__((noinline)) uint32_t find_long_code(decoder *d, const host_table *table,
                                                         uint32_t window) {
    uint32_t packed = jpeg_search_table(&table->codes, window, LOOK_UP_BITS, 16);
    d->damaged |= !packed;
    return packed ? packed : jpeg_symbol(16, 0, JPEG_NO_SUCH_CODE);
}

/* Takes one symbol, adds its advance to `zigzag`, and returns its value modulo 2^16. */
ALWAYS_INLINE uint16_t take_symbol(decoder *d, const host_table *table, bit_reader *r,
                                   size_t *zigzag) {
    const symbol *s = &table->symbols[r->buffer >> (64 - LOOK_UP_BITS)];
    unsigned bits = s->bits;
    if (__builtin_expect(bits != 0, 1)) {
        uint16_t value = (uint16_t)((r->buffer >> (-bits & 63)) + s->offset);
        *zigzag += s->advance;
        drop(r, bits);
        return value;
    }
    refill(r);
    uint32_t window = (uint32_t)(r->buffer >> 32), packed = find_long_code(d, table, window);
    *zigzag += jpeg_symbol_advance(packed);
    drop(r, jpeg_symbol_bits(packed));
    refill(r);
    return (uint16_t)jpeg_symbol_value(packed, window);
}

ALWAYS_INLINE void take_hop(decoder *d, const host_table *table, bit_reader *r, size_t *zigzag) {
    const hop *h = &table->hops[r->buffer >> (64 - LOOK_UP_BITS)];
    if (__builtin_expect(!h->bits, 0)) {
        take_symbol(d, table, r, zigzag);
        return;
    }
    *zigzag += h->advance;
    drop(r, h->bits);
}

/* Here and below, `zigzag` is the index of the last value taken. */
ALWAYS_INLINE void pass_over_ac(decoder *d, const host_table *table, bit_reader *r) {
    size_t zigzag = 0;
    for (;;) {
        take_hop(d, table, r, &zigzag);
        if (zigzag >= 64 - HOP_MARGIN)
            break;
        refill(r);
        take_hop(d, table, r, &zigzag);
        if (zigzag >= 64 - HOP_MARGIN)
            break;
    }
    while (zigzag < 63) {
        refill(r);
        take_symbol(d, table, r, &zigzag);
    }
}

ALWAYS_INLINE void decode_ac(decoder *d, const host_table *table, bit_reader *r) {
    for (size_t zigzag = 0; zigzag < 63;) {
        uint16_t value = take_symbol(d, table, r, &zigzag);
        d->block.at[d->stored_index[zigzag]] = (int16_t)value;
        if (zigzag >= 63)
            break;
        refill(r);
        value = take_symbol(d, table, r, &zigzag);
        d->block.at[d->stored_index[zigzag]] = (int16_t)value;
    }
}

/* `row` and `column` count the component's blocks. */
ALWAYS_INLINE void take_block(decoder *d, bit_reader *r, int component, int row, int column,
                              uint32_t *dc) {
    const hr_jpeg_component *c = &d->job->components[component];
    size_t unused = 0;
    refill(r);
    *dc += take_symbol(d, &d->tables[c->dc_table], r, &unused);
    if (row < c->blocks.top || column < c->blocks.left || column >= c->blocks.right ||
        row >= c->blocks.bottom || component >= d->job->output_components) {
        pass_over_ac(d, &d->tables[c->ac_table], r);
        return;
    }
    d->block.at[0] = (int16_t)*dc;
    decode_ac(d, &d->tables[c->ac_table], r);
    d->damaged |= d->block.at[64] != 0;
    d->damaged |=
        !jpeg_transform_block(&d->block, &d->quantizers[component],
                              jpeg_block_samples(d->job, c, row, column), jpeg_plane_stride(c));
}

/* Decodes `count` MCUs from number `first` on, out of bits [begin, end) of the stream. */
static bool decode_interval(decoder *d, uint32_t first, uint32_t count, uint32_t begin,
                            uint32_t end) {
    const hr_jpeg_job *job = d->job;
    const uint8_t *stream = (const uint8_t *)jpeg_words(job);
    bit_reader r = {.next = stream + begin / 8};
    uint32_t dc[3] = {0};
    int row = (int)(first / job->mcus_across), column = (int)(first % job->mcus_across);
    for (; count; count--) {
        for (int i = 0; i < job->component_count; i++) {
            int down = job->components[i].blocks_down, across = job->components[i].blocks_across;
            for (int y = 0; y < down; y++)
                for (int x = 0; x < across; x++)
                    take_block(d, &r, i, row * down + y, column * across + x, &dc[i]);
        }
        if (d->damaged || bits_taken(&r, stream) > end)
            return false;
        if (++column == (int)job->mcus_across) {
            column = 0;
            row++;
        }
    }
    return true;
}

bool hr_jpeg_decode_planes_avx2(const hr_jpeg_job *job) {
    decoder d;
    set_up(&d, job);
    const uint32_t *ends = jpeg_interval_ends(job);
    uint32_t length = job->blocks_in_interval / job->blocks_in_mcu;
    uint32_t needed = job->needed_blocks / job->blocks_in_mcu;
    for (uint32_t i = 0, first = 0; first < needed; i++, first += length)
        if (!decode_interval(&d, first, (uint32_t)hr_min((int)length, (int)(needed - first)),
                             i ? ends[i - 1] : 0, ends[i]))
            return false;
    return true;
}
