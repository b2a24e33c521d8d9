/* libjpeg's arithmetic, which decoding and distorting share. */
#pragma once

#include "kernels/colour/colour.h"

/* libjpeg's accurate integer transform, of the 8 values `step` apart from `v` on. */
HR_INLINE void jpeg_inverse_transform(int *v, size_t step, int bias, int shift) {
    int v1 = v[step], v2 = v[2 * step], v3 = v[3 * step], v5 = v[5 * step], v6 = v[6 * step];
    int v7 = v[7 * step];
    int sum = 8192 * (v[0] + v[4 * step]) + bias, difference = 8192 * (v[0] - v[4 * step]) + bias;
    int outer = 10703 * v2 + 4433 * v6, inner = 4433 * v2 - 10704 * v6;
    int even[4] = {sum + outer, difference + inner, difference - inner, sum - outer};
    int odd[4] = {
        11363 * v1 + 9633 * v3 + 6437 * v5 + 2260 * v7,
        9633 * v1 - 2259 * v3 - 11362 * v5 - 6436 * v7,
        6437 * v1 - 11362 * v3 + 2261 * v5 + 9633 * v7,
        2260 * v1 - 6436 * v3 + 9633 * v5 - 11363 * v7,
    };
    HR_UNROLL
    for (size_t i = 0; i < 4; i++) {
        v[i * step] = (even[i] + odd[i]) >> shift;
        v[(7 - i) * step] = (even[i] - odd[i]) >> shift;
    }
}

/* Red, green or blue, before it is clamped. */
HR_INLINE int jpeg_channel_of(int channel, int luma, int cb, int cr) {
    return luma + ((32768 + (channel == 0   ? 91881 * cr
                             : channel == 1 ? -22554 * cb - 46802 * cr
                                            : 116130 * cb)) >>
                   16);
}

HR_INLINE void jpeg_put_ycbcr(uint8_t *to, hr_colour colour, int luma, int cb, int cr) {
    hr_put_pixel(to, colour, hr_clamp_to_byte(jpeg_channel_of(0, luma, cb, cr)),
                 hr_clamp_to_byte(jpeg_channel_of(1, luma, cb, cr)),
                 hr_clamp_to_byte(jpeg_channel_of(2, luma, cb, cr)));
}

/* The subsampled neighbour on the side of pixel `i`. */
HR_INLINE int jpeg_neighbour(int i, int last) {
    return hr_clamp((i >> 1) + (i & 1 ? 1 : -1), 0, last);
}
