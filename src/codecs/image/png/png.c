/* PNG: its header, and the choice between its two decoders. */
#include "codecs/image/png/libpng.h"
#include "codecs/image/png/plain.h"

#include <libdeflate.h>
#include <png.h>

static hr_error *read_header(hr_bytes file, hr_image_header *header) {
    hr_png_contents contents;
    HR_TRY(hr_png_find_contents(file, &contents));
    bool has_alpha = contents.colour_type & PNG_COLOR_MASK_ALPHA || contents.alphas.data;
    header->width = (int)contents.width;
    header->height = (int)contents.height;
    header->channels = (contents.colour_type & PNG_COLOR_MASK_COLOR ? 3 : 1) + has_alpha;
    header->dtype = contents.depth == 16 ? HR_UINT16 : HR_UINT8;
    header->has_palette = contents.colour_type == PNG_COLOR_TYPE_PALETTE;
    header->orientation = hr_exif_orientation(contents.exif);
    return NULL;
}

static hr_error *decode(const hr_decoding *decoding) {
    hr_png_contents contents;
    HR_TRY(hr_png_find_contents(decoding->file, &contents));
    return hr_png_decode_plain(decoding, &contents)
               ? NULL
               : hr_png_decode_with_libpng(decoding, &contents);
}

static bool recognises(hr_bytes file) {
    return HR_BYTES_HAVE(file, 0, HR_PNG_SIGNATURE);
}

const hr_codec hr_png_codec = {
    .name = "PNG",
    .description =
        "PNG: libdeflate " LIBDEFLATE_VERSION_STRING " and libpng " PNG_LIBPNG_VER_STRING,
    .recognises = recognises,
    .read_header = read_header,
    .decode = decode,
    .verify = hr_png_verify,
};
