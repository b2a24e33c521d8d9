/* The environment's settings. They are read at each use, so a program may change them. */
#pragma once

#include "base/error.h"
#include "base/system/environment.h"

#define HR_SECOND INT64_C(1000000000)

/* How long, in nanoseconds, a read may go without progress. */
hr_error *hr_storage_timeout(int64_t *timeout);
/* Whether requests must go without credentials. */
bool hr_is_anonymous(void);
/* The most bytes that the disk cache may hold. */
hr_error *hr_cache_limit(uint64_t *limit);
