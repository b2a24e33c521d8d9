/* JPEG 2000, through OpenJPEG. The headers are read here, since its reader allocates by the sizes
 * that they claim. */
#include "codecs/image/codec.h"

#include "kernels/convert.h"

#include <openjpeg.h>
#include <stdio.h>
#include <stdlib.h>

enum { BOX_HEADER_BYTES = 8, SIZE_SEGMENT_BYTES = 42 };

static bool is_bare_codestream(hr_bytes file) {
    return HR_BYTES_HAVE(file, 0, "\xFF\x4F\xFF\x51");
}

/* The contents of the first box of `type` that starts with `prefix`, or none. */
static hr_bytes find_box(hr_bytes rest, const char *type, const char *prefix) {
    while (rest.size >= BOX_HEADER_BYTES) {
        size_t size = hr_read_big_endian(rest.data, 4), start = BOX_HEADER_BYTES;
        if (size == 1 && rest.size >= 16) { /* 64 bits, of which a file needs the low half */
            size = hr_read_big_endian(rest.data + 12, 4);
            start = 16;
        }
        size = size < start ? rest.size : size;
        hr_bytes contents = hr_bytes_after(hr_bytes_at_most(rest, size), start);
        if (memcmp(rest.data + 4, type, 4) == 0 &&
            hr_bytes_start_with(contents, (hr_bytes){(const uint8_t *)prefix, strlen(prefix)}))
            return hr_bytes_after(contents, strlen(prefix));
        rest = hr_bytes_after(rest, size);
    }
    return (hr_bytes){rest.data, 0};
}

/* The codestream is taken to reach the end of the file, since OpenJPEG also ignores the size of its
 * box. */
static hr_bytes find_codestream(hr_bytes file) {
    if (is_bare_codestream(file))
        return file;
    hr_bytes contents = find_box(file, "jp2c", "");
    return contents.size ? hr_bytes_after(file, (size_t)(contents.data - file.data)) : contents;
}

static bool is_cmyk(hr_bytes file) {
    /* An enumerated colour space. */
    hr_bytes colours = find_box(find_box(file, "jp2h", ""), "colr", "\1");
    return !is_bare_codestream(file) && HR_BYTES_HAVE(colours, 2, "\0\0\0\x0C");
}

static hr_error *read_header(hr_bytes file, hr_image_header *header) {
    hr_bytes stream = find_codestream(file);
    if (stream.size <= SIZE_SEGMENT_BYTES)
        return hr_fail_truncated(&hr_jpeg2000_codec);
    if (!is_bare_codestream(stream))
        return hr_fail_undecodable(&hr_jpeg2000_codec, "its codestream has no size");
    const uint8_t *size = stream.data;
    header->width = (int)(hr_read_big_endian(size + 8, 4) - hr_read_big_endian(size + 16, 4));
    header->height = (int)(hr_read_big_endian(size + 12, 4) - hr_read_big_endian(size + 20, 4));
    header->channels = (int)hr_read_big_endian(size + 40, 2);
    int bits = (size[SIZE_SEGMENT_BYTES] & 0x7F) + 1;
    if (!is_bare_codestream(file)) {
        hr_bytes palette = find_box(find_box(file, "jp2h", ""), "pclr", "");
        header->channels = palette.size > 3 ? palette.data[2] : header->channels;
        bits = palette.size > 3 ? (palette.data[3] & 0x7F) + 1 : bits;
        header->orientation = hr_exif_orientation(find_box(file, "uuid", "JpgTiffExif->JP2"));
    }
    header->channels = is_cmyk(file) ? 3 : header->channels;
    header->dtype = bits > 8 ? HR_UINT16 : HR_UINT8;
    return NULL;
}

typedef struct decoder {
    hr_bytes file, rest;
    opj_codec_t *codec;
    opj_stream_t *stream;
    opj_image_t *image;
    char message[128]; /* the first error */
} decoder;

static OPJ_SIZE_T on_read(void *to, OPJ_SIZE_T wanted, void *context) {
    decoder *d = context;
    hr_bytes part = hr_bytes_at_most(d->rest, wanted);
    memcpy(to, part.data, part.size);
    d->rest = hr_bytes_after(d->rest, part.size);
    return part.size ? part.size : (OPJ_SIZE_T)-1;
}

static OPJ_BOOL on_seek(OPJ_OFF_T offset, void *context) {
    decoder *d = context;
    d->rest = hr_bytes_after(d->file, (size_t)offset);
    return (size_t)offset <= d->file.size;
}

static OPJ_OFF_T on_skip(OPJ_OFF_T count, void *context) {
    decoder *d = context;
    return on_seek(d->rest.data - d->file.data + count, d) ? count : -1;
}

static void on_error(const char *message, void *context) {
    decoder *d = context;
    if (!d->message[0])
        snprintf(d->message, sizeof d->message, "%s", message);
}

static hr_error *read_image(decoder *d) {
    d->codec = opj_create_decompress(is_bare_codestream(d->file) ? OPJ_CODEC_J2K : OPJ_CODEC_JP2);
    d->stream = opj_stream_create(1 << 16, true);
    if (!d->codec || !d->stream)
        return hr_out_of_memory();
    opj_stream_set_user_data(d->stream, d, NULL);
    opj_stream_set_user_data_length(d->stream, d->file.size);
    opj_stream_set_read_function(d->stream, on_read);
    opj_stream_set_seek_function(d->stream, on_seek);
    opj_stream_set_skip_function(d->stream, on_skip);
    opj_set_error_handler(d->codec, on_error, d);
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    if (opj_setup_decoder(d->codec, &parameters) &&
        opj_read_header(d->stream, d->codec, &d->image) &&
        opj_decode(d->codec, d->stream, d->image))
        return NULL;
    return hr_fail_undecodable(&hr_jpeg2000_codec, d->message);
}

static hr_error *check_image(const opj_image_t *image, int components) {
    if (image->color_space == OPJ_CLRSPC_EYCC)
        return hr_fail(HR_ERROR_DATA, "JPEG 2000 in e-YCC is not supported");
    bool is_whole = (int)image->numcomps >= components;
    for (int c = 0; is_whole && c < components; c++) {
        const opj_image_comp_t *plane = &image->comps[c];
        is_whole = plane->data && plane->w && plane->h && plane->prec && plane->prec < 32;
    }
    return is_whole ? NULL : hr_fail_undecodable(&hr_jpeg2000_codec, "a component is missing");
}

/* From 0 to `white`. A subsampled plane repeats its samples. */
static int sample_at(const opj_image_comp_t *plane, int y, int x, uint32_t white) {
    size_t row = (size_t)hr_min(y / (int)plane->dy, (int)plane->h - 1);
    int64_t most = ((int64_t)1 << plane->prec) - 1;
    int64_t value = plane->data[row * plane->w + hr_min(x / (int)plane->dx, (int)plane->w - 1)];
    value += plane->sgnd ? (most + 1) / 2 : 0;
    value = value < 0 ? 0 : value > most ? most : value;
    return (int)(most == white ? value : hr_rescale((uint32_t)value, (uint32_t)most, white));
}

static void convert_ycc(int *pixel, int white) {
    int middle = (white + 1) / 2, luma = pixel[0], blue = pixel[1] - middle,
        red = pixel[2] - middle;
    pixel[0] = hr_clamp(luma + (int)lround(1.402 * red), 0, white);
    pixel[1] = hr_clamp(luma - (int)lround(0.344136 * blue + 0.714136 * red), 0, white);
    pixel[2] = hr_clamp(luma + (int)lround(1.772 * blue), 0, white);
}

static void write_rows(const hr_decoding *d, const opj_image_t *image, bool has_inks, void *row) {
    int channels = d->header->channels, pixel[HR_MAX_IMAGE_CHANNELS] = {0};
    uint32_t white = d->header->dtype == HR_UINT16 ? UINT16_MAX : UINT8_MAX;
    bool is_ycc = channels >= 3 && (image->color_space == OPJ_CLRSPC_SYCC ||
                                    image->comps[1].dx > image->comps[0].dx);
    hr_rect region = d->target->region;
    for (int y = region.top; y < region.bottom; y++) {
        for (int x = region.left; x < region.right; x++) {
            for (int c = 0; c < channels + has_inks; c++)
                pixel[c] = sample_at(&image->comps[c], y, x, white);
            for (int c = 0; has_inks && c < 3; c++)
                pixel[c] = (int)hr_subtract_inks(pixel[c], pixel[3], white);
            if (is_ycc && !has_inks)
                convert_ycc(pixel, (int)white);
            for (int c = 0; c < channels; c++)
                hr_store_integer(row, (size_t)x * channels + c, d->header->dtype, pixel[c]);
        }
        hr_write_row(d, y, (hr_row){row, channels, d->header->dtype});
    }
}

static hr_error *decode(const hr_decoding *decoding) {
    hr_bytes stream = find_codestream(decoding->file);
    /* A truncated file is refused even if truncation is allowed, since OpenJPEG's lenient mode
     * allocates whatever a tile claims. */
    if (!HR_BYTES_HAVE(stream, stream.size - 2, "\xFF\xD9") &&
        !memmem(stream.data, stream.size, "\xFF\xD9", 2))
        return hr_fail_truncated(&hr_jpeg2000_codec);
    const hr_image_header *header = decoding->header;
    decoder d = {decoding->file, decoding->file};
    void *row = calloc((size_t)header->width * (size_t)header->channels, sizeof(uint16_t));
    hr_error *error = row ? read_image(&d) : hr_out_of_memory();
    bool has_inks = is_cmyk(decoding->file);
    if (!error && !(error = check_image(d.image, header->channels + has_inks)))
        write_rows(decoding, d.image, has_inks, row);
    free(row);
    opj_image_destroy(d.image);
    opj_stream_destroy(d.stream);
    opj_destroy_codec(d.codec);
    return error;
}

static bool recognises(hr_bytes file) {
    return is_bare_codestream(file) || HR_BYTES_HAVE(file, 0, "\0\0\0\x0CjP  ");
}

const hr_codec hr_jpeg2000_codec = {
    .name = "JPEG 2000",
    .description = "JPEG 2000: OpenJPEG " HR_OPENJPEG_VERSION,
    .recognises = recognises,
    .read_header = read_header,
    .decode = decode,
};
