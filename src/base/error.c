#define HR_DEFINING_ERRORS
#include "base/error.h"

#include "base/secrets.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct hr_error {
    hr_error_kind kind;
    char *message;
};

static hr_error out_of_memory = {HR_ERROR_MEMORY, "out of host memory"};

hr_error *hr_out_of_memory(void) {
    return &out_of_memory;
}

static hr_error *error_from_text(hr_error_kind kind, hr_text *text) {
    hr_error *error = text->failed ? NULL : malloc(sizeof *error);
    if (!error) {
        hr_text_free(text);
        return &out_of_memory;
    }
    hr_hide_secrets(text->data);
    *error = (hr_error){kind, text->data};
    return error;
}

hr_error *hr_fail(hr_error_kind kind, const char *format, ...) {
    hr_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    hr_text_append_list(&text, format, arguments);
    va_end(arguments);
    return error_from_text(kind, &text);
}

hr_error *hr_error_create(hr_error_kind kind, const char *message) {
    return hr_fail(kind, "%s", message);
}

hr_error *hr_fail_errno(const char *action, const char *path) {
    char buffer[128];
    bool is_exhaustion = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
    const char *reason = strerror_r(errno, buffer, sizeof buffer);
    return hr_fail(is_exhaustion ? HR_ERROR_MEMORY : HR_ERROR_IO, "cannot %s %s: %s", action, path,
                   reason);
}

hr_error *hr_error_within(hr_error *cause, const char *format, ...) {
    hr_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    hr_text_append_list(&text, format, arguments);
    va_end(arguments);
    hr_text_append(&text, ": %s", cause->message);
    hr_error *error = error_from_text(cause->kind, &text);
    hr_error_free(cause);
    return error;
}

hr_error *hr_error_as(hr_error_kind kind, hr_error *error) {
    if (error != &out_of_memory)
        error->kind = kind;
    return error;
}

hr_error *hr_error_copy(const hr_error *error) {
    return hr_error_create(error->kind, error->message);
}

hr_error_kind hr_error_kind_of(const hr_error *error) {
    return error->kind;
}

const char *hr_error_message(const hr_error *error) {
    return error->message;
}

void hr_error_free(hr_error *error) {
    if (!error || error == &out_of_memory)
        return;
    free(error->message);
    free(error);
}
