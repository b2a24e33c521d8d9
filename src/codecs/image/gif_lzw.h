/* GIF's LZW compression. giflib refuses first codes of over 9 bits, which real files have, and
 * makes up pixels for a code that stands for nothing. */
#pragma once

#include "codecs/image/codec.h"

/* `data` starts with the size of a literal code, and blocks follow. Stops when it has `wanted`
 * indices, so whatever comes after them does not matter. `*count` is lower if the data ends. */
hr_error *hr_gif_decompress(hr_bytes data, uint8_t *indices, size_t wanted, size_t *count);
