/* Image formats, detected by content and decoded on the CPU. */
#pragma once

#include "base/error.h"
#include "kernels/colour.h"

enum { HR_MAX_PIXELS = 1 << 28 };

typedef struct hr_bytes {
    const uint8_t *data;
    size_t size;
} hr_bytes;

typedef struct hr_codec hr_codec;

typedef struct hr_image_header {
    const hr_codec *codec;
    int height, width; /* as stored */
    int channels;      /* 1 for gray or 3 for colour, and one more with alpha */
    int orientation;   /* EXIF's, from 1 to 8 */
    bool is_lossless;  /* of a JPEG */
} hr_image_header;

struct hr_codec {
    const char *description;
    const char *signature;
    hr_error *(*read_header)(hr_bytes file, hr_image_header *header);
    /* Fails on a truncated file, whatever the target's region. */
    hr_error *(*decode)(hr_bytes file, const hr_image_header *header,
                        const hr_decode_target *target, void *output);
};

extern const hr_codec hr_jpeg_codec, hr_png_codec;

/* NULL past the last one. */
const hr_codec *hr_codec_at(int index);
hr_error *hr_image_read_header(hr_bytes file, hr_image_header *header);

/* The orientation in an EXIF block, which starts with its TIFF header. 1 if it has none. */
int hr_exif_orientation(hr_bytes exif);

static inline bool hr_orientation_transposes(int orientation) {
    return orientation >= 5;
}

/* Aims at `window` of the upright image, of whose pixels only `needed` (counted from the window's
 * corner) must be written. */
hr_decode_target hr_decode_target_for(const hr_image_header *header, hr_colour colour,
                                      hr_rect window, hr_rect needed);
int hr_colour_channels(hr_colour colour, const hr_image_header *header);
/* Stores the region's part of row `y`. `pixels` starts at the region's left edge. */
void hr_decode_target_write_row(const hr_decode_target *target, void *output, int y,
                                const uint8_t *pixels, int channels);

static inline uint32_t hr_read_big_endian(const uint8_t *bytes, int count) {
    uint32_t value = 0;
    for (int i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}
