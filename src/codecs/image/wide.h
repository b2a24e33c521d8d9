/* Storing a decoded pixel as uint16 or float32, on either device. */
#pragma once

#include "kernels/colour/colour.h"
#include "kernels/convert.h"

typedef struct hr_widening {
    hr_dtype to;
    double from_white, to_white;
} hr_widening;

HR_INLINE hr_widening hr_widening_of(hr_dtype from, hr_dtype to, bool keeps_indices) {
    hr_widening widening = {to, keeps_indices ? 1 : hr_dtype_white(from),
                            keeps_indices ? 1 : hr_dtype_white(to)};
    return widening;
}

/* In place, from `channels` values from 0 to 1. */
HR_INLINE void hr_recolour_wide_pixel(double *pixel, int channels, hr_colour colour) {
    double red = pixel[0], green = pixel[channels >= 3 ? 1 : 0],
           blue = pixel[channels >= 3 ? 2 : 0];
    double luma = channels >= 3 ? 0.299 * red + 0.587 * green + 0.114 * blue : red;
    if (colour == HR_COLOUR_GRAY) {
        pixel[0] = luma;
    } else if (colour == HR_COLOUR_YCBCR) {
        pixel[0] = (16 + 219 * luma) / 255;
        pixel[1] = (128 + 112 * (blue - luma) / 0.886) / 255;
        pixel[2] = (128 + 112 * (red - luma) / 0.701) / 255;
    } else if (colour != HR_COLOUR_AS_STORED) {
        pixel[0] = colour == HR_COLOUR_BGR ? blue : red;
        pixel[1] = green;
        pixel[2] = colour == HR_COLOUR_BGR ? red : blue;
    }
}

/* `pixel` has the file's `channels` values, and room for at least three. It is overwritten. */
HR_INLINE void hr_store_wide_pixel(void *output, size_t index, const hr_decode_target *target,
                                   hr_widening widening, double *pixel, int channels) {
    for (int c = 0; c < channels; c++)
        pixel[c] /= widening.from_white;
    hr_recolour_wide_pixel(pixel, channels, target->colour);
    for (int c = 0; c < target->channels; c++)
        hr_store_double(output, index + (size_t)c, widening.to, pixel[c] * widening.to_white);
}
