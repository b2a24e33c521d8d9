/* Converting a codec's rows to the colours and the type that were asked for. */
#include "codecs/image/codec.h"

#include "kernels/convert.h"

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

static double white_of(hr_dtype dtype) {
    return dtype == HR_UINT8 ? UINT8_MAX : dtype == HR_UINT16 ? UINT16_MAX : 1;
}

/* In place, from `channels` values from 0 to 1. */
static void recolour(double *pixel, int channels, hr_colour colour) {
    double red = pixel[0], green = pixel[channels >= 3 ? 1 : 0],
           blue = pixel[channels >= 3 ? 2 : 0];
    double luma = channels >= 3 ? 0.299 * red + 0.587 * green + 0.114 * blue : red;
    if (colour == HR_COLOUR_GRAY) {
        pixel[0] = luma;
    } else if (colour == HR_COLOUR_YCBCR) {
        pixel[0] = (16 + 219 * luma) / 255;
        pixel[1] = (128 + 112 * (blue - luma) / 0.886) / 255;
        pixel[2] = (128 + 112 * (red - luma) / 0.701) / 255;
    } else if (colour != HR_COLOUR_AS_STORED) {
        pixel[0] = colour == HR_COLOUR_BGR ? blue : red;
        pixel[1] = green;
        pixel[2] = colour == HR_COLOUR_BGR ? red : blue;
    }
}

static void write_wide(const hr_decoding *d, piece p, hr_dtype dtype) {
    double from_white = d->keeps_indices ? 1 : white_of(dtype);
    double to_white = d->keeps_indices ? 1 : white_of(d->dtype);
    double pixel[HR_MAX_IMAGE_CHANNELS] = {0};
    for (int64_t x = 0; x < p.count; x++) {
        for (int c = 0; c < p.channels; c++)
            pixel[c] = hr_load_float(p.pixels, (size_t)(x * p.channels + c), dtype) / from_white;
        recolour(pixel, p.channels, d->target->colour);
        for (int c = 0; c < d->target->channels; c++)
            hr_store_double(d->output, (size_t)(p.to + x * d->target->pixel_step + c), d->dtype,
                            pixel[c] * to_white);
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
