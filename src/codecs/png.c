/* PNG, through libpng. */
#include "codecs/codec.h"

#include <png.h>
#include <stdlib.h>

enum { SIGNATURE_BYTES = 8, CHUNK_OVERHEAD = 12, HEADER_END = 33 };

static hr_error *truncated(void) {
    return hr_fail(HR_ERROR_DATA, "the PNG is truncated");
}

/* Walks the chunks, since EXIF may come after the image data, where libpng would find it last. */
static hr_error *read_header(hr_bytes file, hr_image_header *header) {
    if (file.size < HEADER_END)
        return truncated();
    if (memcmp(file.data + 12, "IHDR", 4) != 0)
        return hr_fail(HR_ERROR_DATA, "the PNG does not start with its header");
    int type = file.data[25];
    bool has_alpha = type & PNG_COLOR_MASK_ALPHA;
    header->width = (int)hr_read_big_endian(file.data + 16, 4);
    header->height = (int)hr_read_big_endian(file.data + 20, 4);
    for (size_t at = SIGNATURE_BYTES; at + CHUNK_OVERHEAD <= file.size;) {
        const uint8_t *name = file.data + at + 4;
        size_t length = hr_read_big_endian(file.data + at, 4);
        if (length > file.size - at - CHUNK_OVERHEAD || memcmp(name, "IEND", 4) == 0)
            break;
        if (memcmp(name, "eXIf", 4) == 0)
            header->orientation = hr_exif_orientation((hr_bytes){name + 4, length});
        has_alpha |= type == PNG_COLOR_TYPE_PALETTE && memcmp(name, "tRNS", 4) == 0;
        at += length + CHUNK_OVERHEAD;
    }
    header->channels = (type & PNG_COLOR_MASK_COLOR ? 3 : 1) + has_alpha;
    return NULL;
}

typedef struct decoder {
    png_structp png;
    png_infop info;
    hr_bytes rest;
    uint8_t *rows;
    hr_error *error;
} decoder;

static _Noreturn void escape_with(decoder *d, hr_error *error) {
    d->error = error;
    png_longjmp(d->png, 1);
}

static void on_error(png_structp png, png_const_charp message) {
    decoder *d = png_get_error_ptr(png);
    d->error = hr_fail(HR_ERROR_DATA, "the PNG cannot be decoded: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
}

static void on_read(png_structp png, png_bytep to, size_t count) {
    decoder *d = png_get_io_ptr(png);
    if (count > d->rest.size)
        escape_with(d, truncated());
    memcpy(to, d->rest.data, count);
    d->rest = (hr_bytes){d->rest.data + count, d->rest.size - count};
}

/* Asks for 8-bit samples in `channels` channels. Returns the number of interlace passes. */
static int choose_format(decoder *d, int channels) {
    png_set_read_fn(d->png, d, on_read);
    png_set_user_limits(d->png, HR_MAX_PIXELS, HR_MAX_PIXELS);
    png_set_keep_unknown_chunks(d->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* skip all metadata */
    png_read_info(d->png, d->info);
    png_set_expand(d->png);
    png_set_strip_16(d->png);
    if (channels % 2)
        png_set_strip_alpha(d->png);
    else
        png_set_add_alpha(d->png, 0xFF, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(d->png);
    png_read_update_info(d->png, d->info);
    return passes;
}

static void decode_region(decoder *d, const hr_image_header *header, const hr_decode_target *target,
                          void *output) {
    int channels = header->channels, passes = choose_format(d, channels);
    size_t row_bytes = (size_t)header->width * (size_t)channels;
    if (png_get_rowbytes(d->png, d->info) != row_bytes)
        escape_with(d, hr_fail(HR_ERROR_DATA, "the PNG's headers disagree about its size"));
    /* An interlaced image is built up in place. Any other needs one row. */
    size_t stride = passes > 1 ? row_bytes : 0;
    d->rows = malloc(row_bytes + stride * (size_t)(header->height - 1));
    if (!d->rows)
        escape_with(d, hr_out_of_memory());
    for (int pass = 1; pass <= passes; pass++) {
        for (int y = 0; y < header->height; y++) {
            uint8_t *row = d->rows + stride * (size_t)y;
            png_read_row(d->png, row, NULL);
            if (pass == passes && y >= target->region.top && y < target->region.bottom)
                hr_decode_target_write_row(
                    target, output, y, row + (ptrdiff_t)target->region.left * channels, channels);
        }
    }
}

/* Apart from its caller, so that nothing local to this frame changes after setjmp. */
static void run_guarded(decoder *d, const hr_image_header *header, const hr_decode_target *target,
                        void *output) {
    if (!setjmp(png_jmpbuf(d->png)))
        decode_region(d, header, target, output);
}

static hr_error *decode(hr_bytes file, const hr_image_header *header,
                        const hr_decode_target *target, void *output) {
    decoder d = {.rest = file};
    d.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &d, on_error, on_warning);
    d.info = png_create_info_struct(d.png);
    if (d.info)
        run_guarded(&d, header, target, output);
    else if (!d.error)
        d.error = hr_out_of_memory();
    png_destroy_read_struct(&d.png, &d.info, NULL);
    free(d.rows);
    return d.error;
}

const hr_codec hr_png_codec = {
    .description = "PNG: libpng " PNG_LIBPNG_VER_STRING,
    .signature = "\x89PNG\r\n\x1A\n",
    .read_header = read_header,
    .decode = decode,
};
