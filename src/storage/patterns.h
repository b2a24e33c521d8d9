/* Patterns that stand for many paths or addresses. */
#pragma once

#include "base/text.h"

/* Adds the paths that `pattern` stands for. Braces hold a range, as in {000..999}, or choices
 * between commas. A * stands for any part of a name that exists, and gives its paths in the order
 * of their bytes. The name of a local file that exists stands for itself, whatever is in it. */
hr_error *hr_expand_pattern(const char *pattern, hr_strings *paths);
