/* TIFF, through libtiff. Of several pages, the first. */
#include "codecs/image/tiff/colours.h"

#include "kernels/convert.h"

#include <stdlib.h>

typedef struct decoder {
    const hr_decoding *decoding;
    hr_tiff_file file;
    hr_tiff_layout l;
    hr_tiff_converter converter;
    uint8_t *tile, *band;
    size_t tile_row_bytes, band_row_bytes;
} decoder;

static hr_error *stop_at_failure(const decoder *d) {
    return d->file.passed_end ? hr_stop_at_truncation(d->decoding) : hr_tiff_failure(&d->file);
}

static hr_error *decode_as_rgba(decoder *d) {
    const hr_tiff_layout *l = &d->l;
    if (!(d->band = calloc((size_t)l->width * l->height, 4)))
        return hr_out_of_memory();
    /* Requesting the file's own orientation keeps libtiff from turning the image. */
    uint16_t orientation;
    TIFFGetFieldDefaulted(d->file.tiff, TIFFTAG_ORIENTATION, &orientation);
    if (!TIFFReadRGBAImageOriented(d->file.tiff, l->width, l->height, (uint32_t *)d->band,
                                   orientation, true))
        HR_TRY(stop_at_failure(d));
    for (uint32_t y = 0; y < l->height; y++) {
        uint8_t *row = d->band + (size_t)y * l->width * 4;
        for (size_t x = 0; x < l->width; x++)
            memmove(row + 3 * x, row + 4 * x, 3);
        hr_write_row(d->decoding, (int)y, (hr_row){row, 3, HR_UINT8});
    }
    return NULL;
}

static uint32_t white_of(const hr_tiff_layout *l) {
    return l->decoded == HR_UINT8 ? UINT8_MAX : UINT16_MAX;
}

/* Stores `count` samples at every `step`-th element of `to`. */
static void unpack(const hr_tiff_layout *l, const uint8_t *from, size_t count, uint8_t *to,
                   size_t step) {
    if (l->stored == l->decoded && step == 1) {
        memcpy(to, from, count * (size_t)hr_dtype_size(l->decoded));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (l->stored != HR_BOOL) {
            hr_convert_element(to, i * step, l->decoded, from, i, l->stored);
            continue;
        }
        uint32_t value = hr_unpack_sample(from, i, l->bits);
        if (l->photometric != PHOTOMETRIC_PALETTE)
            value = hr_rescale(value, (1U << l->bits) - 1, white_of(l));
        hr_store_integer(to, i * step, l->decoded, value);
    }
}

static bool read_tile(decoder *d, uint32_t top, uint32_t left, uint16_t plane) {
    const hr_tiff_layout *l = &d->l;
    TIFF *tiff = d->file.tiff;
    size_t rows = (size_t)hr_min((int)l->tile_height, (int)(l->height - top));
    size_t columns = (size_t)hr_min((int)l->tile_width, (int)(l->width - left));
    tmsize_t bytes = (tmsize_t)(d->tile_row_bytes * l->tile_height);
    bytes =
        TIFFIsTiled(tiff)
            ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), d->tile, bytes)
            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), d->tile, bytes);
    if (bytes < (tmsize_t)(d->tile_row_bytes * rows))
        return false;
    size_t step = l->planar == PLANARCONFIG_SEPARATE ? l->samples : 1;
    uint8_t *first = d->band + ((size_t)left * l->samples + plane) * hr_dtype_size(l->decoded);
    for (size_t y = 0; y < rows; y++)
        unpack(l, d->tile + y * d->tile_row_bytes, columns * l->samples / step,
               first + y * d->band_row_bytes, step);
    return true;
}

static bool decode_band(decoder *d, uint32_t top) {
    const hr_tiff_layout *l = &d->l;
    hr_rect region = d->decoding->target->region;
    int planes = l->planar == PLANARCONFIG_SEPARATE ? l->samples : 1;
    for (int plane = 0; plane < planes; plane++)
        for (uint32_t left = region.left / l->tile_width * l->tile_width; (int)left < region.right;
             left += l->tile_width)
            if (!read_tile(d, top, left, (uint16_t)plane))
                return false;
    for (int y = hr_max((int)top, region.top);
         y < hr_min((int)(top + l->tile_height), region.bottom); y++)
        hr_tiff_write_row(&d->converter, y, d->band + (y - top) * d->band_row_bytes);
    return true;
}

/* Writers often get the byte count of uncompressed pixels wrong, so it is computed instead. */
static uint64_t count_stored_bytes(const decoder *d, uint32_t index) {
    const hr_tiff_layout *l = &d->l;
    TIFF *tiff = d->file.tiff;
    if (l->compression != COMPRESSION_NONE)
        return TIFFGetStrileByteCount(tiff, index);
    if (TIFFIsTiled(tiff))
        return TIFFTileSize64(tiff);
    uint32_t strips_in_plane = (l->height + l->tile_height - 1) / l->tile_height;
    uint32_t top = index % strips_in_plane * l->tile_height;
    return TIFFVStripSize64(tiff, (uint32_t)hr_min((int)l->tile_height, (int)(l->height - top)));
}

/* Checks every tile, so that whether a file is refused does not depend on the crop. */
static hr_error *check_tile_places(decoder *d) {
    hr_tiff_file *file = &d->file;
    TIFF *tiff = file->tiff;
    uint32_t count = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    /* libtiff has dropped any tag that points past the end. Only these forms may have needed it. */
    file->passed_end &= d->l.colours == HR_TIFF_OTHER || d->l.compression == COMPRESSION_JPEG ||
                        d->l.compression == COMPRESSION_OJPEG;
    for (uint32_t i = 0; i < count && i < file->bytes.size && !file->passed_end; i++) {
        uint64_t offset = TIFFGetStrileOffset(tiff, i);
        if (!offset && d->l.compression == COMPRESSION_NONE) /* libtiff would read the header */
            return file->passed_end
                       ? hr_fail_truncated(&hr_tiff_codec)
                       : hr_fail_undecodable(&hr_tiff_codec, "a strip or tile has no offset");
        file->passed_end |= count_stored_bytes(d, i) > hr_bytes_after(file->bytes, offset).size;
    }
    return file->passed_end ? hr_stop_at_truncation(d->decoding) : NULL;
}

static hr_error *decode_file(decoder *d) {
    const hr_tiff_layout *l = &d->l;
    HR_TRY(hr_tiff_open(&d->file, d->decoding->file));
    HR_TRY(hr_tiff_read_layout(&d->file, &d->l));
    HR_TRY(check_tile_places(d));
    if (l->colours == HR_TIFF_OTHER)
        return decode_as_rgba(d);
    if (l->photometric == PHOTOMETRIC_YCBCR)
        TIFFSetField(d->file.tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    HR_TRY(hr_tiff_converter_init(&d->converter, d->decoding, l, d->file.tiff));
    size_t tile_samples = l->planar == PLANARCONFIG_SEPARATE ? 1 : l->samples;
    d->tile_row_bytes = (l->tile_width * tile_samples * l->bits + 7) / 8;
    d->band_row_bytes = (size_t)l->width * l->samples * hr_dtype_size(l->decoded);
    d->tile = calloc(l->tile_height, d->tile_row_bytes);
    d->band = calloc(l->tile_height, d->band_row_bytes);
    if (!d->tile || !d->band)
        return hr_out_of_memory();
    hr_rect region = d->decoding->target->region;
    for (uint32_t top = region.top / l->tile_height * l->tile_height; (int)top < region.bottom;
         top += l->tile_height)
        if (!decode_band(d, top))
            return stop_at_failure(d);
    return NULL;
}

static hr_error *decode(const hr_decoding *decoding) {
    decoder d = {.decoding = decoding};
    hr_error *error = decode_file(&d);
    hr_tiff_close(&d.file);
    free(d.converter.row);
    free(d.tile);
    free(d.band);
    return error;
}

static bool recognises(hr_bytes file) {
    return HR_BYTES_HAVE(file, 0, "II*\0") || HR_BYTES_HAVE(file, 0, "MM\0*") ||
           HR_BYTES_HAVE(file, 0, "II+\0") || HR_BYTES_HAVE(file, 0, "MM\0+") ||
           hr_tiff_has_swapped_version(file);
}

const hr_codec hr_tiff_codec = {
    .name = "TIFF",
    .description = "TIFF: libtiff " HR_TIFF_VERSION,
    .recognises = recognises,
    .read_header = hr_tiff_read_header,
    .decode = decode,
};
