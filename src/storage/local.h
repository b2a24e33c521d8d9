/* The system's own files, which may lie on a network. A fault of the file system is retried. */
#pragma once

#include "storage/file.h"

/* Fills in a file that has its `path` and `directory`. */
hr_error *hr_local_open(hr_file *file);
/* Opens the file for this one read, if it is closed. */
hr_error *hr_local_read(const hr_file *file, uint64_t offset, void *to, size_t size);
/* Whether two versions were last modified at the same time. */
bool hr_local_has_same_time(const hr_file_version *a, const hr_file_version *b);
/* Gives a descriptor of the caller's own for the same directory, or -1 for -1. */
hr_error *hr_duplicate_directory(int directory, int *copy);

/* The error for errno: HR_ERROR_IO if the path is at fault, and HR_ERROR_STORAGE if the disk is. */
HR_NEVER_NULL hr_error *hr_fail_local(const char *action, const char *path);

/* Starts zeroed. */
typedef struct hr_retries {
    int count;
} hr_retries;

/* Takes the result of an attempt, with errno as that left it. If another is worth making, this
 * frees the error, pauses, and returns true. Otherwise `*error` is the final result. */
bool hr_should_retry(hr_retries *retries, hr_error **error);
