/* libdeflate inflates all the rows at once, which also checks them. Only what the region depends on
 * is then unfiltered. */
#include "codecs/image/png/plain.h"

#include "codecs/image/png/filters.h"

#include <libdeflate.h>
#include <stdlib.h>

typedef struct decoder {
    const hr_decoding *decoding;
    const hr_png_contents *contents;
    int samples;       /* in a pixel */
    size_t stride;     /* of the filtered rows, each of which starts with its filter's number */
    uint8_t *filtered; /* the whole image */
    uint8_t *row, *above;
    uint8_t
        *expanded; /* a row with a byte for each sample, or with 16-bit ones in our byte order */
    hr_palette palette;
} decoder;

static bool inflate_rows(const decoder *d, uint8_t *stream) {
    size_t stream_bytes = hr_png_join_image_data(d->contents, stream);
    size_t size = d->stride * d->contents->height;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_good =
        inflater && libdeflate_zlib_decompress(inflater, stream, stream_bytes, d->filtered, size,
                                               NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    for (size_t at = 0; is_good && at < size; at += d->stride)
        is_good = d->filtered[at] <= HR_PNG_PAETH;
    return is_good;
}

static const uint8_t *expand_row(const decoder *d) {
    const hr_rect region = d->decoding->target->region;
    const size_t first = (size_t)region.left * d->samples, end = (size_t)region.right * d->samples;
    const int depth = d->contents->depth;
    const uint8_t *restrict row = d->row;
    uint8_t *restrict to = d->expanded;
    if (depth == 8)
        return row;
    if (depth == 16) {
        for (size_t i = first; i < end; i++)
            ((uint16_t *)to)[i] = (uint16_t)(row[2 * i] << 8 | row[2 * i + 1]);
    } else {
        uint32_t most = (1U << depth) - 1;
        uint32_t scale = d->decoding->header->has_palette ? 1 : UINT8_MAX / most;
        for (size_t i = first, bit = first * depth; i < end; i++, bit += depth)
            to[i] = (uint8_t)((row[bit / 8] >> (8 - depth - bit % 8) & most) * scale);
    }
    return to;
}

static void write_rows(decoder *d) {
    const hr_image_header *header = d->decoding->header;
    const hr_rect region = d->decoding->target->region;
    const size_t pixel_bits = (size_t)d->samples * d->contents->depth;
    const size_t needed_bytes = (region.right * pixel_bits + 7) / 8;
    int y = region.top;
    while (y > 0 && hr_png_filter_looks_up(d->filtered[y * d->stride]))
        y--;
    for (; y < region.bottom; y++) {
        const uint8_t *filtered = d->filtered + y * d->stride;
        hr_png_unfilter(filtered[0], d->row, filtered + 1, d->above, needed_bytes,
                        (pixel_bits + 7) / 8);
        if (y >= region.top && header->has_palette)
            hr_write_indexed_row(d->decoding, y, expand_row(d), &d->palette);
        else if (y >= region.top)
            hr_write_row(d->decoding, y, (hr_row){expand_row(d), d->samples, header->dtype});
        uint8_t *spare = d->above;
        d->above = d->row;
        d->row = spare;
    }
}

bool hr_png_decode_plain(const hr_decoding *decoding, const hr_png_contents *c) {
    decoder d = {decoding, c, hr_png_samples_per_pixel(c), hr_png_filtered_row_bytes(c, c->width)};
    size_t filtered_bytes = d.stride * c->height;
    if (!hr_png_is_plain(c))
        return false;
    size_t row_room = hr_align((d.stride > c->width ? d.stride : c->width) + HR_PNG_ROW_SLACK, 16);
    uint8_t *memory =
        malloc(3 * row_room + filtered_bytes + HR_PNG_ROW_SLACK + c->from_pixels.size);
    if (!memory)
        return false;
    d.above = memset(memory, 0, row_room);
    d.row = d.above + row_room;
    d.expanded = d.row + row_room;
    d.filtered = d.expanded + row_room;
    bool is_good = inflate_rows(&d, d.filtered + filtered_bytes + HR_PNG_ROW_SLACK);
    if (is_good) {
        if (decoding->header->has_palette)
            hr_png_load_palette(c, &d.palette);
        write_rows(&d);
    }
    free(memory);
    return is_good;
}
