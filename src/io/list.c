/* Lists of files: a path and an integer label on each line. */
#include "io/catalog.h"

#include "base/portable.h"
#include "io/file.h"

#include <iconv.h>
#include <limits.h>
#include <stdlib.h>

typedef struct span {
    const char *begin, *end;
} span;

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static bool is_separator(char c) {
    return is_blank(c) || c == ',' || c == ';';
}

static int length_of(span text) {
    return (int)(text.end - text.begin);
}

static span trim(span text, bool (*unwanted)(char)) {
    while (text.begin < text.end && is_blank(*text.begin))
        text.begin++;
    while (text.begin < text.end && unwanted(text.end[-1]))
        text.end--;
    return text;
}

static span unquote(span text) {
    bool quoted = length_of(text) >= 2 && text.begin[0] == '"' && text.end[-1] == '"';
    return quoted ? (span){text.begin + 1, text.end - 1} : text;
}

static hr_error *parse_label(span text, int32_t *label) {
    char digits[24] = {0}, *end = digits;
    int length = length_of(text);
    memcpy(digits, text.begin, (size_t)hr_min(length, sizeof digits - 1));
    long long value = strtoll(digits, &end, 10);
    if (end != digits && strcmp(end, ".0") == 0) /* as a data frame writes a whole number */
        end += 2;
    if (end == digits || *end)
        return hr_fail(HR_ERROR_DATA,
                       "expected a path and an integer label, but the line ends in \"%.*s\"",
                       hr_min(length, 80), text.begin);
    if (value < INT32_MIN || value > INT32_MAX || end - digits < length)
        return hr_fail(HR_ERROR_DATA, "the label %.*s does not fit in int32", hr_min(length, 80),
                       text.begin);
    *label = (int32_t)value;
    return NULL;
}

/* The label is the last field, so a path may hold spaces and commas. */
static hr_error *parse_line(hr_catalog *catalog, span line) {
    if (length_of(line) > PATH_MAX)
        return hr_fail(HR_ERROR_DATA, "it is over the limit of %d bytes", PATH_MAX);
    if (memchr(line.begin, 0, (size_t)length_of(line)))
        return hr_fail(HR_ERROR_DATA, "it has a zero byte, so this is not a text file");
    span label_text = {line.end, line.end};
    while (label_text.begin > line.begin && !is_separator(label_text.begin[-1]))
        label_text.begin--;
    int32_t label = 0;
    HR_TRY(parse_label(unquote(label_text), &label));
    span path = unquote(trim((span){line.begin, label_text.begin}, is_separator));
    if (!length_of(path))
        return hr_fail(HR_ERROR_DATA, "it has a label but no path");
    return hr_catalog_add(catalog, path.begin, (size_t)length_of(path), label);
}

static hr_error *parse_lines(hr_catalog *catalog, span rest) {
    for (size_t number = 1; rest.begin < rest.end; number++) {
        /* Lists that were joined have a byte order mark in the middle too. */
        if (length_of(rest) >= 3 && memcmp(rest.begin, "\xEF\xBB\xBF", 3) == 0)
            rest.begin += 3;
        const char *end = rest.begin;
        while (end < rest.end && *end != '\n' && *end != '\r')
            end++;
        span line = trim((span){rest.begin, end}, is_separator);
        hr_error *error = length_of(line) ? parse_line(catalog, line) : NULL;
        if (error)
            return hr_error_within(error, "line %zu", number);
        if (rest.end - end >= 2 && end[0] == '\r' && end[1] == '\n')
            end++;
        rest.begin = end < rest.end ? end + 1 : end;
    }
    return NULL;
}

/* Windows tools save UTF-16, with a byte order mark. */
static hr_error *parse_utf16(hr_catalog *catalog, const char *text, size_t size) {
    size_t room = size / 2 * 3;
    char *converted = malloc(room), *from = (char *)text, *to = converted;
    if (!converted)
        return hr_out_of_memory();
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)converter != -1;
    hr_error *error = opened && iconv(converter, &from, &size, &to, &room) != (size_t)-1
                          ? parse_lines(catalog, (span){converted, to})
                          : hr_fail(HR_ERROR_DATA, "its UTF-16 cannot be read; save it as UTF-8");
    if (opened)
        iconv_close(converter);
    free(converted);
    return error;
}

hr_error *hr_catalog_parse_list(hr_catalog *catalog, const char *text, size_t size) {
    if (size >= 2 && (memcmp(text, "\xFF\xFE", 2) == 0 || memcmp(text, "\xFE\xFF", 2) == 0))
        return parse_utf16(catalog, text, size);
    return parse_lines(catalog, (span){text, text + size});
}

static hr_error *allocate(void *context, size_t bytes, void **data) {
    *data = malloc(bytes + 1);
    return *data ? NULL : hr_out_of_memory();
}

hr_error *hr_catalog_read_list(hr_catalog *catalog, const char *path) {
    void *text = NULL;
    size_t size = 0;
    hr_error *error = hr_file_read(path, allocate, NULL, &text, &size);
    if (!error && (error = hr_catalog_parse_list(catalog, text, size)))
        error = hr_error_within(error, "%s", path);
    free(text);
    return error;
}
