#include "codecs/jpeg/cpu/unstuff.h"

int hr_jpeg_unstuff(uint8_t **to, hr_bytes *rest) {
    for (const uint8_t *ff; rest->size > 1 && (ff = memchr(rest->data, 0xFF, rest->size - 1));) {
        size_t before = (size_t)(ff - rest->data);
        *to = mempcpy(*to, rest->data, before + (ff[1] == 0));
        *rest = hr_bytes_after(*rest, before + 2);
        if (ff[1])
            return ff[1];
    }
    return 0;
}
