/* Reading files: the system's own, objects at an address, and bytes that are already in memory. Any
 * of these functions may have to wait, under the thread's scope (see waiting.h). */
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

/* A part of a file that is in memory. */
typedef struct hr_file_part {
    uint64_t offset;
    hr_bytes bytes;
} hr_file_part;

/* Lets one read of a file serve many small ones that follow each other. Starts zeroed. */
typedef struct hr_read_buffer {
    hr_file_part stretch;
    uint8_t *memory; /* its owner frees this */
    size_t capacity;
} hr_read_buffer;

typedef enum hr_file_place { HR_FILE_LOCAL, HR_FILE_REMOTE, HR_FILE_IN_MEMORY } hr_file_place;

/* Any number of threads may read one file, unless it has a buffer. */
typedef struct hr_file {
    const char *path;
    int descriptor; /* or -1 */
    uint64_t size;
    hr_file_place place;
    int directory;
    hr_file_version version;
    /* Set this for a file that is read for long: each read then checks that it has not changed. */
    bool is_watched;
    hr_file_part held; /* see hr_file_hold */
    bool goes_on;      /* of a file in memory: a read past its end is an HR_ERROR_WOULD_BLOCK */
    hr_read_buffer *buffer; /* optional */
} hr_file;

/* Allocates memory that belongs to `context`. */
typedef struct hr_allocator {
    hr_error *(*allocate)(const void *context, size_t bytes, void **data);
    const void *context;
} hr_allocator;

/* Gives `memory`, which must be large enough. */
hr_allocator hr_fixed_allocator(void *memory);

hr_error *hr_file_open(const char *path, hr_file *file);
/* A relative path starts from `directory`, a descriptor. */
hr_error *hr_file_open_at(int directory, const char *path, hr_file *file);
/* Opens a file and holds its first `size` bytes, or all that it has, with one request. With
 * HR_WHOLE_FILE, a file over HR_MAX_RECORD_BYTES is an error. */
hr_error *hr_file_open_holding(int directory, const char *path, uint64_t size,
                               hr_allocator allocator, hr_file *file);
#define HR_WHOLE_FILE ((uint64_t)HR_MAX_RECORD_BYTES + 1)
/* A file that ends with `stretch`, and of which nothing else can be read. It need not be closed. */
hr_file hr_file_in_memory(const char *path, hr_file_part stretch);
/* Gives up the descriptor. The file can still be read, at the price of opening it each time. */
void hr_file_close(hr_file *file);

/* Fails unless the file has `size` bytes at `offset`, and `size` is at most HR_MAX_RECORD_BYTES. */
hr_error *hr_file_check_range(const hr_file *file, uint64_t offset, uint64_t size);
hr_error *hr_file_read(const hr_file *file, uint64_t offset, void *to, size_t size);
/* Checks the range before it allocates. Bytes that the file holds are given where they lie. */
hr_error *hr_file_load(const hr_file *file, uint64_t offset, uint64_t size, hr_allocator allocator,
                       void **data);
/* The same, but always into the allocator's memory. */
hr_error *hr_file_load_copy(const hr_file *file, uint64_t offset, uint64_t size,
                            hr_allocator allocator, void **data);
/* Reads a stretch into the allocator's memory, from which later reads within it are served. Use it
 * on a copy of a file that is shared. */
hr_error *hr_file_hold(hr_file *file, uint64_t offset, uint64_t size, hr_allocator allocator);

/* Fails unless the file is the one that had this version when it was opened earlier. */
hr_error *hr_file_check_version(const hr_file *file, const hr_file_version *earlier);
/* Says what the file is instead of `expected`. */
HR_NEVER_NULL hr_error *hr_file_explain_format(const hr_file *file, const char *expected);
HR_NEVER_NULL hr_error *hr_fail_changed(const char *path);
