#include "formats/json_file.h"

#include "base/sizes.h"
#include "storage/sniff.h"
#include "storage/text_file.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum { ESCAPE_BYTES = 6, HIGH_SURROGATES = 0xD800, LOW_SURROGATES = 0xDC00, SURROGATES = 0x400 };

/* The code of the \uXXXX at `text`, or 0. */
static unsigned escape_at(const char *text) {
    char digits[5] = {0};
    if (text[0] != '\\' || text[1] != 'u' || strnlen(text + 2, 4) < 4)
        return 0;
    memcpy(digits, text + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (unsigned)strtoul(digits, NULL, 16) : 0;
}

/* Python writes a byte of a file name that is not UTF-8 as \udc80 to \udcff, which becomes that
 * byte again. Any other lone surrogate becomes three bytes, as if in UTF-8, so that different
 * strings stay different. */
static char *write_surrogate(unsigned code, char *to) {
    if (code >= LOW_SURROGATES + 0x80 && code <= LOW_SURROGATES + 0xFF) {
        *to = (char)(code - LOW_SURROGATES);
        return to + 1;
    }
    const uint8_t bytes[] = {0xED, 0x80 | (code >> 6 & 0x3F), 0x80 | (code & 0x3F)};
    return mempcpy(to, bytes, sizeof bytes);
}

/* Rewrites a string in place, starting at one of its escapes, and returns its end. If the string
 * gets shorter, spaces follow the closing quote, so that the rest of the file does not move. */
static char *rewrite_string(char *from) {
    char *to = from;
    for (bool is_closed = false; *from && !is_closed;) {
        unsigned code = escape_at(from);
        size_t length = from[0] == '\\' && from[1] ? 2 : 1;
        if (code - HIGH_SURROGATES < SURROGATES &&
            escape_at(from + ESCAPE_BYTES) - LOW_SURROGATES < SURROGATES) {
            length = 2 * (size_t)ESCAPE_BYTES;
        } else if (code - HIGH_SURROGATES < 2 * SURROGATES) {
            to = write_surrogate(code, to);
            from += ESCAPE_BYTES;
            continue;
        }
        is_closed = *from == '"';
        while (length--)
            *to++ = *from++;
    }
    memset(to, ' ', (size_t)(from - to));
    return from;
}

/* yyjson accepts any bytes in a string, but has no flag to accept the escape of a lone
 * surrogate. */
static void replace_lone_surrogates(char *text) {
    while ((text = strchr(text, '\\')))
        text = rewrite_string(text);
}

/* Empties the lists of plain numbers that follow a name, since each number would cost 16 bytes. */
static void blank_numbers(char *text, const char *quoted_name) {
    while ((text = strstr(text, quoted_name))) {
        text += strlen(quoted_name);
        while (*(text += strspn(text, ":,] \t\r\n")) == '[') {
            size_t length = strspn(++text, "0123456789., \t\r\n");
            if (text[length] == ']')
                text = (char *)memset(text, ' ', length) + length;
        }
    }
}

static hr_error *error_at_byte(hr_json_file *file, size_t byte, hr_error *cause) {
    if (!file->unchanged.data)
        hr_error_free(hr_read_text_file(file->path, &file->unchanged));
    const char *text = file->unchanged.data;
    if (!text || file->unchanged.length != file->text.length)
        return hr_error_within(cause, "%s: byte %zu", file->path, byte);
    if (byte < file->counted_bytes)
        file->counted_bytes = file->counted_lines = 0;
    file->counted_lines += hr_line_number(text + file->counted_bytes, text + byte) - 1;
    file->counted_bytes = byte;
    return hr_error_within(cause, "%s: line %zu, byte %zu", file->path, file->counted_lines + 1,
                           byte);
}

hr_error *hr_json_error_at(hr_json_file *file, yyjson_val *value, hr_error *cause) {
    /* Only strings point into the file's text, so an object is located by its first member's
     * name. */
    yyjson_obj_iter members = yyjson_obj_iter_with(value);
    const char *place = yyjson_get_str(yyjson_obj_iter_next(&members));
    return place ? error_at_byte(file, (size_t)(place - file->text.data), cause)
                 : hr_error_within(cause, "%s", file->path);
}

static hr_error *explain_failure(hr_json_file *file, yyjson_read_err failure) {
    if (failure.code == YYJSON_READ_ERROR_MEMORY_ALLOCATION)
        return hr_out_of_memory();
    bool is_cut = failure.code == YYJSON_READ_ERROR_UNEXPECTED_END;
    return error_at_byte(
        file, failure.pos < file->text.length ? failure.pos : file->text.length,
        hr_fail(HR_ERROR_DATA, "%s", is_cut ? "the JSON is truncated" : failure.msg));
}

static void *allocate(void *context, size_t size) {
    return hr_prefer_huge_pages(malloc(size));
}

static void *reallocate(void *context, void *block, size_t old_size, size_t size) {
    return hr_prefer_huge_pages(reallocarray(block, size, 1));
}

static void release(void *context, void *block) {
    free(block);
}

hr_error *hr_json_read(hr_json_file *file, const char *path, const char *unused) {
    hr_text *text = &file->text;
    file->path = path;
    HR_TRY(hr_read_text_file(path, text));
    hr_bytes bytes = {(const uint8_t *)text->data, text->length};
    if (text->data[strspn(text->data, " \t\r\n")] != '{')
        return hr_error_within(hr_explain_wrong_format(bytes, "a JSON object"), "%s: expected '{'",
                               path);
    if (!hr_reserve(&text->data, &text->capacity, text->length + YYJSON_PADDING_SIZE, 1))
        return hr_out_of_memory();
    memset(text->data + text->length, 0, YYJSON_PADDING_SIZE);
    replace_lone_surrogates(text->data);
    if (unused)
        blank_numbers(text->data, unused);
    yyjson_read_flag flags = YYJSON_READ_INSITU | YYJSON_READ_ALLOW_INF_AND_NAN |
                             YYJSON_READ_ALLOW_INVALID_UNICODE | YYJSON_READ_BIGNUM_AS_RAW;
    const yyjson_alc allocator = {allocate, reallocate, release};
    yyjson_read_err failure;
    file->document = yyjson_read_opts(text->data, text->length, flags, &allocator, &failure);
    return file->document ? NULL : explain_failure(file, failure);
}

void hr_json_free(hr_json_file *file) {
    yyjson_doc_free(file->document);
    hr_text_free(&file->text);
    hr_text_free(&file->unchanged);
}

yyjson_val *hr_json_member(yyjson_val *object, const char *name) {
    yyjson_obj_iter members = yyjson_obj_iter_with(object);
    yyjson_val *found = NULL;
    size_t length = strlen(name);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));)
        if (yyjson_get_len(key) == length && *yyjson_get_str(key) == *name &&
            yyjson_equals_strn(key, name, length))
            found = yyjson_obj_iter_get_val(key);
    return found;
}

bool hr_json_is_absent(yyjson_val *value) {
    if (yyjson_is_str(value) || yyjson_is_ctn(value))
        return !yyjson_get_len(value);
    if (yyjson_is_raw(value))
        return strncasecmp(yyjson_get_raw(value), "NaN", 3) == 0;
    return !value || yyjson_is_null(value) || yyjson_is_false(value);
}

double hr_json_number(yyjson_val *value) {
    if (yyjson_is_num(value))
        return yyjson_get_num(value);
    const char *text = yyjson_get_str(value);
    yyjson_val number;
    const char *end =
        text ? yyjson_read_number(text + strspn(text, " "), &number, 0, NULL, NULL) : NULL;
    return end && !end[strspn(end, " ")] ? yyjson_get_num(&number) : NAN;
}
