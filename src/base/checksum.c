#include "base/checksum.h"

#include "base/cpu.h"

#include <pthread.h>

static uint32_t table[256];

static void fill_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78 : 0);
        table[byte] = crc;
    }
}

uint32_t hr_crc32c(hr_bytes bytes) {
    uint32_t crc = UINT32_MAX;
#ifdef __x86_64__
    if (hr_cpu_has_avx2())
        return ~hr_crc32c_update_avx2(crc, bytes);
#endif
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_table);
    for (size_t i = 0; i < bytes.size; i++)
        crc = crc >> 8 ^ table[(crc ^ bytes.data[i]) & 0xFF];
    return ~crc;
}
