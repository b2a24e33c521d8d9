#include "codecs/jpeg/cpu/tables.h"

typedef struct step {
    int bits, advance;
} step;

static const step too_long = {0, JPEG_TOO_LONG};

static step join(step before, uint32_t symbol) {
    return (step){before.bits + (int)jpeg_symbol_bits(symbol),
                  before.advance + (int)jpeg_symbol_advance(symbol)};
}

static void fill(jpeg_steps *steps, int first, int past, step s) {
    memset(steps->bits + first, s.bits, (size_t)(past - first));
    memset(steps->advance + first, s.advance, (size_t)(past - first));
}

/* Repeats the `span` entries from `first` on, up to `past`. */
static void repeat(jpeg_steps *steps, int first, int past, int span) {
    for (; first + span < past; span *= 2) {
        memcpy(steps->bits + first + span, steps->bits + first, (size_t)span);
        memcpy(steps->advance + first + span, steps->advance + first, (size_t)span);
    }
}

/* Fills the entries, from `first` on, whose index begins with the symbols that `so_far` sums up. */
static void fill_hops(jpeg_host_table *table, const uint8_t *counts, int first, step so_far) {
    int free_bits = JPEG_AC_BITS - so_far.bits, place = first;
    const uint16_t *symbol = table->codes.symbols;
    fill(&table->hops, first, first + (1 << free_bits), so_far.bits ? so_far : too_long);
    for (int length = 1; length <= free_bits; length++) {
        for (int k = 0; k < counts[length - 1]; k++) {
            step longer = join(so_far, *symbol++);
            int past = place + (1 << (free_bits - length));
            if (longer.bits < JPEG_AC_BITS && longer.advance < JPEG_HOP_MARGIN) {
                fill_hops(table, counts, place, longer); /* the same for each of its values */
                repeat(&table->hops, place, past, 1 << (JPEG_AC_BITS - longer.bits));
            } else if (longer.bits <= JPEG_MOST_ENTRY_BITS) {
                fill(&table->hops, place, past, longer);
            }
            place = past;
        }
    }
}

/* An index must hold the code, and the first bit of the value, which tells its sign. */
static void fill_symbols(jpeg_host_table *table, const uint8_t *counts, int index_bits) {
    const uint16_t *symbol = table->codes.symbols;
    fill(&table->symbols, 0, 1 << index_bits, too_long);
    memset(table->offsets, 0, sizeof *table->offsets << index_bits);
    for (int length = 1, place = 0; length <= index_bits; length++) {
        const int span = 1 << (index_bits - length);
        for (int k = 0; k < counts[length - 1]; k++, symbol++, place += span) {
            int size = (int)jpeg_symbol_value_bits(*symbol), code = place / span << size;
            if (length + size > JPEG_MOST_ENTRY_BITS || (size && span == 1))
                continue;
            fill(&table->symbols, place, place + span, join((step){0}, *symbol));
            for (int i = 0; i < span; i++)
                table->offsets[place + i] = (uint16_t)((i < span / 2 ? 1 - (1 << size) : 0) - code);
        }
    }
}

void hr_jpeg_build_host_table(jpeg_host_table *table, const uint8_t *counts, bool is_ac) {
    jpeg_describe_codes(&table->codes, counts, is_ac);
    fill_symbols(table, counts, is_ac ? JPEG_AC_BITS : JPEG_DC_BITS);
    if (is_ac)
        fill_hops(table, counts, 0, (step){0});
}
