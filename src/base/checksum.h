#pragma once

#include "base/bytes.h"

/* The CRC with Castagnoli's polynomial. */
uint32_t hr_crc32c(hr_bytes bytes);

typedef struct hr_checksum_functions {
    /* Adds `bytes` to a running CRC, which is not inverted. */
    uint32_t (*update_crc32c)(uint32_t crc, hr_bytes bytes);
} hr_checksum_functions;

extern hr_checksum_functions hr_checksum_dispatch;

void hr_override_checksum_avx2(hr_checksum_functions *functions);
void hr_override_checksum_arm(hr_checksum_functions *functions);
