#include "codecs/image/png/libpng.h"

#include "codecs/image/png/repair.h"

#include <png.h>
#include <stdlib.h>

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
        escape_with(d, hr_fail_truncated(&hr_png_codec));
    memcpy(to, d->rest.data, count);
    d->rest = hr_bytes_after(d->rest, count);
}

/* Asks libpng for rows in the format of `d->row`. Returns the number of interlace passes. */
static int choose_format(decoder *d) {
    const hr_image_header *header = d->decoding->header;
    bool keeps_indices = header->has_palette && d->decoding->keeps_indices;
    d->row = (hr_row){.channels = keeps_indices ? 1 : header->channels, .dtype = header->dtype};
    png_set_read_fn(d->png, d, on_read);
    png_set_user_limits(d->png, HR_MAX_IMAGE_SIDE, HR_MAX_IMAGE_SIDE);
    png_set_keep_unknown_chunks(d->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* skip all metadata */
    png_set_benign_errors(d->png, false); /* where libpng would guess, the file is repaired */
    png_set_crc_action(d->png, PNG_CRC_ERROR_QUIT, PNG_CRC_QUIET_USE);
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
            /* Reading a display row makes early interlace passes fill in the pixels that a
             * truncated file lacks. */
            png_read_row(d->png, NULL, d->rows + d->stride * (size_t)y);
            if (!d->stride)
                write_row(d, y);
        }
    }
}

/* This is a function of its own, so that no local variable changes after setjmp. */
static void run_guarded(decoder *d) {
    if (!setjmp(png_jmpbuf(d->png)))
        read_rows(d);
}

/* With `may_stop`, a fault among the rows is no error, and those before it are kept. */
static hr_error *decode_strictly(const hr_decoding *decoding, hr_bytes file, bool may_stop) {
    decoder d = {.decoding = decoding, .rest = file};
    d.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &d, on_error, on_warning);
    d.info = png_create_info_struct(d.png);
    if (d.info)
        run_guarded(&d);
    else if (!d.error)
        d.error = hr_out_of_memory();
    if (may_stop && d.rows) {
        hr_error_free(d.error);
        d.error = NULL;
    }
    for (int y = 0; !d.error && d.stride && y < decoding->header->height; y++)
        write_row(&d, y);
    png_destroy_read_struct(&d.png, &d.info, NULL);
    free(d.rows);
    return d.error;
}

/* libpng refuses many files whose pixels are whole. Those are rewritten, and decoded again. */
hr_error *hr_png_decode_with_libpng(const hr_decoding *decoding, const hr_png_contents *contents) {
    if (!contents->is_out_of_order) {
        hr_error *refusal = decode_strictly(decoding, decoding->file, false);
        if (!refusal)
            return NULL;
        hr_error_free(refusal);
    }
    hr_png_copy copy;
    hr_error *error = hr_png_repair(decoding, contents, &copy);
    if (!error)
        error = decode_strictly(decoding, (hr_bytes){copy.data, copy.size},
                                decoding->allows_truncation);
    free(copy.data);
    return error;
}
