/* Asking the callback of headrace/storage.h for credentials, and keeping them for all threads. */
#pragma once

#include "storage/remote/keys.h"

/* A thread's copy of what the callback gave. Starts zeroed. */
typedef struct hr_grant {
    hr_keys keys;    /* empty if there is no callback, or it gave none */
    unsigned serial; /* tells one call of the callback from the next */
    bool has_worked; /* the callback has given credentials before, so a failure of it may pass */
} hr_grant;

/* Brings `grant` up to date for "s3", "gs" or "hf". With `was_refused`, it asks the callback again,
 * unless that has been done since this grant was made. It waits until `deadline` at most. */
hr_error *hr_update_grant(const char *scheme, bool was_refused, int64_t deadline, hr_grant *grant);
