/* One set of credentials. */
#pragma once

#include "base/error.h"

/* Starts zeroed, which stands for anonymous access. The strings are its own, or NULL. */
typedef struct hr_keys {
    char *key_id, *secret, *token;
} hr_keys;

/* Copies them without the white space around them. It fails if one could not stand in a header. */
hr_error *hr_keys_set(hr_keys *keys, const char *key_id, const char *secret, const char *token);
bool hr_keys_are_equal(const hr_keys *first, const hr_keys *second);
/* Leaves them zeroed. */
void hr_keys_free(hr_keys *keys);

static inline bool hr_keys_are_empty(const hr_keys *keys) {
    return !keys->key_id && !keys->token;
}
