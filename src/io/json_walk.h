/* Walking a large JSON file of the form {"name": [item, ...], ...}, with one item in memory at a
 * time. Jansson parses each, and allows it a depth of 2,048. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* The item is lent for the call. */
typedef hr_error *hr_json_visit(void *context, const char *name, const json_t *item);

/* Members that are not arrays are checked, and passed over. */
hr_error *hr_json_walk(const char *path, hr_json_visit *visit, void *context);
