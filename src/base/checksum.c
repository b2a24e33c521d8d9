#include "base/checksum.h"

#include "base/cpu.h"

#include <pthread.h>

static uint32_t remainders[256];

static void compute_remainders(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78 : 0);
        remainders[byte] = crc;
    }
}

static uint32_t update_crc32c(uint32_t crc, hr_bytes bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_remainders);
    for (size_t i = 0; i < bytes.size; i++)
        crc = crc >> 8 ^ remainders[(crc ^ bytes.data[i]) & 0xFF];
    return crc;
}

hr_checksum_functions hr_checksum_dispatch;

static void fill_dispatch(unsigned flags) {
    hr_checksum_dispatch = (hr_checksum_functions){update_crc32c};
#ifdef __x86_64__
    if (flags & HR_CPU_AVX2)
        hr_override_checksum_avx2(&hr_checksum_dispatch);
#elif defined(__aarch64__)
    if (flags & HR_CPU_ARM_CRC32)
        hr_override_checksum_arm(&hr_checksum_dispatch);
#endif
}

HR_CPU_TABLE(hr_checksum_dispatch, fill_dispatch);

uint32_t hr_crc32c(hr_bytes bytes) {
    return ~hr_checksum_dispatch.update_crc32c(UINT32_MAX, bytes);
}
