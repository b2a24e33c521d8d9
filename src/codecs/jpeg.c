/* JPEG on the CPU, through libjpeg-turbo. */
#include "codecs/jpeg_header.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

#define QUOTE(text) #text
#define QUOTE_VALUE(macro) QUOTE(macro)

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
    jmp_buf escape;
    hr_error *error;
    bool passed_end; /* of the file, so an end marker has been made up */
} decoder;

static _Noreturn void escape_with(decoder *d, hr_error *error) {
    d->error = error;
    longjmp(d->escape, 1);
}

static _Noreturn void fail_truncated(decoder *d) {
    escape_with(d, hr_fail(HR_ERROR_DATA, "the JPEG is truncated"));
}

static void on_error(j_common_ptr jpeg) {
    decoder *d = (decoder *)jpeg;
    if (d->passed_end)
        fail_truncated(d);
    if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY)
        escape_with(d, hr_out_of_memory());
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    escape_with(d, hr_fail(HR_ERROR_DATA, "the JPEG cannot be decoded: %s", message));
}

/* Warnings pass, unless they show that the made-up end marker came too soon. */
static void on_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    if (((decoder *)jpeg)->passed_end && (code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC))
        fail_truncated((decoder *)jpeg);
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
        fail_truncated(d);
    d->passed_end = true;
    d->source.next_input_byte = end_marker;
    d->source.bytes_in_buffer = sizeof end_marker;
    return TRUE;
}

static void on_skip(j_decompress_ptr jpeg, long count) {
    if (count <= 0)
        return;
    if ((size_t)count > jpeg->src->bytes_in_buffer)
        fail_truncated((decoder *)jpeg);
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

static void read_rows(struct jpeg_decompress_struct *jpeg, int first_column, int past_row,
                      const hr_decode_target *target, void *output) {
    JSAMPARRAY rows = jpeg->mem->alloc_sarray(
        (j_common_ptr)jpeg, JPOOL_IMAGE, jpeg->output_width * (JDIMENSION)jpeg->output_components,
        ROWS_AT_ONCE);
    int channels = hr_min(jpeg->output_components, 3);
    for (int y = (int)jpeg->output_scanline; y < past_row;) {
        JDIMENSION count =
            jpeg_read_scanlines(jpeg, rows, (JDIMENSION)hr_min(ROWS_AT_ONCE, past_row - y));
        for (JDIMENSION i = 0; i < count; i++, y++) {
            if (y < target->region.top || y >= target->region.bottom)
                continue;
            if (jpeg->out_color_space == JCS_CMYK)
                convert_cmyk_row(rows[i], jpeg->output_width);
            ptrdiff_t skipped = (ptrdiff_t)(target->region.left - first_column) * channels;
            hr_decode_target_write_row(target, output, y, rows[i] + skipped, channels);
        }
    }
}

static void decode_region(decoder *d, hr_bytes file, const hr_image_header *header,
                          const hr_decode_target *target, void *output) {
    struct jpeg_decompress_struct *jpeg = &d->jpeg;
    open_file(d, file);
    if ((int)jpeg->image_width != header->width || (int)jpeg->image_height != header->height)
        escape_with(d, hr_fail(HR_ERROR_DATA, "the JPEG's headers disagree about its size"));
    if (target->colour == HR_COLOUR_GRAY && jpeg->jpeg_color_space == JCS_YCbCr)
        jpeg->out_color_space = JCS_GRAYSCALE;
    bool single_scan = !jpeg_has_multiple_scans(jpeg);
    jpeg_start_decompress(jpeg);
    if (!single_scan && d->passed_end && !header->is_lossless && !has_every_scan(jpeg))
        fail_truncated(d);

    int first_column = 0;
    if (single_scan && !header->is_lossless && !jpeg->arith_code) {
        first_column = crop_columns(jpeg, target->region);
        jpeg_skip_scanlines(jpeg, (JDIMENSION)target->region.top);
    }
    /* Only a file that ends in its end marker is known not to be cut without reading it all. */
    bool is_whole = !single_scan || memcmp(file.data + file.size - 2, "\xFF\xD9", 2) == 0;
    read_rows(jpeg, first_column, is_whole ? target->region.bottom : header->height, target,
              output);
}

/* Apart from its caller, so that nothing local to this frame changes after setjmp. */
static void run_guarded(decoder *d, hr_bytes file, const hr_image_header *header,
                        const hr_decode_target *target, void *output) {
    if (!setjmp(d->escape))
        decode_region(d, file, header, target, output);
}

static hr_error *decode(hr_bytes file, const hr_image_header *header,
                        const hr_decode_target *target, void *output) {
    if (header->is_lossless && !DECODES_LOSSLESS)
        return hr_fail(HR_ERROR_DATA, "lossless JPEG needs libjpeg-turbo 3, but this build has %s",
                       QUOTE_VALUE(LIBJPEG_TURBO_VERSION));
    decoder d = {0};
    d.jpeg.err = jpeg_std_error(&d.errors);
    d.errors.error_exit = on_error;
    d.errors.emit_message = on_message;
    run_guarded(&d, file, header, target, output);
    jpeg_destroy_decompress(&d.jpeg);
    return d.error;
}

const hr_codec hr_jpeg_codec = {
    .description = "JPEG: libjpeg-turbo " QUOTE_VALUE(LIBJPEG_TURBO_VERSION),
    .signature = "\xFF\xD8",
    .read_header = hr_jpeg_read_header,
    .decode = decode,
};
