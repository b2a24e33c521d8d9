/* WebP, through libwebp. Of an animation, the first frame. */
#include "codecs/image/codec.h"

#include <stdlib.h>
#include <webp/decode.h>
#include <webp/demux.h>

enum { RIFF_HEADER_BYTES = 12, CHUNK_HEADER_BYTES = 8, LOSSY_FORMAT = 1 };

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

/* `pixels` has the `part` of the image, as far as it has `rows`. */
static void write_rows(const hr_decoding *d, const uint8_t *pixels, hr_rect part, int rows,
                       int channels) {
    size_t stride = (size_t)(part.right - part.left) * (size_t)channels;
    for (int y = 0; y < rows; y++)
        hr_write_row(d, part.top + y,
                     (hr_row){pixels + stride * (size_t)y, channels, HR_UINT8, part.left});
}

static hr_error *decode_animation(const hr_decoding *d) {
    WebPAnimDecoder *animation = WebPAnimDecoderNew(&(WebPData){d->file.data, d->file.size}, NULL);
    uint8_t *canvas = NULL;
    int timestamp;
    bool decoded = animation && WebPAnimDecoderGetNext(animation, &canvas, &timestamp);
    if (decoded)
        write_rows(d, canvas, (hr_rect){0, 0, d->header->height, d->header->width},
                   d->header->height, 4);
    WebPAnimDecoderDelete(animation);
    return decoded ? NULL : fail(d->file);
}

/* libwebp takes a crop's edge for the image's when it smooths the chroma, which has a sample for
 * each 2x2 pixels. So the region is widened by more than one such sample. */
static hr_rect part_to_decode(const hr_decoding *d) {
    hr_rect r = d->target->region;
    return (hr_rect){hr_max(r.top - 2, 0) & ~1, hr_max(r.left - 2, 0) & ~1,
                     hr_min(r.bottom + 3, d->header->height),
                     hr_min(r.right + 3, d->header->width)};
}

/* The incremental decoder keeps what it has of a file that is cut short. Whatever the crop, it also
 * reads a lossy stream to its end, and so finds the same damage. It would not do so for a lossless
 * one, or for alpha. */
static hr_error *decode_still(const hr_decoding *d, bool may_crop) {
    hr_rect part = may_crop && !is_truncated(d->file)
                       ? part_to_decode(d)
                       : (hr_rect){0, 0, d->header->height, d->header->width};
    int channels = d->header->channels, stride = (part.right - part.left) * channels, rows = 0;
    size_t bytes = (size_t)stride * (size_t)(part.bottom - part.top);
    uint8_t *pixels = malloc(bytes);
    WebPDecoderConfig config = {
        .output = {channels == 4 ? MODE_RGBA : MODE_RGB, .is_external_memory = true,
                   .u.RGBA = {pixels, stride, bytes}},
        .options = {.use_cropping = true,
                    .crop_left = part.left,
                    .crop_top = part.top,
                    .crop_width = part.right - part.left,
                    .crop_height = part.bottom - part.top},
    };
    WebPIDecoder *decoder = pixels ? WebPIDecode(NULL, 0, &config) : NULL;
    VP8StatusCode status =
        decoder ? WebPIUpdate(decoder, d->file.data, d->file.size) : VP8_STATUS_OUT_OF_MEMORY;
    bool is_usable =
        status == VP8_STATUS_OK || (status == VP8_STATUS_SUSPENDED && is_truncated(d->file));
    if (is_usable && WebPIDecGetRGB(decoder, &rows, NULL, NULL, NULL))
        write_rows(d, pixels, part, rows, channels);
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
    return features.has_animation
               ? decode_animation(d)
               : decode_still(d, features.format == LOSSY_FORMAT && !features.has_alpha);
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
