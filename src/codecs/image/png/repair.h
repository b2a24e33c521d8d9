/* Rewriting a faulty PNG as one that libpng accepts. */
#pragma once

#include "codecs/image/png/chunks.h"

typedef struct hr_png_copy {
    uint8_t *data; /* the caller frees it, even after a failure */
    size_t size, capacity;
} hr_png_copy;

/* The copy has a header, a full palette if it needs one, and the rows, uncompressed. Missing rows
 * and a wrong checksum on any of these are errors, unless the decoding allows truncation. */
hr_error *hr_png_repair(const hr_decoding *decoding, const hr_png_contents *contents,
                        hr_png_copy *copy);
