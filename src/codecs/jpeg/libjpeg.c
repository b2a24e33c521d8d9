/* JPEG on the CPU, through libjpeg-turbo. */
#include "codecs/jpeg/scans.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

enum {
    DECODES_LOSSLESS = LIBJPEG_TURBO_VERSION_NUMBER >= 3000000,
    /* Each scan of a progressive file visits the whole image, however short it is. */
    MAX_SCANS = 500,
    ROWS_AT_ONCE = 4,
};

typedef struct decoder {
    struct jpeg_decompress_struct jpeg; /* first, so that callbacks find the rest */
    struct jpeg_error_mgr errors;
    struct jpeg_source_mgr source;
    struct jpeg_progress_mgr progress;
    const hr_decoding *decoding;
    jmp_buf escape;
    hr_error *error;
    bool passed_end; /* the file's data ran out, so an end marker has been made up */
    bool has_pixels; /* the output is complete, and decoding goes on only to look for damage */
} decoder;

static _Noreturn void escape_with(decoder *d, hr_error *error) {
    d->error = error;
    longjmp(d->escape, 1);
}

static void note_truncation(decoder *d) {
    hr_error *error = hr_stop_at_truncation(d->decoding);
    if (error)
        escape_with(d, error);
}

static void on_error(j_common_ptr jpeg) {
    decoder *d = (decoder *)jpeg;
    if (d->passed_end)
        escape_with(d, hr_fail_truncated(&hr_jpeg_codec));
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    escape_with(d, hr_fail_undecodable(&hr_jpeg_codec, message));
}

/* Warnings are ignored, unless they show that the file ended too soon. */
static void on_message(j_common_ptr jpeg, int level) {
    _Static_assert(HR_DAMAGE_BYTES >= JMSG_LENGTH_MAX, "a message fits");
    decoder *d = (decoder *)jpeg;
    int code = jpeg->err->msg_code;
    if (d->passed_end && (code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC))
        note_truncation(d);
    char *damage = d->decoding->damage;
    if (level < 0 && damage && !*damage && d->jpeg.input_scan_number)
        jpeg->err->format_message(jpeg, damage);
}

static void on_progress(j_common_ptr jpeg) {
    decoder *d = (decoder *)jpeg;
    if (d->jpeg.input_scan_number > MAX_SCANS)
        escape_with(d, hr_fail(HR_ERROR_DATA, "the JPEG is over the limit of %d scans", MAX_SCANS));
}

static boolean on_end_of_file(j_decompress_ptr jpeg) {
    static const JOCTET end_marker[] = {0xFF, JPEG_EOI};
    decoder *d = (decoder *)jpeg;
    if (jpeg->arith_code) /* its decoder cannot tell whether data is missing */
        note_truncation(d);
    d->passed_end = true;
    d->source.next_input_byte = end_marker;
    d->source.bytes_in_buffer = sizeof end_marker;
    return TRUE;
}

static void on_skip(j_decompress_ptr jpeg, long count) {
    if (count <= 0)
        return;
    if ((size_t)count > jpeg->src->bytes_in_buffer) {
        note_truncation((decoder *)jpeg);
        count = (long)jpeg->src->bytes_in_buffer;
    }
    jpeg->src->next_input_byte += count;
    jpeg->src->bytes_in_buffer -= (size_t)count;
}

static void do_nothing(j_decompress_ptr jpeg) {
}

static void open_file(decoder *d, hr_bytes file) {
    jpeg_create_decompress(&d->jpeg);
    d->source = (struct jpeg_source_mgr){
        .next_input_byte = file.data,
        .bytes_in_buffer = file.size,
        .init_source = do_nothing,
        .fill_input_buffer = on_end_of_file,
        .skip_input_data = on_skip,
        .resync_to_restart = jpeg_resync_to_restart,
        .term_source = do_nothing,
    };
    d->progress.progress_monitor = on_progress;
    d->jpeg.src = &d->source;
    d->jpeg.progress = &d->progress;
    jpeg_read_header(&d->jpeg, TRUE);
}

/* A file of several scans has been read whole by now. It may have been cut between two. */
static bool has_every_scan(const struct jpeg_decompress_struct *jpeg) {
    for (int c = 0; c < jpeg->num_components; c++) {
        if (!jpeg->comp_info[c].quant_table)
            return false;
        for (int k = 0; jpeg->progressive_mode && k < DCTSIZE2; k++)
            if (jpeg->coef_bits[c][k] != 0)
                return false;
    }
    return true;
}

/* Returns the first column that will be decoded. libjpeg-turbo smooths chroma at a crop's edges as
 * if they were the image's, and not at all in a very narrow one, so the crop gets a margin. */
static int crop_columns(struct jpeg_decompress_struct *jpeg, hr_rect region) {
    bool subsampled = jpeg->max_h_samp_factor > 1;
    int left = subsampled ? hr_max(region.left - 1, 0) : region.left;
    int right = subsampled ? hr_max(region.right + 1, 8) : region.right;
    JDIMENSION first = (JDIMENSION)left;
    JDIMENSION width = (JDIMENSION)(hr_min(right, (int)jpeg->output_width) - left);
    jpeg_crop_scanline(jpeg, &first, &width);
    return (int)first;
}

/* Like Pillow, this takes the inks to be stored inverted, as Adobe's programs do. */
static void convert_cmyk_row(uint8_t *row, size_t width) {
    for (size_t x = 0; x < width; x++) {
        int white = row[4 * x + 3];
        for (size_t c = 0; c < 3; c++)
            row[3 * x + c] = (uint8_t)((row[4 * x + c] * white + 127) / 255);
    }
}

static void read_rows(decoder *d, int first_column, int past_row) {
    struct jpeg_decompress_struct *jpeg = &d->jpeg;
    JSAMPARRAY rows = jpeg->mem->alloc_sarray(
        (j_common_ptr)jpeg, JPOOL_IMAGE, jpeg->output_width * (JDIMENSION)jpeg->output_components,
        ROWS_AT_ONCE);
    int channels = hr_min(jpeg->output_components, 3);
    for (int y = (int)jpeg->output_scanline; y < past_row;) {
        JDIMENSION count =
            jpeg_read_scanlines(jpeg, rows, (JDIMENSION)hr_min(ROWS_AT_ONCE, past_row - y));
        for (JDIMENSION i = 0; i < count; i++, y++) {
            if (jpeg->out_color_space == JCS_CMYK)
                convert_cmyk_row(rows[i], jpeg->output_width);
            hr_write_row(d->decoding, y, (hr_row){rows[i], channels, HR_UINT8, first_column});
        }
    }
}

static void decode_region(decoder *d) {
    struct jpeg_decompress_struct *jpeg = &d->jpeg;
    const hr_image_header *header = d->decoding->header;
    const hr_decode_target *target = d->decoding->target;
    hr_bytes file = d->decoding->file;
    open_file(d, file);
    if ((int)jpeg->image_width != header->width || (int)jpeg->image_height != header->height)
        escape_with(d, hr_fail(HR_ERROR_DATA, "the JPEG's headers disagree about its size"));
    if (target->colour == HR_COLOUR_GRAY && jpeg->jpeg_color_space == JCS_YCbCr)
        jpeg->out_color_space = JCS_GRAYSCALE;
    bool single_scan = !jpeg_has_multiple_scans(jpeg);
    jpeg_start_decompress(jpeg);
    if (!single_scan && d->passed_end && !header->is_lossless && !has_every_scan(jpeg))
        note_truncation(d);

    int first_column = 0;
    if (single_scan && !header->is_lossless && !jpeg->arith_code) {
        first_column = crop_columns(jpeg, target->region);
        jpeg_skip_scanlines(jpeg, (JDIMENSION)target->region.top);
    }
    /* Unless a file ends in its end marker, all of it must be read to know that it is not
     * truncated. */
    bool is_whole = !single_scan || HR_BYTES_HAVE(file, file.size - 2, "\xFF\xD9");
    read_rows(d, first_column, is_whole ? target->region.bottom : header->height);
    /* Damage often shows only as data that is left over. */
    if (d->decoding->damage && single_scan && (int)jpeg->output_scanline == header->height) {
        d->has_pixels = true;
        jpeg_consume_input(jpeg);
    }
}

/* This is a function of its own, so that no local variable changes after setjmp. */
static void run_guarded(decoder *d) {
    if (!setjmp(d->escape))
        decode_region(d);
}

static hr_error *decode(const hr_decoding *decoding) {
    if (decoding->header->is_lossless && !DECODES_LOSSLESS)
        return hr_fail(HR_ERROR_DATA, "lossless JPEG needs libjpeg-turbo 3, but this build has %s",
                       HR_QUOTE_VALUE(LIBJPEG_TURBO_VERSION));
    decoder d = {.decoding = decoding};
    d.jpeg.err = jpeg_std_error(&d.errors);
    d.errors.error_exit = on_error;
    d.errors.emit_message = on_message;
    run_guarded(&d);
    jpeg_destroy_decompress(&d.jpeg);
    if (!d.error || !d.has_pixels)
        return d.error;
    snprintf(decoding->damage, HR_DAMAGE_BYTES, "a marker stands inside the image's data");
    hr_error_free(d.error);
    return NULL;
}

static bool recognises(hr_bytes file) {
    return HR_BYTES_HAVE(file, 0, "\xFF\xD8");
}

const hr_codec hr_jpeg_codec = {
    .name = "JPEG",
    .description = "JPEG: libjpeg-turbo " HR_QUOTE_VALUE(LIBJPEG_TURBO_VERSION),
    .recognises = recognises,
    .read_header = hr_jpeg_read_header,
    .decode = decode,
    .verify = hr_jpeg_verify,
};
