#pragma once

#include "base/bytes.h"

/* The CRC with Castagnoli's polynomial. */
uint32_t hr_crc32c(hr_bytes bytes);

/* Updates a running value with the processor's instruction. */
uint32_t hr_crc32c_update_avx2(uint32_t crc, hr_bytes bytes);
