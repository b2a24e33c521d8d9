/* NumPy's .npy files. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* A header is at most this long. */
enum { HR_NPY_MAX_HEADER_BYTES = 4096 };

typedef struct hr_npy {
    /* Has no data. It may be over a sample's size limit, but is under 2^56 bytes. */
    hr_tensor array;
    bool is_column_major, is_big_endian;
    size_t data_at;
} hr_npy;

/* Parses the header in `start`, the first bytes of a file of `file_size` bytes, and checks that the
 * file is long enough for all the data. */
hr_error *hr_npy_read_header(hr_bytes start, uint64_t file_size, hr_npy *npy);

/* The run of stored elements, in the file's order, from the first that a box needs to the last. */
typedef struct hr_npy_span {
    int64_t first, count;
    bool is_the_box; /* the span has only the box's elements, in order */
} hr_npy_span;

/* The box has indices [begin, end) of each dimension, which may lie outside the array. */
hr_npy_span hr_npy_find_span(const hr_npy *npy, const int64_t *begin, const int64_t *end);
/* Copies the box's elements from `span` to their row-major places in `to`, in this machine's byte
 * order. */
void hr_npy_gather(const hr_npy *npy, const int64_t *begin, const int64_t *end, const void *span,
                   void *to);
