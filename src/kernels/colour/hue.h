/* Turning a colour's hue, in each library's own rounding. */
#pragma once

#include "kernels/colour/jitter.h"

typedef struct hr_rgb {
    float r, g, b;
} hr_rgb;

HR_INLINE float hr_larger(float a, float b) {
    return a > b ? a : b;
}

HR_INLINE float hr_smaller(float a, float b) {
    return a < b ? a : b;
}

HR_INLINE hr_rgb hr_truncated(hr_rgb c, float times, float plus) {
    hr_rgb whole = {(float)(int)(c.r * times + plus), (float)(int)(c.g * times + plus),
                    (float)(int)(c.b * times + plus)};
    return whole;
}

/* In each sixth of the hue circle, from 0 to 6, one channel is at the top and one at the bottom. */
HR_INLINE hr_rgb hr_colour_in_sector(int sector, float top, float slope, float bottom) {
    const int bit = 1 << sector;
    hr_rgb c = {bit & 0x61 ? top : (bit & 0x12 ? slope : bottom),
                bit & 0x06 ? top : (bit & 0x49 ? slope : bottom),
                bit & 0x18 ? top : (bit & 0x24 ? slope : bottom)};
    return c;
}

HR_INLINE hr_rgb hr_colour_of(float hue, float saturation, float top) {
    const int sector = (int)(6 * hue);
    const float part = 6 * hue - (float)sector;
    return hr_colour_in_sector((sector < 6 ? sector : sector - 6) & 7, top,
                               top * (1 - saturation * (sector & 1 ? part : 1 - part)),
                               top * (1 - saturation));
}

/* The hue, from 0 to 1, of a colour that is not gray. To match Pillow's bytes, it must round to
 * float at exactly these points. */
HR_INLINE float hr_hue_of(hr_rgb c, float top, float range) {
    const bool is_red = c.r == top, is_green = c.g == top;
    const float rising = (top - (is_red ? c.b : (is_green ? c.r : c.g))) / range;
    const float falling = (top - (is_red ? c.g : (is_green ? c.b : c.r))) / range;
    const float start = is_red ? 0.0F : (is_green ? 2.0F : 4.0F);
    const double turns = (float)((double)start + rising - falling) / 6.0 + 1;
    return (float)(turns >= 1 ? turns - 1 : turns);
}

/* Pillow holds the hue and the saturation in bytes. */
HR_INLINE hr_rgb hr_turn_hue_as_pillow(hr_rgb c, int amount) {
    const float top = hr_larger(hr_larger(c.r, c.g), c.b);
    const float range = top - hr_smaller(hr_smaller(c.r, c.g), c.b);
    const int hue = ((int)(hr_hue_of(c, top, hr_larger(range, 1)) * 255.0) + amount) & 255;
    const int saturation = (int)(range / hr_larger(top, 1) * 255.0);
    return hr_truncated(hr_colour_of((float)hue / 255, (float)saturation / 255, top), 1, 0.5F);
}

HR_INLINE hr_rgb hr_turn_hue(hr_rgb c, float amount, bool has_bytes) {
    const float top = hr_larger(hr_larger(c.r, c.g), c.b);
    const float range = top - hr_smaller(hr_smaller(c.r, c.g), c.b);
    if (!(range > 0 && top > 0 && range < INFINITY))
        return c;
    const float hue = hr_hue_of(c, top, range) + amount;
    c = hr_colour_of(hue < 0 ? hue + 1 : hue, range / top, top);
    return has_bytes ? hr_truncated(c, 255.999F / 255, 0) : c;
}

/* For a tensor of bytes, with every rounding of torchvision's first or second version. */
HR_INLINE hr_rgb hr_turn_hue_as_torchvision(hr_rgb c, float amount, bool is_second) {
    const float per_level = (float)(1.0 / 255);
    const float r = is_second ? c.r * per_level : c.r / 255;
    const float g = is_second ? c.g * per_level : c.g / 255;
    const float b = is_second ? c.b * per_level : c.b / 255;
    const float top = hr_larger(hr_larger(r, g), b), range = top - hr_smaller(hr_smaller(r, g), b);
    const float saturation = range / (range > 0 ? top : 1), divisor = range > 0 ? range : 1;
    const float rising = (top - (r == top ? b : (g == top ? r : g))) / divisor;
    const float falling = (top - (r == top ? g : (g == top ? b : r))) / divisor;
    const float sixths = (r == top ? 0.0F : (g == top ? 2.0F : 4.0F)) + rising - falling;
    float hue = (is_second ? sixths * (float)(1.0 / 6) : sixths / 6) + 1;
    hue = (hue >= 1 ? hue - 1 : hue) + amount;
    hue = hue < 0 ? hue + 1 : (hue >= 1 ? hue - 1 : hue);
    const int sector = (int)(hue * 6);
    const float part = hue * 6 - (float)sector;
    const float rise =
        is_second ? saturation * part + (1 - saturation) : 1 - saturation * (1 - part);
    const float slope = top * (sector & 1 ? 1 - saturation * part : rise);
    return hr_truncated(
        hr_colour_in_sector(sector, top, hr_smaller(slope, 1), top * (1 - saturation)), 255.999F,
        0);
}
