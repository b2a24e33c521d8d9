/* The disk cache's entries: one file for each address and range. It counts only if it has the
 * version that is asked for and its checksum holds, so a stale or half-written one is a miss. No
 * failure of the disk is an error. */
#pragma once

#include "storage/file.h"
#include "storage/remote/cache/space.h"
#include "storage/remote/services/service.h"

/* Without a cache, the path is empty, and the functions below do nothing. */
hr_error *hr_cache_locate(const hr_target *target, uint64_t offset, uint64_t size,
                          hr_cache_place *place);
/* Whether there is an entry, of any version. */
bool hr_cache_has(const hr_cache_place *place);
/* After a miss, `to` may hold anything. */
bool hr_cache_load(const hr_cache_place *place, const hr_file_version *version, void *to,
                   size_t size);
void hr_cache_store(const hr_cache_place *place, const hr_file_version *version, hr_bytes bytes);
