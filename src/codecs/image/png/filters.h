/* Undoing PNG's filters, which predict each byte from those to its left and above it. */
#pragma once

#include "base/portable.h"

typedef enum hr_png_filter {
    HR_PNG_NONE,
    HR_PNG_SUB,
    HR_PNG_UP,
    HR_PNG_AVERAGE,
    HR_PNG_PAETH,
} hr_png_filter;

/* hr_png_unfilter may touch this many bytes past the end of each of its rows. */
enum { HR_PNG_ROW_SLACK = 8 };

HR_INLINE bool hr_png_filter_looks_up(hr_png_filter filter) {
    return filter >= HR_PNG_UP;
}

#ifndef __CUDACC__
/* Restores the first `size` bytes of a row. `above` is the restored row before it, and
 * `pixel_bytes` is from 1 to 8. */
void hr_png_unfilter(hr_png_filter filter, uint8_t *restrict row, const uint8_t *filtered,
                     const uint8_t *above, size_t size, size_t pixel_bytes);
#endif
