/* Fetching a range of an object, and making sure that the bytes are the right ones. */
#pragma once

#include "storage/file.h"
#include "storage/remote/services/service.h"

/* How many of the `size` bytes at `offset` an object of `total` bytes has. */
static inline uint64_t hr_bytes_in_range(uint64_t total, uint64_t offset, uint64_t size) {
    uint64_t rest = offset < total ? total - offset : 0;
    return rest < size ? rest : size;
}

HR_NEVER_NULL hr_error *hr_fail_over_limit(void);

/* Reads into `to`, which has room for all that the object, whose version is known, has there. */
hr_error *hr_download_into(hr_target *target, const hr_file_version *version, uint64_t offset,
                           uint64_t size, void *to);
/* Reads an object whose version is not known yet, and learns it. The caller frees the bytes. */
hr_error *hr_download_new(hr_target *target, hr_file_version *version, uint64_t offset,
                          uint64_t size, hr_bytes *bytes);
hr_error *hr_download_version(hr_target *target, hr_file_version *version);
