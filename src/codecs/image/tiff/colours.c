#include "codecs/image/tiff/colours.h"

#include "codecs/image/tiff/lab.h"
#include "kernels/convert.h"

#include <stdlib.h>

/* Some writers store 8-bit colours in the 16-bit table. */
static void read_palette(TIFF *tiff, int bits, hr_palette *palette) {
    uint16_t *tables[3], highest = 0;
    if (!TIFFGetField(tiff, TIFFTAG_COLORMAP, &tables[0], &tables[1], &tables[2]))
        return;
    for (int i = 0; i < 3 << bits; i++)
        highest |= tables[i % 3][i / 3];
    for (int i = 0; i < 3 << bits; i++)
        palette->rgba[i / 3][i % 3] = (uint8_t)(tables[i % 3][i / 3] >> (highest > 255 ? 8 : 0));
}

hr_error *hr_tiff_converter_init(hr_tiff_converter *converter, const hr_decoding *decoding,
                                 const hr_tiff_layout *layout, TIFF *tiff) {
    *converter = (hr_tiff_converter){decoding, layout};
    if (layout->colours == HR_TIFF_PALETTE)
        read_palette(tiff, layout->bits, &converter->palette);
    converter->row = malloc((size_t)layout->width * decoding->header->channels * sizeof(uint16_t));
    return converter->row ? NULL : hr_out_of_memory();
}

/* It rounds down, as Pillow does. */
static void divide_by_alpha(int64_t *pixel, int alpha, int64_t white) {
    for (int c = 0; c < alpha; c++)
        pixel[c] = pixel[alpha] ? hr_saturate(pixel[c] * white / pixel[alpha], 0, white) : 0;
}

static void apply_palette(const hr_tiff_converter *converter, int64_t *pixel) {
    const hr_tiff_layout *l = converter->layout;
    const uint8_t *colour = converter->palette.rgba[pixel[0]];
    pixel[3] = l->alpha ? hr_rescale((uint32_t)pixel[l->alpha], (1U << l->bits) - 1, UINT8_MAX) : 0;
    for (int c = 0; c < 3; c++)
        pixel[c] = colour[c];
}

/* In place, from the stored samples to the header's channels. */
static void convert_pixel(const hr_tiff_converter *converter, int64_t *pixel, int64_t white) {
    const hr_tiff_layout *l = converter->layout;
    if (l->is_premultiplied)
        divide_by_alpha(pixel, l->alpha, white);
    if (l->colours == HR_TIFF_MIN_IS_WHITE) {
        pixel[0] = white - pixel[0];
    } else if (l->colours == HR_TIFF_PALETTE && !converter->decoding->keeps_indices) {
        apply_palette(converter, pixel);
    } else if (l->colours == HR_TIFF_CMYK) {
        for (int c = 0; c < 3; c++)
            pixel[c] = hr_subtract_inks(pixel[c], pixel[3], white);
    } else if (l->colours == HR_TIFF_LAB) {
        /* TIFF's own Lab has a* and b* signed, and ICC's has them offset. */
        for (int c = 1; c < 3 && l->photometric == PHOTOMETRIC_CIELAB; c++)
            pixel[c] ^= (white + 1) / 2;
        for (int c = 1; c < 3 && white == UINT16_MAX; c++) /* from steps of 1/256 to 1/257 */
            pixel[c] = hr_saturate(pixel[c] + (pixel[c] >> 8), 0, white);
        hr_lab_to_rgb(pixel, white);
    }
}

static void write_converted(const hr_tiff_converter *converter, int y, const void *samples,
                            int channels) {
    const hr_decoding *d = converter->decoding;
    const hr_tiff_layout *l = converter->layout;
    /* Like Pillow, this drops the low bytes before it converts the colours. */
    hr_dtype dtype = d->dtype == HR_UINT8 ? HR_UINT8 : l->decoded;
    int shift = dtype == l->decoded ? 0 : 8;
    int64_t pixel[HR_MAX_IMAGE_CHANNELS] = {0};
    for (size_t x = (size_t)d->target->region.left; x < (size_t)d->target->region.right; x++) {
        for (size_t c = 0; c < l->samples; c++)
            pixel[c] = hr_load_integer(samples, x * l->samples + c, l->decoded) >> shift;
        convert_pixel(converter, pixel, dtype == HR_UINT8 ? UINT8_MAX : UINT16_MAX);
        for (size_t c = 0; c < (size_t)channels; c++)
            hr_store_integer(converter->row, x * channels + c, dtype, pixel[c]);
    }
    hr_write_row(d, y, (hr_row){converter->row, channels, dtype});
}

void hr_tiff_write_row(const hr_tiff_converter *converter, int y, const void *samples) {
    const hr_decoding *d = converter->decoding;
    const hr_tiff_layout *l = converter->layout;
    bool is_first_alone =
        d->keeps_indices || (l->is_gray_with_bands && d->target->colour != HR_COLOUR_AS_STORED);
    if (l->colours == HR_TIFF_PLAIN && !l->is_premultiplied && !l->is_gray_with_bands)
        hr_write_row(d, y, (hr_row){samples, l->samples, l->decoded});
    else if (l->colours == HR_TIFF_PALETTE && l->samples == 1)
        hr_write_indexed_row(d, y, samples, &converter->palette);
    else
        write_converted(converter, y, samples, is_first_alone ? 1 : d->header->channels);
}
