/* Every format, to a window in any colours and type. */
#include "input.h"

#include <headrace/replay.h>

void fuzz(hr_bytes input) {
    static const hr_dtype dtypes[] = {HR_UINT8, HR_UINT8, HR_UINT16, HR_FLOAT32};
    hr_screen_image(input.data, input.size, &(hr_image_info){sizeof(hr_image_info)});
    hr_image_header header;
    if (!succeeds(hr_image_read_header(input, &header)) ||
        (int64_t)header.height * header.width > 1 << 14)
        return;
    int height, width;
    header.orientation = draw(1, 8);
    hr_upright_size(&header, &height, &width);
    hr_rect window = {draw(0, height / 2), draw(0, width / 2)};
    window.bottom = draw(window.top + 1, height);
    window.right = draw(window.left + 1, width);
    hr_rect all = {0, 0, window.bottom - window.top, window.right - window.left};
    bool keeps_indices = header.has_palette && draw(0, 1);
    hr_colour colour = keeps_indices ? HR_COLOUR_GRAY : (hr_colour)draw(0, HR_COLOUR_AS_STORED);
    hr_decode_target target = hr_decode_target_for(&header, colour, window, all);
    hr_dtype dtype = header.dtype == HR_FLOAT32 ? HR_FLOAT32 : dtypes[draw(0, 3)];
    void *output =
        allocate_exactly((size_t)all.bottom * all.right * target.channels * hr_dtype_size(dtype));
    char damage[HR_DAMAGE_BYTES] = "";
    succeeds(hr_image_decode(
        &(hr_decoding){input, &header, &target, output, dtype, keeps_indices, draw(0, 1), damage}));
}
