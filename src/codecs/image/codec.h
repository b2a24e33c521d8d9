/* Image formats, detected by content and decoded on the CPU. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "kernels/colour/colour.h"
#include "tensor/dtype.h"

enum {
    HR_DEFAULT_MAX_PIXELS = 1 << 28,
    HR_MAX_IMAGE_SIDE = 1 << 24,
    HR_MAX_IMAGE_CHANNELS = 64,
    HR_DAMAGE_BYTES = 200,
};

typedef struct hr_codec hr_codec;

typedef struct hr_image_header {
    const hr_codec *codec;
    int height, width;    /* as stored */
    int channels;         /* 1 for gray or 3 for colour, one more with alpha, or a TIFF's bands */
    hr_dtype dtype;       /* uint8 or uint16, whose whole range is used, or float32 */
    int orientation;      /* EXIF's, from 1 to 8 */
    int tiff_orientation; /* the orientation that Pillow applies as it loads a TIFF, or 0 */
    bool has_palette;
    bool is_gray_with_bands;          /* so its second and third channels are not green and blue */
    bool is_lossless, is_progressive; /* of a JPEG */
} hr_image_header;

/* Everything needed to decode one image from a file into memory. */
typedef struct hr_decoding {
    hr_bytes file;
    const hr_image_header *header;
    const hr_decode_target *target; /* its steps count elements */
    void *output;
    hr_dtype dtype;         /* uint8, uint16 or float32; always float32 for a float image */
    bool keeps_indices;     /* a palette is not applied, and the target is gray */
    bool allows_truncation; /* what the file lacks may then be left unwritten */
    char *damage;           /* optional: is told of a fault that did not stop the decoding */
} hr_decoding;

struct hr_codec {
    const char *name;
    const char *description; /* with the library that decodes it */
    bool (*recognises)(hr_bytes file);
    /* Allocates little, whatever the file claims. */
    hr_error *(*read_header)(hr_bytes file, hr_image_header *header);
    /* Notices a truncated file, whatever the target's region. */
    hr_error *(*decode)(const hr_decoding *decoding);
    /* Optional: whether the file is whole and plain enough for every decoder to take it. */
    bool (*verify)(hr_bytes file);
};

extern const hr_codec hr_jpeg_codec, hr_png_codec, hr_webp_codec, hr_tiff_codec, hr_bmp_codec,
    hr_gif_codec, hr_pnm_codec, hr_jpeg2000_codec;

/* NULL past the last one. */
const hr_codec *hr_codec_at(int index);
hr_error *hr_image_read_header(hr_bytes file, hr_image_header *header);
hr_error *hr_image_decode(const hr_decoding *decoding);

static inline bool hr_orientation_transposes(int orientation) {
    return orientation >= 5;
}

/* These two speak of the upright image's axes. */
static inline bool hr_orientation_reverses_x(int orientation) {
    return orientation % 4 >= 2; /* 2, 3, 6 and 7 */
}

static inline bool hr_orientation_reverses_y(int orientation) {
    return (orientation - 1) % 4 >= 2; /* 3, 4, 7 and 8 */
}

static inline void hr_upright_size(const hr_image_header *header, int *height, int *width) {
    bool transposed = hr_orientation_transposes(header->orientation);
    *height = transposed ? header->width : header->height;
    *width = transposed ? header->height : header->width;
}

/* The target for decoding `window` of the upright image. Only the pixels in `needed`, which counts
 * from the window's corner, must be written. */
hr_decode_target hr_decode_target_for(const hr_image_header *header, hr_colour colour,
                                      hr_rect window, hr_rect needed);
int hr_colour_channels(hr_colour colour, const hr_image_header *header);

/* For the codecs. */

#define HR_QUOTE(text) #text
#define HR_QUOTE_VALUE(macro) HR_QUOTE(macro)

HR_NEVER_NULL hr_error *hr_fail_truncated(const hr_codec *codec);
/* Gives the error for a truncated file, or NULL if the decoding allows truncation. */
hr_error *hr_stop_at_truncation(const hr_decoding *decoding);
HR_NEVER_NULL hr_error *hr_fail_undecodable(const hr_codec *codec, const char *cause);
/* The orientation in an EXIF block. 1 if it has none. */
int hr_exif_orientation(hr_bytes exif);

typedef struct hr_exif_entry {
    bool exists;
    uint32_t number; /* its first value, if it holds shorts or a long; otherwise 0 */
    size_t low_byte; /* the offset of that number's lowest byte, from the byte order mark */
} hr_exif_entry;

/* Finds a tag in the first directory. A TIFF or BigTIFF file also serves as an EXIF block. */
hr_exif_entry hr_exif_find(hr_bytes exif, uint32_t tag);

/* Interleaved pixels from `first_column` on, which reach at least to the region's right edge. */
typedef struct hr_row {
    const void *pixels;
    int channels;
    hr_dtype dtype;
    int first_column;
} hr_row;

typedef struct hr_palette {
    uint8_t rgba[256][4];
} hr_palette;

/* Makes a palette from a table whose entries start with RGB or BGR. Indices past the table are
 * black. As in Pillow, if the table is empty or maps each index to that gray level, every index is
 * a gray level. */
hr_palette hr_make_palette(hr_bytes table, size_t entry_bytes, bool is_bgr);

/* Each stores the region's part of row `y`, if it has one. */
void hr_write_row(const hr_decoding *decoding, int y, hr_row row);
void hr_write_indexed_row(const hr_decoding *decoding, int y, const uint8_t *indices,
                          const hr_palette *palette);

/* Scales a value from [0, most] to [0, range]. */
static inline uint32_t hr_rescale(uint32_t value, uint32_t most, uint32_t range) {
    return (uint32_t)(((uint64_t)value * range + most / 2) / most);
}

/* Converts CMYK to one channel of RGB, from that channel's opposite ink and the black ink. */
static inline int64_t hr_subtract_inks(int64_t ink, int64_t black, int64_t white) {
    int64_t light = (white - ink) * (white - black) + white / 2;
    return white == UINT8_MAX ? light / UINT8_MAX
                              : light / UINT16_MAX; /* constants divide faster */
}

/* Sample `index` of those that are packed into `bits` each, up to 16, from the high bit on. */
static inline uint32_t hr_unpack_sample(const uint8_t *bytes, size_t index, int bits) {
    size_t first = index * (size_t)bits;
    int end = (int)(first % 8) + bits, count = (end + 7) / 8;
    return hr_read_big_endian(bytes + first / 8, count) >> (8 * count - end) & ((1U << bits) - 1);
}
