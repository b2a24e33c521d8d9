/* An address, such as s3://bucket/key, may stand wherever a path does. */
#pragma once

#include "base/error.h"

#include <limits.h>

/* Whether it starts with a scheme and "://". The scheme need not be one that can be read. */
bool hr_is_address(const char *path);
/* The address without its credentials, in `shown`, or a local path as it is. Errors leave
 * credentials out by themselves. */
const char *hr_shown_address(const char *address, char shown[PATH_MAX]);
