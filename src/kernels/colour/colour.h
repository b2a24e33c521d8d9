/* Colour spaces of 8-bit pixels, and where a decoder puts them. */
#pragma once

#include "base/portable.h"

/* The values are DALI's. */
typedef enum hr_colour {
    HR_COLOUR_RGB,
    HR_COLOUR_BGR,
    HR_COLOUR_GRAY,
    HR_COLOUR_YCBCR,     /* BT.601, limited range */
    HR_COLOUR_AS_STORED, /* gray or RGB, with alpha if the file has it */
} hr_colour;

HR_INLINE int hr_gray_of(int red, int green, int blue) {
    return (9798 * red + 19235 * green + 3735 * blue + 16384) >> 15;
}

/* `colour` is not HR_COLOUR_AS_STORED. */
HR_INLINE int hr_channel_of(hr_colour colour, int channel, int red, int green, int blue) {
    if (colour == HR_COLOUR_GRAY)
        return hr_gray_of(red, green, blue);
    if (colour == HR_COLOUR_YCBCR)
        return (channel == 0   ? 16829 * red + 33039 * green + 6416 * blue + 0x108000
                : channel == 1 ? -9714 * red - 19070 * green + 28784 * blue + 0x808000
                               : 28784 * red - 24103 * green - 4681 * blue + 0x808000) >>
               16;
    return channel == 1 ? green : (channel == 0) == (colour == HR_COLOUR_BGR) ? blue : red;
}

HR_INLINE void hr_put_pixel(uint8_t *to, hr_colour colour, int red, int green, int blue) {
    to[0] = (uint8_t)hr_channel_of(colour, 0, red, green, blue);
    if (colour != HR_COLOUR_GRAY) {
        to[1] = (uint8_t)hr_channel_of(colour, 1, red, green, blue);
        to[2] = (uint8_t)hr_channel_of(colour, 2, red, green, blue);
    }
}

/* The pixels that are wanted from a file, in the file's own coordinates. Pixel (y, x) goes to
 * element origin + y * row_step + x * pixel_step of the output, which also crops and turns the
 * image. */
typedef struct hr_decode_target {
    hr_rect region;
    int64_t origin;
    int row_step, pixel_step;
    int channels;
    hr_colour colour; /* HR_COLOUR_AS_STORED only for an image with alpha or bands */
} hr_decode_target;

HR_INLINE uint8_t *hr_target_pixel(const hr_decode_target *target, void *output, int y, int x) {
    return (uint8_t *)output +
           (target->origin + (int64_t)y * target->row_step + (int64_t)x * target->pixel_step);
}
