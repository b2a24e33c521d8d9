#include "codecs/image/codec.h"

hr_palette hr_make_palette(hr_bytes table, size_t entry_bytes, bool is_bgr) {
    hr_palette palette;
    bool is_gray_ramp = true;
    for (size_t i = 0; i < 256; i++) {
        hr_bytes entry = hr_bytes_after(table, i * entry_bytes);
        uint8_t *colour = palette.rgba[i];
        for (int c = 0; c < 3; c++) {
            colour[c] = entry.size >= 3 ? entry.data[is_bgr ? 2 - c : c] : is_gray_ramp ? i : 0;
            is_gray_ramp &= colour[c] == i;
        }
        colour[3] = UINT8_MAX;
    }
    return palette;
}
