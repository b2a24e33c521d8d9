#include "base/checksum.h"

#include <arm_acle.h>

static uint32_t update_crc32c(uint32_t crc, hr_bytes bytes) {
    const uint8_t *next = bytes.data, *end = next + bytes.size;
    for (uint64_t words[2]; (size_t)(end - next) >= sizeof words; next += sizeof words) {
        memcpy(words, next, sizeof words);
        crc = __crc32cd(__crc32cd(crc, words[0]), words[1]);
    }
    while (next < end)
        crc = __crc32cb(crc, *next++);
    return crc;
}

void hr_override_checksum_arm(hr_checksum_functions *functions) {
    functions->update_crc32c = update_crc32c;
}
