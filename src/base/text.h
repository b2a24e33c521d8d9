/* Growing strings and lists of strings. Both start zeroed. */
#pragma once

#include "base/error.h"

#include <stdarg.h>

typedef struct hr_text {
    char *data;
    size_t length, capacity;
    bool failed; /* an append ran out of memory; later ones do nothing */
} hr_text;

HR_PRINTF(2) void hr_text_append(hr_text *text, const char *format, ...);
void hr_text_append_list(hr_text *text, const char *format, va_list arguments);
void hr_text_free(hr_text *text);

/* strtod, with a point before the fraction whatever locale the program has set. */
double hr_parse_number(const char *text, char **end);

/* The strings share one buffer, so millions of them cost little more than their bytes. */
typedef struct hr_strings {
    hr_text text;
    size_t *starts;
    size_t count, capacity;
} hr_strings;

HR_PRINTF(2) hr_error *hr_strings_add(hr_strings *strings, const char *format, ...);
hr_error *hr_strings_add_all(hr_strings *strings, const hr_strings *others);
/* Adds a string that already lies, terminated, in the list's own text. */
hr_error *hr_strings_add_in_place(hr_strings *strings, const char *string);
/* Valid until the next addition. */
const char *hr_strings_at(const hr_strings *strings, size_t index);
/* Orders the strings by their bytes. */
void hr_strings_sort(hr_strings *strings);
void hr_strings_free(hr_strings *strings);
