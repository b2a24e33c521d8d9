#include "codecs/image/png/repair.h"

#define ZLIB_CONST
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

enum { BLOCK_HEADER_BYTES = 5, BLOCK_BYTES = 8192, FRAME_NUMBER_BYTES = 4 };

static hr_error *append(hr_png_copy *copy, const void *data, size_t size) {
    if (copy->size + size > copy->capacity) {
        size_t capacity = 2 * (copy->size + size);
        uint8_t *grown = realloc(copy->data, capacity);
        if (!grown)
            return hr_out_of_memory();
        copy->data = grown;
        copy->capacity = capacity;
    }
    memcpy(copy->data + copy->size, data, size);
    copy->size += size;
    return NULL;
}

static hr_error *append_number(hr_png_copy *copy, uint32_t number) {
    uint8_t bytes[4];
    png_save_uint_32(bytes, number);
    return append(copy, bytes, sizeof bytes);
}

static uint32_t checksum_of(const void *name, hr_bytes data) {
    return (uint32_t)crc32_z(crc32_z(0, name, 4), data.data, data.size);
}

static hr_error *append_chunk(hr_png_copy *copy, const char *name, const uint8_t *data,
                              size_t size) {
    HR_TRY(append_number(copy, (uint32_t)size));
    HR_TRY(append(copy, name, 4));
    HR_TRY(append(copy, data, size));
    return append_number(copy, checksum_of(name, (hr_bytes){data, size}));
}

/* A checksum that the file is too short to hold is not an error. */
static hr_error *verify(const hr_decoding *d, hr_png_chunk chunk) {
    if (d->allows_truncation || !chunk.is_whole || hr_png_chunk_is_sound(chunk))
        return NULL;
    return hr_fail(HR_ERROR_DATA,
                   "the PNG has a wrong checksum on its %.4s chunk (`allow_truncated` ignores it)",
                   (const char *)chunk.name);
}

static hr_error *append_header(const hr_decoding *d, const hr_png_contents *c, hr_png_copy *copy) {
    HR_TRY(verify(d, c->header));
    uint8_t fields[13] = {[12] = c->is_interlaced};
    memcpy(fields, c->header.data.data, 10);
    HR_TRY(append(copy, HR_PNG_SIGNATURE, strlen(HR_PNG_SIGNATURE)));
    return append_chunk(copy, "IHDR", fields, sizeof fields);
}

/* As in Pillow, the colours that the file lacks are black. */
static hr_error *append_palette(const hr_decoding *d, const hr_png_contents *c, hr_png_copy *copy) {
    HR_TRY(verify(d, c->palette));
    size_t count = (size_t)1 << c->depth;
    hr_bytes given = hr_bytes_at_most(c->palette.data, 3 * count);
    uint8_t colours[3 * 256] = {0};
    if (given.size >= 3)
        memcpy(colours, given.data, given.size / 3 * 3);
    else if (d->damage)
        snprintf(d->damage, HR_DAMAGE_BYTES, "no palette comes before the pixels: all are black");
    HR_TRY(append_chunk(copy, "PLTE", colours, 3 * count));
    hr_bytes alphas = hr_bytes_at_most(c->alphas, count);
    return alphas.size ? append_chunk(copy, "tRNS", alphas.data, alphas.size) : NULL;
}

static uint64_t count_filtered_bytes(const hr_png_contents *c) {
    uint64_t total = 0;
    for (int pass = 0; pass < (c->is_interlaced ? PNG_INTERLACE_ADAM7_PASSES : 1); pass++) {
        uint64_t width = c->is_interlaced ? PNG_PASS_COLS(c->width, pass) : c->width;
        uint64_t height = c->is_interlaced ? PNG_PASS_ROWS(c->height, pass) : c->height;
        if (width)
            total += height * hr_png_filtered_row_bytes(c, width);
    }
    return total;
}

typedef struct inflater {
    z_stream stream;
    uint64_t missing; /* bytes of rows */
    uint32_t adler;   /* zlib's checksum of those so far */
    int status;       /* Z_OK until the stream ends, fails or holds more than the rows */
} inflater;

/* Deflate's uncompressed block: a flag for the last one, and its length, plain and inverted. */
static hr_error *append_block(inflater *in, uint8_t *block, uint32_t size, hr_png_copy *copy) {
    in->missing -= size;
    in->adler = (uint32_t)adler32(in->adler, block + BLOCK_HEADER_BYTES, size);
    memcpy(block, (uint8_t[]){!in->missing, size, size >> 8, ~size, ~size >> 8},
           BLOCK_HEADER_BYTES);
    return append_chunk(copy, "IDAT", block, BLOCK_HEADER_BYTES + size);
}

/* After the last row, zlib gets no output space, so it only reads on to its checksum. */
static hr_error *inflate_chunk(inflater *in, hr_bytes data, hr_png_copy *copy) {
    uint8_t block[BLOCK_HEADER_BYTES + BLOCK_BYTES];
    in->stream.next_in = data.data;
    in->stream.avail_in = (uInt)data.size;
    while (in->status == Z_OK) {
        uInt room = in->missing < BLOCK_BYTES ? (uInt)in->missing : BLOCK_BYTES;
        in->stream.next_out = block + BLOCK_HEADER_BYTES;
        in->stream.avail_out = room;
        int status = inflate(&in->stream, Z_NO_FLUSH);
        if (status == Z_BUF_ERROR && !in->stream.avail_in) /* it wants the next chunk */
            break;
        in->status = status;
        if (in->stream.avail_out < room)
            HR_TRY(append_block(in, block, room - in->stream.avail_out, copy));
    }
    return NULL;
}

static hr_error *judge_stream(const hr_decoding *d, const inflater *in) {
    if (in->status == Z_MEM_ERROR)
        return hr_out_of_memory();
    if (in->status != Z_DATA_ERROR && in->status != Z_NEED_DICT)
        return in->missing ? hr_stop_at_truncation(d) : NULL;
    if (d->allows_truncation)
        return NULL;
    if (in->missing)
        return hr_fail(HR_ERROR_DATA, "the PNG's compressed pixels are damaged: %s",
                       in->stream.msg ? in->stream.msg : "they need a dictionary");
    return hr_fail(HR_ERROR_DATA,
                   "the PNG has a wrong checksum on its pixels (`allow_truncated` ignores it)");
}

/* Joins the chunks of image data, whatever lies between them. An animation without IDAT has its
 * first frame in fdAT chunks. */
static hr_error *append_rows(const hr_decoding *d, hr_bytes rest, inflater *in, hr_png_copy *copy) {
    const char *name = HR_BYTES_HAVE(rest, 4, "fdAT") ? "fdAT" : "IDAT";
    HR_TRY(append_chunk(copy, "IDAT", (const uint8_t[]){0x78, 1}, 2)); /* zlib's header */
    for (hr_png_chunk chunk; in->status == Z_OK && hr_png_next_chunk(&rest, &chunk);) {
        if (!hr_png_chunk_is(chunk, name))
            continue;
        HR_TRY(verify(d, chunk));
        size_t skipped = hr_png_chunk_is(chunk, "fdAT") ? FRAME_NUMBER_BYTES : 0;
        HR_TRY(inflate_chunk(in, hr_bytes_after(chunk.data, skipped), copy));
    }
    HR_TRY(judge_stream(d, in));
    uint8_t adler[4];
    png_save_uint_32(adler, in->adler);
    return in->missing ? NULL : append_chunk(copy, "IDAT", adler, sizeof adler);
}

hr_error *hr_png_repair(const hr_decoding *d, const hr_png_contents *c, hr_png_copy *copy) {
    *copy = (hr_png_copy){0};
    if (!c->from_pixels.data)
        return hr_fail(HR_ERROR_DATA, "the PNG is truncated before its pixels");
    HR_TRY(append_header(d, c, copy));
    if (c->colour_type == PNG_COLOR_TYPE_PALETTE)
        HR_TRY(append_palette(d, c, copy));
    inflater in = {.missing = count_filtered_bytes(c), .adler = 1};
    if (inflateInit(&in.stream) != Z_OK)
        return hr_out_of_memory();
    hr_error *error = append_rows(d, c->from_pixels, &in, copy);
    inflateEnd(&in.stream);
    return error;
}
