/* Reading whole files. */
#pragma once

#include "base/error.h"

/* Gives `bytes` of memory, which the caller of hr_file_read owns. */
typedef hr_error *hr_allocate(void *context, size_t bytes, void **data);

/* Reads a regular file of at most 2 GiB into memory from `allocate`. */
hr_error *hr_file_read(const char *path, hr_allocate *allocate, void *context, void **data,
                       size_t *size);
