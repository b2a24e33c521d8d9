#include "base/checksum.h"

#include <immintrin.h>

uint32_t hr_crc32c_update_avx2(uint32_t crc, hr_bytes bytes) {
    size_t i = 0;
    for (uint64_t word; i + sizeof word <= bytes.size; i += sizeof word) {
        memcpy(&word, bytes.data + i, sizeof word);
        crc = (uint32_t)_mm_crc32_u64(crc, word);
    }
    for (; i < bytes.size; i++)
        crc = _mm_crc32_u8(crc, bytes.data[i]);
    return crc;
}
