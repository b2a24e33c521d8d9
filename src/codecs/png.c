/* PNG, through libpng. */
#include "codecs/codec.h"

#include <png.h>
#include <stdlib.h>

enum { SIGNATURE_BYTES = 8, CHUNK_OVERHEAD = 12, HEADER_END = 33 };

/* Walks the chunks, since EXIF may come after the image data, where libpng would find it last. */
static hr_error *read_header(hr_bytes file, hr_image_header *header) {
    if (file.size < HEADER_END)
        return hr_fail_truncated(&hr_png_codec);
    if (memcmp(file.data + 12, "IHDR", 4) != 0)
        return hr_fail(HR_ERROR_DATA, "the PNG does not start with its header");
    int type = file.data[25];
    bool has_alpha = type & PNG_COLOR_MASK_ALPHA;
    header->has_palette = type == PNG_COLOR_TYPE_PALETTE;
    header->dtype = file.data[24] == 16 ? HR_UINT16 : HR_UINT8;
    header->width = (int)hr_read_big_endian(file.data + 16, 4);
    header->height = (int)hr_read_big_endian(file.data + 20, 4);
    for (size_t at = SIGNATURE_BYTES; at + CHUNK_OVERHEAD <= file.size;) {
        const uint8_t *name = file.data + at + 4;
        size_t length = hr_read_big_endian(file.data + at, 4);
        if (length > file.size - at - CHUNK_OVERHEAD || memcmp(name, "IEND", 4) == 0)
            break;
        if (memcmp(name, "eXIf", 4) == 0)
            header->orientation = hr_exif_orientation((hr_bytes){name + 4, length});
        has_alpha |= header->has_palette && memcmp(name, "tRNS", 4) == 0;
        at += length + CHUNK_OVERHEAD;
    }
    header->channels = (type & PNG_COLOR_MASK_COLOR ? 3 : 1) + has_alpha;
    return NULL;
}

typedef struct decoder {
    const hr_decoding *decoding;
    png_structp png;
    png_infop info;
    hr_bytes rest;
    hr_row row;
    uint8_t *rows;
    size_t stride; /* 0 unless the image is interlaced, and so built up in place */
    hr_error *error;
} decoder;

static _Noreturn void escape_with(decoder *d, hr_error *error) {
    d->error = error;
    png_longjmp(d->png, 1);
}

static void on_error(png_structp png, png_const_charp message) {
    decoder *d = png_get_error_ptr(png);
    d->error = hr_fail_undecodable(&hr_png_codec, message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
}

static void on_read(png_structp png, png_bytep to, size_t count) {
    decoder *d = png_get_io_ptr(png);
    if (count > d->rest.size)
        escape_with(d, hr_stop_at_truncation(d->decoding));
    memcpy(to, d->rest.data, count);
    d->rest = hr_bytes_after(d->rest, count);
}

/* Asks for rows like `d->row`. Returns the number of interlace passes. */
static int choose_format(decoder *d) {
    const hr_image_header *header = d->decoding->header;
    bool keeps_indices = header->has_palette && d->decoding->keeps_indices;
    d->row = (hr_row){.channels = keeps_indices ? 1 : header->channels, .dtype = header->dtype};
    png_set_read_fn(d->png, d, on_read);
    png_set_user_limits(d->png, HR_MAX_IMAGE_SIDE, HR_MAX_IMAGE_SIDE);
    png_set_keep_unknown_chunks(d->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* skip all metadata */
    png_read_info(d->png, d->info);
    (keeps_indices ? png_set_packing : png_set_expand)(d->png);
    png_set_swap(d->png);
    if (d->row.channels % 2)
        png_set_strip_alpha(d->png);
    else
        png_set_add_alpha(d->png, 0xFFFF, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(d->png);
    png_read_update_info(d->png, d->info);
    return passes;
}

static void write_row(decoder *d, int y) {
    d->row.pixels = d->rows + d->stride * (size_t)y;
    hr_write_row(d->decoding, y, d->row);
}

static void read_rows(decoder *d) {
    const hr_image_header *header = d->decoding->header;
    int passes = choose_format(d);
    size_t row_bytes = (size_t)header->width * d->row.channels * hr_dtype_size(d->row.dtype);
    if (png_get_rowbytes(d->png, d->info) != row_bytes)
        escape_with(d, hr_fail(HR_ERROR_DATA, "the PNG's headers disagree about its size"));
    d->rows = calloc(passes > 1 ? (size_t)header->height : 1, row_bytes);
    if (!d->rows)
        escape_with(d, hr_out_of_memory());
    d->stride = passes > 1 ? row_bytes : 0;
    for (int pass = 0; pass < passes; pass++) {
        for (int y = 0; y < header->height; y++) {
            /* As a display row, so that early passes stand for the pixels that a cut file lacks. */
            png_read_row(d->png, NULL, d->rows + d->stride * (size_t)y);
            if (!d->stride)
                write_row(d, y);
        }
    }
}

/* Apart from its caller, so that nothing local to this frame changes after setjmp. */
static void run_guarded(decoder *d) {
    if (!setjmp(png_jmpbuf(d->png)))
        read_rows(d);
}

static hr_error *decode(const hr_decoding *decoding) {
    decoder d = {.decoding = decoding, .rest = decoding->file};
    d.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &d, on_error, on_warning);
    d.info = png_create_info_struct(d.png);
    if (d.info)
        run_guarded(&d);
    else if (!d.error)
        d.error = hr_out_of_memory();
    for (int y = 0; !d.error && d.stride && y < decoding->header->height; y++)
        write_row(&d, y);
    png_destroy_read_struct(&d.png, &d.info, NULL);
    free(d.rows);
    return d.error;
}

static bool recognises(hr_bytes file) {
    return HR_BYTES_HAVE(file, 0, "\x89PNG\r\n\x1A\n");
}

const hr_codec hr_png_codec = {
    .name = "PNG",
    .description = "PNG: libpng " PNG_LIBPNG_VER_STRING,
    .recognises = recognises,
    .read_header = read_header,
    .decode = decode,
};
