/* A pixel depends on the one before it, so only its own bytes can be worked on together. They take
 * the first lanes of a vector, and the other lanes' results are overwritten by the next pixel. */
#include "codecs/image/png/filters.h"

#include "base/loops.h"

#include <string.h>

enum { LANES = HR_PNG_ROW_SLACK };

typedef uint8_t narrow_lanes __attribute__((vector_size(LANES)));
typedef uint8_t byte_lanes __attribute__((vector_size(2 * LANES)));
typedef int16_t lanes __attribute__((vector_size(2 * LANES)));

ALWAYS_INLINE lanes load(const uint8_t *from) {
    narrow_lanes bytes;
    memcpy(&bytes, from, sizeof bytes);
    return __builtin_convertvector(bytes, lanes);
}

/* Adds modulo 256, stores the sum, and returns it. */
ALWAYS_INLINE lanes store_sum(uint8_t *to, lanes difference, lanes prediction) {
    lanes sum = (lanes)((byte_lanes)difference + (byte_lanes)prediction);
    narrow_lanes bytes = __builtin_convertvector(sum, narrow_lanes);
    memcpy(to, &bytes, sizeof bytes);
    return sum;
}

/* Paeth's predictor is the one of the three that is nearest to left + up - corner. That comes to
 * two comparisons with one threshold, which need no absolute values. */
ALWAYS_INLINE lanes paeth(lanes left, lanes up, lanes corner) {
    lanes threshold = 3 * corner - up - left, low, high;
    for (int i = 0; i < LANES; i++) {
        low[i] = (int16_t)(left[i] < up[i] ? left[i] : up[i]);
        high[i] = (int16_t)(left[i] < up[i] ? up[i] : left[i]);
    }
    lanes not_high = threshold > low, not_low = high > threshold;
    return (high & ~not_high) | (not_high & (low ^ ((low ^ corner) & not_low)));
}

void hr_png_unfilter(hr_png_filter filter, uint8_t *restrict row, const uint8_t *filtered,
                     const uint8_t *above, size_t size, size_t pixel_bytes) {
    lanes left = {0}, corner = {0};
    switch (filter) {
    case HR_PNG_NONE:
        memcpy(row, filtered, size);
        break;
    case HR_PNG_SUB:
        for (size_t x = 0; x < size; x += pixel_bytes)
            left = store_sum(row + x, load(filtered + x), left);
        break;
    case HR_PNG_UP:
        for (size_t x = 0; x < size; x++)
            row[x] = (uint8_t)(filtered[x] + above[x]);
        break;
    case HR_PNG_AVERAGE:
        for (size_t x = 0; x < size; x += pixel_bytes)
            left = store_sum(row + x, load(filtered + x), (left + load(above + x)) >> 1);
        break;
    case HR_PNG_PAETH:
        for (size_t x = 0; x < size; x += pixel_bytes) {
            lanes up = load(above + x);
            left = store_sum(row + x, load(filtered + x), paeth(left, up, corner));
            corner = up;
        }
        break;
    }
}
