#include "base/checksum.h"

#include <immintrin.h>

static uint32_t update_crc32c(uint32_t crc, hr_bytes bytes) {
    size_t i = 0;
    for (uint64_t word; i + sizeof word <= bytes.size; i += sizeof word) {
        memcpy(&word, bytes.data + i, sizeof word);
        crc = (uint32_t)_mm_crc32_u64(crc, word);
    }
    for (; i < bytes.size; i++)
        crc = _mm_crc32_u8(crc, bytes.data[i]);
    return crc;
}

void hr_override_checksum_avx2(hr_checksum_functions *functions) {
    functions->update_crc32c = update_crc32c;
}
