#include "codecs/image/png/chunks.h"

#include <libdeflate.h>
#include <png.h>

enum { LENGTH_AND_NAME_BYTES = 8, CHECKSUM_BYTES = 4, HEADER_BYTES = 13 };

bool hr_png_chunk_is(hr_png_chunk chunk, const char *name) {
    return memcmp(chunk.name, name, 4) == 0;
}

bool hr_png_chunk_is_sound(hr_png_chunk chunk) {
    return chunk.is_whole && libdeflate_crc32(0, chunk.name, 4 + chunk.data.size) ==
                                 hr_read_big_endian(chunk.data.data + chunk.data.size, 4);
}

bool hr_png_next_chunk(hr_bytes *rest, hr_png_chunk *chunk) {
    if (rest->size < LENGTH_AND_NAME_BYTES)
        return false;
    size_t length = hr_read_big_endian(rest->data, 4);
    hr_bytes after_name = hr_bytes_after(*rest, LENGTH_AND_NAME_BYTES);
    *chunk = (hr_png_chunk){rest->data + 4, hr_bytes_at_most(after_name, length),
                            after_name.size >= length + CHECKSUM_BYTES};
    *rest = hr_bytes_after(after_name, length + CHECKSUM_BYTES);
    return !hr_png_chunk_is(*chunk, "IEND");
}

bool hr_png_verify(hr_bytes file) {
    hr_bytes rest = hr_bytes_after(file, strlen(HR_PNG_SIGNATURE));
    hr_png_chunk chunk = {0};
    while (hr_png_next_chunk(&rest, &chunk))
        if (!hr_png_chunk_is_sound(chunk))
            return false;
    return chunk.name && hr_png_chunk_is(chunk, "IEND");
}

int hr_png_samples_per_pixel(const hr_png_contents *c) {
    return (const int[]){1, 0, 3, 1, 2, 0, 4}[c->colour_type];
}

uint64_t hr_png_filtered_row_bytes(const hr_png_contents *c, uint64_t width) {
    return 1 + (width * hr_png_samples_per_pixel(c) * c->depth + 7) / 8;
}

static bool is_valid_depth(int depth, int colour_type) {
    bool is_packed = depth == 1 || depth == 2 || depth == 4;
    switch (colour_type) {
    case PNG_COLOR_TYPE_GRAY:
        return is_packed || depth == 8 || depth == 16;
    case PNG_COLOR_TYPE_PALETTE:
        return is_packed || depth == 8;
    case PNG_COLOR_TYPE_GRAY_ALPHA:
    case PNG_COLOR_TYPE_RGB:
    case PNG_COLOR_TYPE_RGB_ALPHA:
        return depth == 8 || depth == 16;
    default:
        return false;
    }
}

static hr_error *read_header(hr_png_chunk chunk, hr_png_contents *c) {
    if (!chunk.is_whole)
        return hr_fail_truncated(&hr_png_codec);
    if (chunk.data.size < HEADER_BYTES)
        return hr_fail_undecodable(&hr_png_codec, "its header is too short");
    const uint8_t *fields = chunk.data.data;
    c->header = chunk;
    c->width = hr_read_big_endian(fields, 4);
    c->height = hr_read_big_endian(fields + 4, 4);
    c->depth = fields[8];
    c->colour_type = fields[9];
    c->is_interlaced = fields[12];
    if (!is_valid_depth(c->depth, c->colour_type) || fields[11])
        return hr_fail(HR_ERROR_DATA,
                       "a PNG of %d bits with colour type %d and filter method %d is not supported",
                       c->depth, c->colour_type, fields[11]);
    return NULL;
}

/* Of chunks that are repeated, the last counts. EXIF and alphas may follow the image data. */
hr_error *hr_png_find_contents(hr_bytes file, hr_png_contents *c) {
    *c = (hr_png_contents){.exif = {file.data, 0}};
    hr_bytes rest = hr_bytes_after(file, strlen(HR_PNG_SIGNATURE)), here = rest;
    for (hr_png_chunk chunk; hr_png_next_chunk(&rest, &chunk); here = rest) {
        bool is_early = !c->from_pixels.data;
        bool is_indexed = c->colour_type == PNG_COLOR_TYPE_PALETTE;
        if (is_early && hr_png_chunk_is(chunk, "IHDR")) {
            HR_TRY(read_header(chunk, c));
        } else if (is_early && (hr_png_chunk_is(chunk, "IDAT") || hr_png_chunk_is(chunk, "fdAT"))) {
            c->from_pixels = here;
        } else if (is_early && is_indexed && hr_png_chunk_is(chunk, "PLTE")) {
            c->palette = chunk;
        } else if (is_indexed && chunk.is_whole && hr_png_chunk_is(chunk, "tRNS")) {
            c->alphas = chunk.data;
            c->is_out_of_order = !is_early;
        } else if (chunk.is_whole && hr_png_chunk_is(chunk, "eXIf")) {
            c->exif = chunk.data;
        }
    }
    if (c->colour_type != PNG_COLOR_TYPE_PALETTE) /* a second header has replaced the first */
        c->alphas = (hr_bytes){0};
    if (c->header.name)
        return NULL;
    return c->from_pixels.data ? hr_fail(HR_ERROR_DATA, "the PNG has no header before its pixels")
                               : hr_fail_truncated(&hr_png_codec);
}

bool hr_png_is_plain(const hr_png_contents *c) {
    /* libpng holds one row at a time, so it takes a larger image. Deflate cannot shrink data more
     * than so many times, so a file that claims more is cut short. */
    enum { MOST_FILTERED_BYTES = 256 << 20, BEST_COMPRESSION = 1032 };
    const uint64_t filtered_bytes = hr_png_filtered_row_bytes(c, c->width) * c->height;
    bool has_colours = c->colour_type != PNG_COLOR_TYPE_PALETTE ||
                       (c->palette.data.size >= 3 && hr_png_chunk_is_sound(c->palette));
    return !c->is_interlaced && has_colours && hr_png_chunk_is_sound(c->header) &&
           c->from_pixels.data && HR_BYTES_HAVE(c->from_pixels, 4, "IDAT") &&
           filtered_bytes <= MOST_FILTERED_BYTES &&
           filtered_bytes / BEST_COMPRESSION <= c->from_pixels.size;
}

size_t hr_png_join_image_data(const hr_png_contents *c, uint8_t *to) {
    hr_bytes rest = c->from_pixels;
    size_t size = 0;
    for (hr_png_chunk chunk; hr_png_next_chunk(&rest, &chunk);) {
        if (!hr_png_chunk_is(chunk, "IDAT"))
            continue;
        if (!hr_png_chunk_is_sound(chunk))
            return 0;
        memcpy(to + size, chunk.data.data, chunk.data.size);
        size += chunk.data.size;
    }
    return size;
}

void hr_png_load_palette(const hr_png_contents *c, hr_palette *palette) {
    *palette = (hr_palette){0};
    for (size_t i = 0; i < HR_COUNT_OF(palette->rgba); i++) {
        if (3 * i + 3 <= c->palette.data.size)
            memcpy(palette->rgba[i], c->palette.data.data + 3 * i, 3);
        palette->rgba[i][3] = i < c->alphas.size ? c->alphas.data[i] : UINT8_MAX;
    }
}
