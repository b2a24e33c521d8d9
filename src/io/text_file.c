#include "io/text_file.h"

#include "io/file.h"
#include "io/sniff.h"

#include <iconv.h>
#include <stdlib.h>

static const char byte_order_mark[] = "\xEF\xBB\xBF";

static hr_error *allocate(const void *context, size_t bytes, void **data) {
    hr_text *text = (hr_text *)context;
    *text = (hr_text){*data = calloc(bytes + 1, 1), bytes, bytes + 1};
    return *data ? NULL : hr_out_of_memory();
}

static hr_error *convert_utf16(const char *path, hr_text *text) {
    hr_text wide = *text;
    size_t room = wide.length / 2 * 3;
    char *from = wide.data, *to;
    hr_error *error = allocate(text, room, (void **)&to);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)converter != -1;
    if (!error && (!opened || iconv(converter, &from, &wide.length, &to, &room) == (size_t)-1))
        error = hr_fail(HR_ERROR_DATA, "%s: its UTF-16 cannot be read; save it as UTF-8", path);
    text->length -= room;
    if (opened)
        iconv_close(converter);
    free(wide.data);
    return error;
}

size_t hr_line_number(const char *text, const char *place) {
    size_t line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

hr_error *hr_read_text_file(const char *path, hr_text *text) {
    hr_file file;
    void *data = NULL;
    HR_TRY(hr_file_open(path, &file));
    hr_error *error = hr_file_load(&file, 0, file.size, (hr_allocator){allocate, text}, &data);
    hr_bytes bytes = {data, text->length};
    if (!error && (HR_BYTES_HAVE(bytes, 0, "\xFF\xFE") || HR_BYTES_HAVE(bytes, 0, "\xFE\xFF")))
        error = convert_utf16(path, text);
    else if (!error && HR_BYTES_HAVE(bytes, 0, byte_order_mark))
        memset(data, ' ', strlen(byte_order_mark));
    if (!error && strlen(text->data) != text->length)
        error = hr_error_within(
            hr_explain_wrong_format((hr_bytes){(uint8_t *)text->data, text->length}, "a text file"),
            "%s: line %zu: it has a zero byte", path,
            hr_line_number(text->data, text->data + strlen(text->data)));
    hr_file_close(&file);
    return error;
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

char *hr_next_line(hr_lines *lines) {
    while (lines->next < lines->end) {
        char *begin = lines->next, *end = begin + strcspn(begin, "\r\n");
        lines->next = end + 1 + (end[0] == '\r' && end[1] == '\n');
        lines->number++;
        /* Files that were joined have a byte order mark in the middle too. */
        if (strncmp(begin, byte_order_mark, strlen(byte_order_mark)) == 0)
            begin += strlen(byte_order_mark);
        begin += strspn(begin, " \t");
        while (end > begin && is_blank(end[-1]))
            end--;
        *end = 0;
        if (begin < end)
            return begin;
    }
    return NULL;
}

char *hr_next_word(char **line) {
    char *word = *line, *end = word + strcspn(word, " \t");
    *line = end + strspn(end, " \t");
    *end = 0;
    return word;
}

bool hr_parse_count(const char *word, uint64_t *count) {
    size_t digits = strspn(word, "0123456789");
    *count = strtoull(word, NULL, 10);
    return digits && digits <= 18 && !word[digits];
}
