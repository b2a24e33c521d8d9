/* Large JSON files, read by yyjson to give what Python's json gives: NaN, Infinity, integers of any
 * size and lone surrogates are allowed, and the last of two members with one name wins.
 *
 * The file stays in memory, with 16 bytes more for each value. Nesting has no limit of its own. */
#pragma once

#include "base/text.h"

#include <yyjson.h>

/* Starts zeroed, and must be freed even after a failure. */
typedef struct hr_json_file {
    const char *path;
    hr_text text; /* holds the document's strings */
    yyjson_doc *document;
    /* Parsing changes the text, so an error's line is counted in a second copy. */
    hr_text unchanged;
    size_t counted_bytes, counted_lines;
} hr_json_file;

/* The document's root is an object. NaN, Infinity and integers over 64 bits are raw values.
 * `unused` is NULL, or a member's name in quotes; members with that name may lose the numbers in
 * their lists. */
hr_error *hr_json_read(hr_json_file *file, const char *path, const char *unused);
void hr_json_free(hr_json_file *file);
/* Consumes `cause`, and adds the path and the position of `value` in the file. It is fastest when
 * successive calls go forward through the file. */
HR_NEVER_NULL hr_error *hr_json_error_at(hr_json_file *file, yyjson_val *value, hr_error *cause);

/* NULL if `object` lacks the member, or is no object. */
yyjson_val *hr_json_member(yyjson_val *object, const char *name);
/* Whether a value is one that writers put for "none": NULL, null, false, NaN, "", [] or {}. */
bool hr_json_is_absent(yyjson_val *value);
/* A number, or the one that a string spells. NaN for anything else. */
double hr_json_number(yyjson_val *value);
