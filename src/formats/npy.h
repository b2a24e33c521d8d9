/* NumPy's .npy files. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* A header is at most this long. */
enum { HR_NPY_MAX_HEADER_BYTES = 4096 };

typedef struct hr_npy {
    hr_tensor array; /* without data. It may be over the limit of a sample, but under 2^56 bytes */
    bool is_column_major, is_big_endian;
    size_t data_at;
} hr_npy;

/* From the start of a file of `file_size` bytes, which is checked to hold all the data. */
hr_error *hr_npy_read_header(hr_bytes start, uint64_t file_size, hr_npy *npy);

/* The elements from the first to the last that a box needs, counted as they are stored. */
typedef struct hr_npy_span {
    int64_t first, count;
    bool is_the_box; /* they are just the box's elements, in order */
} hr_npy_span;

/* The box has indices [begin, end) of each dimension, which may lie outside the array. */
hr_npy_span hr_npy_find_span(const hr_npy *npy, const int64_t *begin, const int64_t *end);
/* Copies what the span has of the box to its row-major place in `to`, in this machine's byte order.
 */
void hr_npy_gather(const hr_npy *npy, const int64_t *begin, const int64_t *end, const void *span,
                   void *to);
