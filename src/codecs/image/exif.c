#include "codecs/image/codec.h"

enum { ORIENTATION_TAG = 0x112, BIG_TIFF_VERSION = 43, SHORT_TYPE = 3, LONG_TYPE = 4 };

/* Gives 0 for a number that lies past the end. */
static uint32_t read_number(hr_bytes exif, size_t at, int bytes) {
    if (at > exif.size || exif.size - at < (size_t)bytes)
        return 0;
    uint32_t value = hr_read_big_endian(exif.data + at, bytes);
    return exif.data[0] == 'I' ? __builtin_bswap32(value) >> (32 - 8 * bytes) : value;
}

/* Where the file's offsets and counts have 8 bytes, the low 4 are enough. */
static size_t read_wide_number(hr_bytes exif, size_t at) {
    return read_number(exif, exif.data[0] == 'I' ? at : at + 4, 4);
}

hr_exif_entry hr_exif_find(hr_bytes exif, uint32_t tag) {
    if (HR_BYTES_HAVE(exif, 0, "Exif\0\0")) /* JPEG's prefix, which writers copy to other formats */
        exif = hr_bytes_after(exif, 6);
    if (!HR_BYTES_HAVE(exif, 0, "II") && !HR_BYTES_HAVE(exif, 0, "MM"))
        return (hr_exif_entry){0};
    bool is_big = read_number(exif, 2, 2) == BIG_TIFF_VERSION;
    size_t directory = is_big ? read_wide_number(exif, 8) : read_number(exif, 4, 4);
    size_t count = is_big ? read_wide_number(exif, directory) : read_number(exif, directory, 2);
    size_t at = directory + (is_big ? 8 : 2), value_offset = is_big ? 12 : 8;
    for (size_t i = 0; i < count && at < exif.size; i++, at += is_big ? 20 : 12) {
        if (read_number(exif, at, 2) != tag)
            continue;
        uint32_t type = read_number(exif, at + 2, 2);
        if (type != SHORT_TYPE && type != LONG_TYPE)
            return (hr_exif_entry){.exists = true};
        int bytes = type == LONG_TYPE ? 4 : 2;
        at += value_offset;
        return (hr_exif_entry){true, read_number(exif, at, bytes),
                               exif.data[0] == 'I' ? at : at + (size_t)bytes - 1};
    }
    return (hr_exif_entry){0};
}

int hr_exif_orientation(hr_bytes exif) {
    uint32_t number = hr_exif_find(exif, ORIENTATION_TAG).number;
    return number >= 1 && number <= 8 ? (int)number : 1;
}
