/* Objects at an address: s3://, gs://, hf://, https:// or http://.
 *
 * Each function blocks, under the thread's scope (see waiting.h), and any number of threads may be
 * in them. A fault that may pass is retried with back-off. An object that does not exist is an
 * HR_ERROR_IO, and anything else that goes wrong is an HR_ERROR_STORAGE, which is never skipped. */
#pragma once

#include "storage/file.h"

/* Reads `size` bytes at `offset`, or as many as the object has there. It allocates at most once,
 * and only on the calling thread. A `version` that is not known yet is filled in. One that is known
 * is only read, and it is an error if the object no longer matches it. With a `size` of 0, this
 * only learns or checks the version. */
hr_error *hr_remote_read(const char *address, hr_file_version *version, uint64_t offset,
                         uint64_t size, hr_allocator allocator, hr_bytes *bytes);

/* Adds the name of every object under `folder`, at any depth, relative to it and in no order. A
 * name that ends in a slash marks a folder. A `folder` with no objects adds nothing. */
hr_error *hr_remote_list(const char *folder, hr_strings *names);
