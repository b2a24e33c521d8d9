/* Recognising what a file is when it is not in the expected format. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* Says what a file that starts with `start` is instead of `expected`, such as "an image". */
HR_NEVER_NULL hr_error *hr_explain_wrong_format(hr_bytes start, const char *expected);
