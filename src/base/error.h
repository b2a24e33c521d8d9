/* Errors are values: a kind and a message that gains context on its way up. No message keeps
 * the credentials of an address. */
#pragma once

#include <headrace/headrace.h>

#define HR_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define HR_NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* Returns from the calling function if `call` fails. */
#define HR_TRY(call)                                                                               \
    do {                                                                                           \
        hr_error *hr_try_error = (call);                                                           \
        if (hr_try_error)                                                                          \
            return hr_try_error;                                                                   \
    } while (0)

HR_NEVER_NULL HR_PRINTF(2) hr_error *hr_fail(hr_error_kind kind, const char *format, ...);
HR_NEVER_NULL hr_error *hr_out_of_memory(void);
/* "cannot ACTION PATH: the text of errno". */
HR_NEVER_NULL hr_error *hr_fail_errno(const char *action, const char *path);
/* Consumes `cause` and gives "CONTEXT: its message". */
HR_NEVER_NULL HR_PRINTF(2) hr_error *hr_error_within(hr_error *cause, const char *format, ...);
/* Consumes `error`, and gives its message with another kind. */
HR_NEVER_NULL hr_error *hr_error_as(hr_error_kind kind, hr_error *error);
HR_NEVER_NULL hr_error *hr_error_copy(const hr_error *error);

/* Clang's analyser does not read returns_nonnull. */
#if defined(__clang_analyzer__) && !defined(HR_DEFINING_ERRORS)
static inline hr_error *hr_never_null(hr_error *error) {
    if (!error)
        __builtin_unreachable();
    return error;
}
#define hr_fail(...) hr_never_null(hr_fail(__VA_ARGS__))
#define hr_error_as(...) hr_never_null(hr_error_as(__VA_ARGS__))
#define hr_error_copy(error) hr_never_null(hr_error_copy(error))
#define hr_out_of_memory() hr_never_null(hr_out_of_memory())
#define hr_error_within(...) hr_never_null(hr_error_within(__VA_ARGS__))
#endif
