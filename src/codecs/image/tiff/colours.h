/* From a TIFF's samples to gray or RGB, with alpha that is not multiplied in. */
#pragma once

#include "codecs/image/tiff/layout.h"

typedef struct hr_tiff_converter {
    const hr_decoding *decoding;
    const hr_tiff_layout *layout;
    hr_palette palette;
    void *row; /* the converted pixels; its owner frees it, even after a failure */
} hr_tiff_converter;

hr_error *hr_tiff_converter_init(hr_tiff_converter *converter, const hr_decoding *decoding,
                                 const hr_tiff_layout *layout, TIFF *tiff);
/* `samples` is a whole row, interleaved and of the layout's decoded type. Only the target's
 * columns are read. */
void hr_tiff_write_row(const hr_tiff_converter *converter, int y, const void *samples);
