/* A saved pipeline as a JSON document, which docs/serving.md describes. DALI's files are translated
 * to one, so there is one way from a file to a graph. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <jansson.h>

#define HR_SAVED_FORMAT "headrace pipeline"

enum { HR_SAVED_VERSION = 1 };

/* Names indexed by hr_placement and by hr_error_policy. Both lists end in NULL. */
extern const char *const hr_placement_names[], *const hr_policy_names[];

/* These return NULL if memory runs out. A value that JSON cannot hold, such as NaN or text that is
 * not UTF-8, is spelt out in an object. */
json_t *hr_json_of_number(double number);
json_t *hr_json_of_text(hr_bytes text);

hr_error *hr_translate_dali(hr_bytes file, json_t **document);
