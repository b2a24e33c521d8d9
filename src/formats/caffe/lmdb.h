/* The data files of LMDB 0.9 and 1.0, as 64-bit little-endian machines write them.
 *
 * LMDB's own library maps the file and trusts it, so a truncated or damaged one kills the process.
 * This code reads the pages instead, and checks each. */
#pragma once

#include "storage/file.h"

typedef struct hr_lmdb_value {
    uint64_t offset; /* of the value, or of the first of its own pages */
    uint32_t size;
    bool has_own_pages;
} hr_lmdb_value;

/* Starts zeroed. After a failure, it has the values before the fault. */
typedef struct hr_lmdb {
    hr_strings keys; /* in the database's order, with \xNN for a byte that cannot be printed */
    hr_lmdb_value *values;
    size_t capacity;
    size_t page_bytes, header_bytes;
} hr_lmdb;

/* Lists the main database as of its last commit. */
hr_error *hr_lmdb_scan(const hr_file *file, hr_lmdb *lmdb);
/* Takes one read. */
hr_error *hr_lmdb_load(const hr_file *file, const hr_lmdb *lmdb, size_t index,
                       hr_allocator allocator, hr_bytes *bytes);
void hr_lmdb_free(hr_lmdb *lmdb);
