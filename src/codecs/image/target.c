/* Where a decoder's pixels go, so that they come out cropped and upright. */
#include "codecs/image/codec.h"

int hr_colour_channels(hr_colour colour, const hr_image_header *header) {
    return colour == HR_COLOUR_AS_STORED ? header->channels : colour == HR_COLOUR_GRAY ? 1 : 3;
}

/* How one axis of the upright image lies along an axis of the stored one. */
typedef struct axis_map {
    int begin, end; /* the needed stored indices */
    int step;
    int64_t origin;
} axis_map;

static axis_map map_axis(int extent, bool reversed, int window_begin, int needed_begin,
                         int needed_end, int stride) {
    int begin = window_begin + needed_begin, end = window_begin + needed_end;
    if (!reversed)
        return (axis_map){begin, end, stride, -(int64_t)window_begin * stride};
    return (axis_map){extent - end, extent - begin, -stride,
                      (int64_t)(extent - 1 - window_begin) * stride};
}

hr_decode_target hr_decode_target_for(const hr_image_header *header, hr_colour colour,
                                      hr_rect window, hr_rect needed) {
    int orientation = header->orientation, channels = hr_colour_channels(colour, header);
    bool transposed = hr_orientation_transposes(orientation);
    bool x_reversed = hr_orientation_reverses_x(orientation);
    bool y_reversed = hr_orientation_reverses_y(orientation);
    axis_map across = map_axis(transposed ? header->height : header->width, x_reversed, window.left,
                               needed.left, needed.right, channels);
    axis_map down = map_axis(transposed ? header->width : header->height, y_reversed, window.top,
                             needed.top, needed.bottom, channels * (window.right - window.left));
    axis_map rows = transposed ? across : down, columns = transposed ? down : across;
    if (colour == HR_COLOUR_AS_STORED && (channels == 1 || channels == 3) &&
        !header->is_gray_with_bands)
        colour = channels == 1 ? HR_COLOUR_GRAY : HR_COLOUR_RGB;
    return (hr_decode_target){
        .region = {rows.begin, columns.begin, rows.end, columns.end},
        .origin = rows.origin + columns.origin,
        .row_step = rows.step,
        .pixel_step = columns.step,
        .channels = channels,
        .colour = colour,
    };
}
