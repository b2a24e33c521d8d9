/* The chunks of a PNG that decide its pixels, chosen as Pillow chooses them. */
#pragma once

#include "codecs/image/codec.h"

#define HR_PNG_SIGNATURE "\x89PNG\r\n\x1A\n"

typedef struct hr_png_chunk {
    const uint8_t *name; /* four letters; NULL if there is no such chunk */
    hr_bytes data;       /* as much as the file has */
    bool is_whole;       /* with its checksum */
} hr_png_chunk;

typedef struct hr_png_contents {
    uint32_t width, height;
    int depth, colour_type;
    bool is_interlaced;
    hr_png_chunk header, palette;
    hr_bytes alphas; /* of the palette; its data is NULL if there are none */
    hr_bytes exif;
    hr_bytes from_pixels; /* the rest of the file, from the first chunk of image data on */
    bool is_out_of_order; /* in a way that libpng would not notice */
} hr_png_contents;

/* Takes the first chunk off `rest`. Returns false at IEND, or at the end of the file. */
bool hr_png_next_chunk(hr_bytes *rest, hr_png_chunk *chunk);
bool hr_png_chunk_is(hr_png_chunk chunk, const char *name);
/* Whether it is whole, and has the right checksum. */
bool hr_png_chunk_is_sound(hr_png_chunk chunk);
/* Reads no image data, and checks no checksum. */
hr_error *hr_png_find_contents(hr_bytes file, hr_png_contents *contents);
int hr_png_samples_per_pixel(const hr_png_contents *contents);
/* The size of a row of `width` pixels, with the byte before them that names its filter. */
uint64_t hr_png_filtered_row_bytes(const hr_png_contents *contents, uint64_t width);
/* Whether every chunk is sound, up to an IEND. */
bool hr_png_verify(hr_bytes file);

/* Whether our own decoders may try the file. The rest go to libpng. */
bool hr_png_is_plain(const hr_png_contents *contents);
/* `to` has room for `from_pixels`. Returns the data's size, or 0 if a chunk of it is damaged. */
size_t hr_png_join_image_data(const hr_png_contents *contents, uint8_t *to);
/* The colours that the file lacks are black, and the alphas that it lacks are opaque. */
void hr_png_load_palette(const hr_png_contents *contents, hr_palette *palette);
