/* Braces in a path, and credentials in an address. */
#include "input.h"

#include "base/secrets.h"
#include "storage/patterns.h"

void fuzz(hr_bytes input) {
    hr_text text = {0};
    hr_strings paths = {0};
    hr_text_append(&text, "%.*s", (int)input.size, input.data);
    size_t digits = 0, commas = 0;
    for (const char *c = text.data; *c; c++) {
        digits += *c >= '0' && *c <= '9';
        commas += *c == ',';
    }
    /* A star would search this machine, and a million paths are slow. */
    if (!strchr(text.data, '*') && digits <= 5 && commas <= 8 &&
        succeeds(hr_expand_pattern(text.data, &paths)))
        assert_true(paths.count == 1 || strchr(text.data, '{'));
    bool has_secret = hr_has_secret(text.data);
    hr_hide_secrets(text.data);
    assert_true(strlen(text.data) <= text.length);
    assert_true(!has_secret || strchr(text.data, '?') || strlen(text.data) < text.length);
    hr_strings_free(&paths);
    hr_text_free(&text);
}
