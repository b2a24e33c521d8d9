/* What the tags of a TIFF's first page say about its pixels. */
#pragma once

#include "codecs/image/tiff/file.h"

typedef enum hr_tiff_colours {
    HR_TIFF_PLAIN,        /* gray or RGB, and any further samples */
    HR_TIFF_MIN_IS_WHITE, /* gray, and any further samples */
    HR_TIFF_PALETTE,
    HR_TIFF_CMYK,
    HR_TIFF_LAB,
    HR_TIFF_OTHER, /* only libtiff's own converter knows them */
} hr_tiff_colours;

/* Strips are treated as tiles that are as wide as the image. A band is a row of tiles. */
typedef struct hr_tiff_layout {
    uint32_t width, height, tile_width, tile_height;
    uint16_t samples, bits, format, photometric, compression, planar;
    hr_tiff_colours colours;
    bool is_gray_with_bands;
    int alpha;             /* the index of that sample, or 0 */
    bool is_premultiplied; /* by alpha */
    /* The type of a sample, if a dtype matches it; HR_BOOL for packed bits. */
    hr_dtype stored;
    hr_dtype decoded; /* of a band */
} hr_tiff_layout;

hr_error *hr_tiff_read_layout(const hr_tiff_file *file, hr_tiff_layout *layout);
hr_error *hr_tiff_read_header(hr_bytes bytes, hr_image_header *header);
