/* Taking the stuffed zeros out of a scan's data, on the CPU. */
#pragma once

#include "base/bytes.h"

/* Copies `*rest` up to its next marker, without the 0 that follows each FF, and moves `*to` and
 * `*rest` on, the latter past the marker. Returns the marker's second byte, or 0 if there is none.
 */
int hr_jpeg_unstuff(uint8_t **to, hr_bytes *rest);
