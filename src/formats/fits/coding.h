/* The ways in which FITS turns numbers into bytes. */
#pragma once

#include "base/bytes.h"

/* Copies big-endian elements of `size` bytes into this machine's order. */
void hr_fits_swap_bytes(void *restrict to, const void *restrict from, size_t count, int size);
/* The same from bytes that are sorted by their significance, as GZIP_2 has them. */
void hr_fits_unshuffle(uint8_t *restrict to, const uint8_t *restrict from, size_t count, int size);
/* Gives how many bytes it wrote, or 0 if the data is damaged or needs more than `room`. */
size_t hr_fits_gunzip(hr_bytes packed, void *to, size_t room);
/* Decodes Rice's code into `count` integers of `size` bytes, which is 1, 2 or 4. The code's
 * parameter changes every `block` integers. Gives false if the data is damaged. */
bool hr_fits_decode_rice(hr_bytes packed, void *to, size_t count, int size, size_t block);
