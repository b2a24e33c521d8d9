/* Converting a codec's rows to the colours and the type that were asked for. */
#include "codecs/image/codec.h"

#include "codecs/image/wide.h"

enum { PIECE_BYTES = 4096 };

/* Consecutive pixels of one row, which lie inside the region. */
typedef struct piece {
    const void *pixels;
    int count, channels;
    int64_t to; /* the first one's place in the output */
} piece;

static void write_bytes(const hr_decoding *d, piece p) {
    const uint8_t *from = p.pixels;
    uint8_t *to = (uint8_t *)d->output + p.to;
    ptrdiff_t step = d->target->pixel_step;
    hr_colour colour = d->target->colour;
    bool unchanged =
        p.channels == d->target->channels && colour != HR_COLOUR_BGR && colour != HR_COLOUR_YCBCR;
    if (unchanged && step == p.channels) {
        memcpy(to, from, (size_t)p.count * (size_t)p.channels);
        return;
    }
    int green = p.channels >= 3 ? 1 : 0, blue = 2 * green;
    for (ptrdiff_t x = 0; x < p.count; x++, from += p.channels) {
        if (colour == HR_COLOUR_AS_STORED)
            memcpy(to + x * step, from, (size_t)p.channels);
        else
            /* NOLINTNEXTLINE(*CallAndMessage): a row has at least one channel */
            hr_put_pixel(to + x * step, colour, from[0], from[green], from[blue]);
    }
}

/* Keeps the high bytes, as libpng, Pillow and DALI do. */
static void write_narrowed(const hr_decoding *d, piece p) {
    uint8_t bytes[PIECE_BYTES];
    for (int x = 0, most = PIECE_BYTES / p.channels; x < p.count; x += most) {
        const uint16_t *from = (const uint16_t *)p.pixels + (ptrdiff_t)x * p.channels;
        int count = hr_min(most, p.count - x);
        for (int i = 0; i < count * p.channels; i++)
            bytes[i] = (uint8_t)(from[i] >> 8);
        write_bytes(d,
                    (piece){bytes, count, p.channels, p.to + (int64_t)x * d->target->pixel_step});
    }
}

static void write_wide(const hr_decoding *d, piece p, hr_dtype dtype) {
    const hr_widening widening = hr_widening_of(dtype, d->dtype, d->keeps_indices);
    double pixel[HR_MAX_IMAGE_CHANNELS] = {0};
    for (int64_t x = 0; x < p.count; x++) {
        for (int c = 0; c < p.channels; c++)
            pixel[c] = hr_load_float(p.pixels, (size_t)(x * p.channels + c), dtype);
        hr_store_wide_pixel(d->output, (size_t)(p.to + x * d->target->pixel_step), d->target,
                            widening, pixel, p.channels);
    }
}

static void write_piece(const hr_decoding *d, piece p, hr_dtype dtype) {
    if (d->dtype != HR_UINT8)
        write_wide(d, p, dtype);
    else if (dtype == HR_UINT16)
        write_narrowed(d, p);
    else
        write_bytes(d, p);
}

static int64_t place_of(const hr_decode_target *target, int y, int x) {
    return target->origin + (int64_t)y * target->row_step + (int64_t)x * target->pixel_step;
}

void hr_write_row(const hr_decoding *d, int y, hr_row row) {
    hr_rect region = d->target->region;
    if (y < region.top || y >= region.bottom)
        return;
    ptrdiff_t pixel_bytes = (ptrdiff_t)row.channels * hr_dtype_size(row.dtype);
    const char *first = (const char *)row.pixels + (region.left - row.first_column) * pixel_bytes;
    write_piece(d,
                (piece){first, region.right - region.left, row.channels,
                        place_of(d->target, y, region.left)},
                row.dtype);
}

void hr_write_indexed_row(const hr_decoding *d, int y, const uint8_t *indices,
                          const hr_palette *palette) {
    hr_rect region = d->target->region;
    if (d->keeps_indices || y < region.top || y >= region.bottom) {
        hr_write_row(d, y, (hr_row){indices, 1, HR_UINT8});
        return;
    }
    uint8_t colours[PIECE_BYTES];
    int channels = d->target->channels == 4 ? 4 : 3;
    for (int x = region.left; x < region.right; x += PIECE_BYTES / 4) {
        int count = hr_min(PIECE_BYTES / 4, region.right - x);
        for (int i = 0; i < count; i++)
            memcpy(colours + (ptrdiff_t)i * channels, palette->rgba[indices[x + i]], 4);
        write_piece(d, (piece){colours, count, channels, place_of(d->target, y, x)}, HR_UINT8);
    }
}
