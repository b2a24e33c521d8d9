/* WebP, through libwebp. Of an animation, the first frame. */
#include "codecs/image/codec.h"

#include <stdlib.h>
#include <webp/decode.h>
#include <webp/demux.h>

enum { RIFF_HEADER_BYTES = 12, CHUNK_HEADER_BYTES = 8 };

static size_t chunk_size(hr_bytes chunk) {
    return hr_read_little_endian(chunk.data + 4, 4);
}

/* Some writers leave out the byte that pads the last chunk. */
static bool is_truncated(hr_bytes file) {
    return file.size + 1 < CHUNK_HEADER_BYTES + chunk_size(file);
}

static hr_error *fail(hr_bytes file) {
    return is_truncated(file) ? hr_fail_truncated(&hr_webp_codec)
                              : hr_fail_undecodable(&hr_webp_codec, "its data is damaged");
}

static hr_error *read_header(hr_bytes file, hr_image_header *header) {
    WebPBitstreamFeatures features;
    if (WebPGetFeatures(file.data, file.size, &features) != VP8_STATUS_OK)
        return fail(file);
    header->height = features.height;
    header->width = features.width;
    header->channels = features.has_alpha ? 4 : 3;
    for (hr_bytes rest = hr_bytes_after(file, RIFF_HEADER_BYTES); rest.size > CHUNK_HEADER_BYTES;
         rest = hr_bytes_after(rest, CHUNK_HEADER_BYTES + hr_align(chunk_size(rest), 2)))
        if (HR_BYTES_HAVE(rest, 0, "EXIF"))
            header->orientation = hr_exif_orientation(
                hr_bytes_at_most(hr_bytes_after(rest, CHUNK_HEADER_BYTES), chunk_size(rest)));
    return NULL;
}

static void write_rows(const hr_decoding *d, const uint8_t *pixels, int rows, int channels) {
    size_t stride = (size_t)d->header->width * (size_t)channels;
    for (int y = 0; y < rows; y++)
        hr_write_row(d, y, (hr_row){pixels + stride * (size_t)y, channels, HR_UINT8});
}

static hr_error *decode_animation(const hr_decoding *d) {
    WebPAnimDecoder *animation = WebPAnimDecoderNew(&(WebPData){d->file.data, d->file.size}, NULL);
    uint8_t *canvas = NULL;
    int timestamp;
    bool decoded = animation && WebPAnimDecoderGetNext(animation, &canvas, &timestamp);
    if (decoded)
        write_rows(d, canvas, d->header->height, 4);
    WebPAnimDecoderDelete(animation);
    return decoded ? NULL : fail(d->file);
}

/* The incremental decoder keeps what it has of a file that is cut short. */
static hr_error *decode_still(const hr_decoding *d) {
    int channels = d->header->channels, stride = d->header->width * channels, rows = 0;
    size_t bytes = (size_t)stride * (size_t)d->header->height;
    uint8_t *pixels = malloc(bytes);
    WebPIDecoder *decoder =
        pixels ? WebPINewRGB(channels == 4 ? MODE_RGBA : MODE_RGB, pixels, bytes, stride) : NULL;
    VP8StatusCode status =
        decoder ? WebPIUpdate(decoder, d->file.data, d->file.size) : VP8_STATUS_OUT_OF_MEMORY;
    bool is_usable =
        status == VP8_STATUS_OK || (status == VP8_STATUS_SUSPENDED && is_truncated(d->file));
    if (is_usable && WebPIDecGetRGB(decoder, &rows, NULL, NULL, NULL))
        write_rows(d, pixels, rows, channels);
    WebPIDelete(decoder);
    free(pixels);
    return is_usable                            ? NULL
           : status == VP8_STATUS_OUT_OF_MEMORY ? hr_out_of_memory()
                                                : fail(d->file);
}

static hr_error *decode(const hr_decoding *d) {
    if (is_truncated(d->file))
        HR_TRY(hr_stop_at_truncation(d));
    WebPBitstreamFeatures features;
    WebPGetFeatures(d->file.data, d->file.size, &features);
    return features.has_animation ? decode_animation(d) : decode_still(d);
}

static bool recognises(hr_bytes file) {
    return HR_BYTES_HAVE(file, 0, "RIFF") && HR_BYTES_HAVE(file, 8, "WEBP");
}

const hr_codec hr_webp_codec = {
    .name = "WebP",
    .description = "WebP: libwebp " HR_WEBP_VERSION,
    .recognises = recognises,
    .read_header = read_header,
    .decode = decode,
};
