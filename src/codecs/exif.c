#include "codecs/codec.h"

enum { ORIENTATION_TAG = 0x112, ENTRY_BYTES = 12, SHORT_TYPE = 3, LONG_TYPE = 4 };

/* 0 past the end. */
static uint32_t read_number(hr_bytes exif, size_t at, int bytes) {
    if (at > exif.size || exif.size - at < (size_t)bytes)
        return 0;
    uint32_t value = hr_read_big_endian(exif.data + at, bytes);
    return exif.data[0] == 'I' ? __builtin_bswap32(value) >> (32 - 8 * bytes) : value;
}

int hr_exif_orientation(hr_bytes exif) {
    if (HR_BYTES_HAVE(exif, 0, "Exif\0\0")) /* JPEG's prefix, which writers copy to other formats */
        exif = hr_bytes_after(exif, 6);
    if (exif.size < 8 || (memcmp(exif.data, "II", 2) != 0 && memcmp(exif.data, "MM", 2) != 0))
        return 1;
    size_t directory = read_number(exif, 4, 4), count = read_number(exif, directory, 2);
    for (size_t i = 0; i < count; i++) {
        size_t entry = directory + 2 + i * ENTRY_BYTES;
        if (read_number(exif, entry, 2) != ORIENTATION_TAG)
            continue;
        uint32_t type = read_number(exif, entry + 2, 2);
        uint32_t value = read_number(exif, entry + 8, type == LONG_TYPE ? 4 : 2);
        return (type == SHORT_TYPE || type == LONG_TYPE) && value >= 1 && value <= 8 ? (int)value
                                                                                     : 1;
    }
    return 1;
}
