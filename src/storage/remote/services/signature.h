/* Amazon's Signature Version 4, for a GET from S3. libcurl's own differs between its releases. */
#pragma once

#include "base/text.h"
#include "storage/remote/keys.h"

#include <time.h>

/* Adds the headers that sign `url`, whose path must be encoded, and its query sorted too. */
hr_error *hr_sign(const hr_keys *keys, const char *region, const char *url, time_t now,
                  hr_strings *headers);
