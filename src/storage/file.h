/* Reading regular files. */
#pragma once

#include "base/bytes.h"
#include "base/text.h"

/* The most that is read in one piece: a whole file, or a record in one. */
#define HR_MAX_RECORD_BYTES INT32_MAX

/* What tells a file from one that has since taken its place. Starts zeroed. */
typedef struct hr_file_version {
    bool is_known;
    uint64_t size;
    char tag[128]; /* an object's ETag or the like; empty if it has none */
} hr_file_version;

typedef struct hr_file {
    const char *path;
    int descriptor;
    uint64_t size;
} hr_file;

hr_error *hr_file_open(const char *path, hr_file *file);
/* A relative path starts from `directory`, a descriptor. */
hr_error *hr_file_open_at(int directory, const char *path, hr_file *file);
void hr_file_close(const hr_file *file);
/* Fails unless the file has `size` bytes at `offset`, and `size` is at most HR_MAX_RECORD_BYTES. */
hr_error *hr_file_check_range(const hr_file *file, uint64_t offset, uint64_t size);
hr_error *hr_file_read(const hr_file *file, uint64_t offset, void *to, size_t size);
/* Says what the file is instead of `expected`. */
HR_NEVER_NULL hr_error *hr_file_explain_format(const hr_file *file, const char *expected);

/* Allocates memory that belongs to `context`. */
typedef struct hr_allocator {
    hr_error *(*allocate)(const void *context, size_t bytes, void **data);
    const void *context;
} hr_allocator;

/* Checks the range before it allocates. */
hr_error *hr_file_load(const hr_file *file, uint64_t offset, uint64_t size, hr_allocator allocator,
                       void **data);
