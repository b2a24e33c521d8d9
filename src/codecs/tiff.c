/* TIFF, through libtiff. Of several pages, the first. */
#include "codecs/tiff_file.h"

#include "kernels/convert.h"

#include <stdlib.h>

/* A tile may overhang the image, but not by so much that a small one needs great memory. */
enum { MAX_TILE_OVERHANG = 4096 };

/* Strips are treated as tiles that are as wide as the image. A band is a row of tiles. */
typedef struct layout {
    uint32_t width, height, tile_width, tile_height;
    uint16_t samples, bits, format, photometric, compression, planar, orientation;
    bool needs_rgba;  /* only libtiff's own converter knows its colours */
    hr_dtype stored;  /* of a sample, if it is one of ours; HR_BOOL for packed bits */
    hr_dtype decoded; /* of a band */
} layout;

static bool choose_types(layout *l) {
    int size_class = l->bits == 8    ? 0
                     : l->bits == 16 ? 1
                     : l->bits == 32 ? 2
                     : l->bits == 64 ? 3
                                     : -1;
    bool is_float = l->format == SAMPLEFORMAT_IEEEFP, is_signed = l->format == SAMPLEFORMAT_INT;
    if (!is_float && !is_signed && l->bits <= 16) {
        l->stored = size_class < 0 ? HR_BOOL : HR_UINT8 + size_class;
        l->decoded = l->bits <= 8 ? HR_UINT8 : HR_UINT16;
        return l->bits > 0;
    }
    l->stored = (is_float ? HR_FLOAT16 - 1 : is_signed ? HR_INT8 : HR_UINT8) + size_class;
    l->decoded = HR_FLOAT32;
    return size_class >= is_float && l->format <= SAMPLEFORMAT_VOID;
}

static bool has_plain_colours(const layout *l) {
    switch (l->photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_RGB:
        return true;
    case PHOTOMETRIC_PALETTE:
        return l->samples == 1 && l->decoded == HR_UINT8;
    case PHOTOMETRIC_SEPARATED:
        return l->samples >= 4 && l->decoded != HR_FLOAT32;
    case PHOTOMETRIC_YCBCR:
        return l->compression == COMPRESSION_JPEG && l->planar == PLANARCONFIG_CONTIG;
    default:
        return false;
    }
}

static hr_error *read_layout(TIFF *tiff, layout *l) {
    *l = (layout){0};
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &l->width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &l->height);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &l->samples);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &l->bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &l->format);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_COMPRESSION, &l->compression);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &l->planar);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_ORIENTATION, &l->orientation);
    if (!TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &l->photometric))
        l->photometric = PHOTOMETRIC_MINISBLACK;
    l->tile_width = l->width;
    if (TIFFIsTiled(tiff)) {
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &l->tile_width);
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &l->tile_height);
    } else {
        TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &l->tile_height);
        l->tile_height = l->tile_height < l->height ? l->tile_height : l->height;
    }
    if (!l->tile_width || l->tile_width > (uint64_t)l->width + MAX_TILE_OVERHANG ||
        !l->tile_height || l->tile_height > (uint64_t)l->height + MAX_TILE_OVERHANG)
        return hr_fail_undecodable(&hr_tiff_codec, "its tiles do not fit its size");
    /* JBIG's library is under the GPL, so the wheel lacks it. */
    if (l->compression == COMPRESSION_JBIG || !TIFFIsCODECConfigured(l->compression))
        return hr_fail(HR_ERROR_DATA, "TIFF compression %u is not supported", l->compression);
    if (!choose_types(l) || l->samples > HR_MAX_IMAGE_CHANNELS)
        return hr_fail(HR_ERROR_DATA,
                       "a TIFF with %u sample(s) of %u bits in format %u is not supported",
                       l->samples, l->bits, l->format);
    l->needs_rgba = !has_plain_colours(l);
    return NULL;
}

static hr_error *read_header(hr_bytes bytes, hr_image_header *header) {
    hr_tiff_file file;
    layout l;
    hr_error *error = hr_tiff_open(&file, bytes);
    if (!error && !(error = read_layout(file.tiff, &l))) {
        header->width = (int)l.width;
        header->height = (int)l.height;
        header->has_palette = !l.needs_rgba && l.photometric == PHOTOMETRIC_PALETTE;
        bool becomes_rgb =
            l.needs_rgba || header->has_palette || l.photometric == PHOTOMETRIC_SEPARATED;
        header->channels = becomes_rgb ? 3 : l.samples;
        header->dtype = l.needs_rgba ? HR_UINT8 : l.decoded;
        header->orientation = l.orientation >= 1 && l.orientation <= 8 ? l.orientation : 1;
    }
    hr_tiff_close(&file);
    return error;
}

typedef struct decoder {
    const hr_decoding *decoding;
    hr_tiff_file file;
    layout l;
    hr_palette palette;
    uint8_t *tile, *band;
    size_t tile_row_bytes, band_row_bytes;
} decoder;

static hr_error *decode_as_rgba(decoder *d) {
    const layout *l = &d->l;
    if (!(d->band = calloc((size_t)l->width * l->height, 4)))
        return hr_out_of_memory();
    /* Asking for the file's own orientation turns nothing. */
    if (!TIFFReadRGBAImageOriented(d->file.tiff, l->width, l->height, (uint32_t *)d->band,
                                   l->orientation, true))
        return hr_tiff_failure(&d->file);
    for (uint32_t y = 0; y < l->height; y++) {
        uint8_t *row = d->band + (size_t)y * l->width * 4;
        for (size_t x = 0; x < l->width; x++)
            memmove(row + 3 * x, row + 4 * x, 3);
        hr_write_row(d->decoding, (int)y, (hr_row){row, 3, HR_UINT8});
    }
    return NULL;
}

/* Some writers store 8-bit colours in the 16-bit table. */
static void read_palette(decoder *d) {
    uint16_t *tables[3], highest = 0;
    if (!TIFFGetField(d->file.tiff, TIFFTAG_COLORMAP, &tables[0], &tables[1], &tables[2]))
        return;
    for (int i = 0; i < 3 << d->l.bits; i++)
        highest |= tables[i % 3][i / 3];
    for (int i = 0; i < 3 << d->l.bits; i++)
        d->palette.rgba[i / 3][i % 3] = (uint8_t)(tables[i % 3][i / 3] >> (highest > 255 ? 8 : 0));
}

static uint32_t white_of(const layout *l) {
    return l->decoded == HR_UINT8 ? UINT8_MAX : UINT16_MAX;
}

/* Stores `count` samples at every `step`-th element of `to`. */
static void unpack(const layout *l, const uint8_t *from, size_t count, uint8_t *to, size_t step) {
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
    const layout *l = &d->l;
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

/* In place. Inks become RGB, and a scale on which 0 is white is turned round. */
static void convert_inks(const layout *l, void *row) {
    int64_t white = white_of(l);
    bool is_cmyk = l->photometric == PHOTOMETRIC_SEPARATED;
    size_t channels = is_cmyk ? 3 : l->samples;
    for (size_t x = 0; x < l->width; x++) {
        int64_t paper =
            white - (is_cmyk ? hr_load_integer(row, x * l->samples + 3, l->decoded) : 0);
        for (size_t c = 0; c < (is_cmyk ? 3U : 1U); c++) {
            int64_t light = white - hr_load_integer(row, x * l->samples + c, l->decoded);
            hr_store_integer(row, x * channels + c, l->decoded,
                             (light * paper + white / 2) / white);
        }
    }
}

static bool decode_band(decoder *d, uint32_t top) {
    const layout *l = &d->l;
    hr_rect region = d->decoding->target->region;
    int planes = l->planar == PLANARCONFIG_SEPARATE ? l->samples : 1;
    for (int plane = 0; plane < planes; plane++)
        for (uint32_t left = region.left / l->tile_width * l->tile_width; (int)left < region.right;
             left += l->tile_width)
            if (!read_tile(d, top, left, (uint16_t)plane))
                return false;
    bool has_inks = l->decoded != HR_FLOAT32 && (l->photometric == PHOTOMETRIC_SEPARATED ||
                                                 l->photometric == PHOTOMETRIC_MINISWHITE);
    for (int y = (int)top; y < hr_min((int)(top + l->tile_height), region.bottom); y++) {
        uint8_t *row = d->band + (y - top) * d->band_row_bytes;
        if (has_inks)
            convert_inks(l, row);
        if (d->decoding->header->has_palette)
            hr_write_indexed_row(d->decoding, y, row, &d->palette);
        else
            hr_write_row(d->decoding, y, (hr_row){row, d->decoding->header->channels, l->decoded});
    }
    return true;
}

static bool is_truncated(hr_tiff_file *file) {
    TIFF *tiff = file->tiff;
    uint32_t count = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    for (uint32_t i = 0; i < count && i < file->bytes.size && !file->passed_end; i++)
        file->passed_end |= TIFFGetStrileByteCount(tiff, i) >
                            hr_bytes_after(file->bytes, TIFFGetStrileOffset(tiff, i)).size;
    return file->passed_end;
}

static hr_error *decode_file(decoder *d) {
    const layout *l = &d->l;
    HR_TRY(hr_tiff_open(&d->file, d->decoding->file));
    HR_TRY(read_layout(d->file.tiff, &d->l));
    if (is_truncated(&d->file))
        HR_TRY(hr_stop_at_truncation(d->decoding));
    if (l->needs_rgba)
        return decode_as_rgba(d);
    if (l->photometric == PHOTOMETRIC_YCBCR)
        TIFFSetField(d->file.tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    if (l->photometric == PHOTOMETRIC_PALETTE)
        read_palette(d);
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
            return d->file.passed_end ? hr_stop_at_truncation(d->decoding)
                                      : hr_tiff_failure(&d->file);
    return NULL;
}

static hr_error *decode(const hr_decoding *decoding) {
    decoder d = {.decoding = decoding};
    hr_error *error = decode_file(&d);
    hr_tiff_close(&d.file);
    free(d.tile);
    free(d.band);
    return error;
}

static bool recognises(hr_bytes file) {
    return HR_BYTES_HAVE(file, 0, "II*\0") || HR_BYTES_HAVE(file, 0, "MM\0*") ||
           HR_BYTES_HAVE(file, 0, "II+\0") || HR_BYTES_HAVE(file, 0, "MM\0+");
}

const hr_codec hr_tiff_codec = {
    .name = "TIFF",
    .description = "TIFF: libtiff " HR_TIFF_VERSION,
    .recognises = recognises,
    .read_header = read_header,
    .decode = decode,
};
