#include "codecs/image/tiff/layout.h"

#include <ctype.h>

/* A tile may overhang the image, but not by so much that a small one needs great memory. */
enum { MAX_TILE_OVERHANG = 4096 };

static bool choose_types(hr_tiff_layout *l) {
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

/* Pillow reads the first plane alone if the file says that the others have no set meaning. libtiff
 * supplies that tag where it is missing, so the file itself is asked. */
static bool has_only_unspecified_planes(const hr_tiff_file *file, const hr_tiff_layout *l) {
    uint16_t count = 0, *kinds;
    TIFFGetField(file->tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    for (int i = 0; i < count; i++)
        if (kinds[i] != EXTRASAMPLE_UNSPECIFIED)
            return false;
    return l->planar == PLANARCONFIG_SEPARATE &&
           hr_exif_find(file->bytes, TIFFTAG_EXTRASAMPLES).exists;
}

static hr_tiff_colours choose_colours(const hr_tiff_layout *l) {
    bool is_integer = l->decoded != HR_FLOAT32;
    bool is_jpeg = l->compression == COMPRESSION_JPEG && l->planar == PLANARCONFIG_CONTIG;
    switch (l->photometric) {
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_RGB:
        return HR_TIFF_PLAIN;
    case PHOTOMETRIC_MINISWHITE:
        return is_integer ? HR_TIFF_MIN_IS_WHITE : HR_TIFF_PLAIN;
    case PHOTOMETRIC_PALETTE:
        return l->decoded == HR_UINT8 ? HR_TIFF_PALETTE : HR_TIFF_OTHER;
    case PHOTOMETRIC_SEPARATED:
        return l->samples >= 4 && is_integer ? HR_TIFF_CMYK : HR_TIFF_OTHER;
    case PHOTOMETRIC_YCBCR:
        return is_jpeg || l->samples == 1 ? HR_TIFF_PLAIN : HR_TIFF_OTHER;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
        return l->samples >= 3 && is_integer && l->stored != HR_BOOL ? HR_TIFF_LAB : HR_TIFF_OTHER;
    default:
        return HR_TIFF_OTHER;
    }
}

static void find_alpha(TIFF *tiff, hr_tiff_layout *l) {
    uint16_t count = 0, *kinds;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    if (!count || count >= l->samples || kinds[0] == EXTRASAMPLE_UNSPECIFIED)
        return;
    l->alpha = l->samples - count;
    l->is_premultiplied = kinds[0] == EXTRASAMPLE_ASSOCALPHA && l->decoded != HR_FLOAT32 &&
                          l->colours != HR_TIFF_PALETTE && l->colours != HR_TIFF_LAB;
}

/* libtiff drops this tag if its count is wrong, and takes indices for gray levels if it drops their
 * palette. Without the tag, Pillow takes 0 for white. */
static hr_error *read_photometric(const hr_tiff_file *file, hr_tiff_layout *l) {
    uint32_t stated = hr_exif_find(file->bytes, TIFFTAG_PHOTOMETRIC).number;
    if (!TIFFGetField(file->tiff, TIFFTAG_PHOTOMETRIC, &l->photometric))
        l->photometric =
            stated || (l->samples == 1 && l->bits <= 8) ? stated : PHOTOMETRIC_MINISBLACK;
    if (stated == PHOTOMETRIC_PALETTE && l->photometric != PHOTOMETRIC_PALETTE &&
        hr_exif_find(file->bytes, TIFFTAG_COLORMAP).exists)
        return file->passed_end
                   ? hr_fail_truncated(&hr_tiff_codec)
                   : hr_fail_undecodable(&hr_tiff_codec, "its palette has the wrong size");
    return NULL;
}

static hr_error *read_tile_size(TIFF *tiff, hr_tiff_layout *l) {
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
    return NULL;
}

hr_error *hr_tiff_read_layout(const hr_tiff_file *file, hr_tiff_layout *l) {
    TIFF *tiff = file->tiff;
    *l = (hr_tiff_layout){0};
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &l->width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &l->height);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &l->samples);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &l->bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &l->format);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_COMPRESSION, &l->compression);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &l->planar);
    HR_TRY(read_photometric(file, l));
    HR_TRY(read_tile_size(tiff, l));
    /* JBIG's library is under the GPL, so the wheel lacks it. */
    if (l->compression == COMPRESSION_JBIG || !TIFFIsCODECConfigured(l->compression))
        return hr_fail(HR_ERROR_DATA, "TIFF compression %u is not supported", l->compression);
    if (!choose_types(l) || l->samples > HR_MAX_IMAGE_CHANNELS)
        return hr_fail(HR_ERROR_DATA,
                       "a TIFF with %u sample(s) of %u bits in format %u is not supported",
                       l->samples, l->bits, l->format);
    l->colours = choose_colours(l);
    l->is_gray_with_bands = l->photometric <= PHOTOMETRIC_MINISBLACK && l->samples >= 3 &&
                            l->decoded != HR_FLOAT32 && has_only_unspecified_planes(file, l);
    find_alpha(tiff, l);
    return NULL;
}

/* The first orientation that the XMP gives, as an attribute or as an element, or 1 if there is
 * none. */
static int find_xmp_orientation(hr_bytes xmp) {
    static const char name[] = "tiff:Orientation";
    for (const uint8_t *at; xmp.size && (at = memmem(xmp.data, xmp.size, name, strlen(name)));) {
        xmp = hr_bytes_after(xmp, (size_t)(at - xmp.data) + strlen(name));
        size_t digit = HR_BYTES_HAVE(xmp, 0, "=\"") ? 2 : HR_BYTES_HAVE(xmp, 0, ">") ? 1 : 0;
        if (digit && digit < xmp.size && isdigit(xmp.data[digit]))
            return xmp.data[digit] >= '1' && xmp.data[digit] <= '8' ? xmp.data[digit] - '0' : 1;
    }
    return 1;
}

/* libtiff drops a tag that has a wrong value or count, but Pillow still prefers it to XMP. */
static void read_orientation(const hr_tiff_file *file, hr_image_header *header) {
    uint16_t tagged;
    uint32_t xmp_bytes;
    const uint8_t *xmp;
    if (TIFFGetField(file->tiff, TIFFTAG_ORIENTATION, &tagged) && tagged >= 1 && tagged <= 8)
        header->tiff_orientation = header->orientation = tagged;
    else if (hr_exif_find(file->bytes, TIFFTAG_ORIENTATION).exists)
        header->tiff_orientation = hr_exif_orientation(file->bytes);
    else if (TIFFGetField(file->tiff, TIFFTAG_XMLPACKET, &xmp_bytes, &xmp))
        header->tiff_orientation = find_xmp_orientation((hr_bytes){xmp, xmp_bytes});
}

static int count_channels(const hr_tiff_layout *l) {
    if (l->colours == HR_TIFF_PALETTE)
        return l->alpha ? 4 : 3;
    return l->colours == HR_TIFF_PLAIN || l->colours == HR_TIFF_MIN_IS_WHITE ? l->samples : 3;
}

hr_error *hr_tiff_read_header(hr_bytes bytes, hr_image_header *header) {
    hr_tiff_file file;
    hr_tiff_layout l;
    hr_error *error = hr_tiff_open(&file, bytes);
    if (!error && !(error = hr_tiff_read_layout(&file, &l))) {
        header->width = (int)l.width;
        header->height = (int)l.height;
        header->channels = count_channels(&l);
        header->dtype = l.colours == HR_TIFF_OTHER ? HR_UINT8 : l.decoded;
        header->has_palette = l.colours == HR_TIFF_PALETTE;
        header->is_gray_with_bands = l.is_gray_with_bands;
        read_orientation(&file, header);
    }
    hr_tiff_close(&file);
    return error;
}
