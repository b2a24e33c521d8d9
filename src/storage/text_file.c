#include "storage/text_file.h"

#include "storage/file.h"
#include "storage/sniff.h"

#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* From this size on, malloc gives a block a mapping of its own. */
enum { LEAST_MAPPED_BYTES = 32 << 20 };

static const char byte_order_mark[] = "\xEF\xBB\xBF";

/* The advice covers the block's whole mapping. Advising only a part would split the mapping, and
 * realloc would then have to copy it. */
void *hr_prefer_huge_pages(void *block) {
    size_t size = malloc_usable_size(block), lead = (uintptr_t)block % (size_t)getpagesize();
    if (size >= LEAST_MAPPED_BYTES)
        madvise((char *)block - lead, lead + size, MADV_HUGEPAGE); /* only a hint */
    return block;
}

static hr_error *allocate(const void *context, size_t bytes, void **data) {
    hr_text *text = (hr_text *)context;
    *text = (hr_text){*data = hr_prefer_huge_pages(calloc(bytes + 1, 1)), bytes, bytes + 1};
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
    HR_TRY(
        hr_file_open_holding(AT_FDCWD, path, HR_WHOLE_FILE, (hr_allocator){allocate, text}, &file));
    hr_file_close(&file);
    if (!text->data) /* an empty object */
        HR_TRY(allocate(text, 0, &(void *){0}));
    hr_bytes bytes = file.held.bytes;
    text->data[text->length = bytes.size] = 0;
    if (HR_BYTES_HAVE(bytes, 0, "\xFF\xFE") || HR_BYTES_HAVE(bytes, 0, "\xFE\xFF"))
        HR_TRY(convert_utf16(path, text));
    else if (HR_BYTES_HAVE(bytes, 0, byte_order_mark))
        memset(text->data, ' ', strlen(byte_order_mark));
    if (strlen(text->data) == text->length)
        return NULL;
    return hr_error_within(
        hr_explain_wrong_format((hr_bytes){(uint8_t *)text->data, text->length}, "a text file"),
        "%s: line %zu: it has a zero byte", path,
        hr_line_number(text->data, text->data + strlen(text->data)));
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

const char *hr_skip_quoted(const char *text) {
    if (*text != '"')
        return NULL;
    for (const char *c = text + 1; *c && c - text < PATH_MAX; c++)
        if (*c == '"' && *++c != '"')
            return strchr(" \t,;\r\n", *c) ? c : NULL;
    return NULL;
}

static size_t count_line_breaks(const char *text, const char *end) {
    size_t count = 0;
    for (; text < end; text++)
        count += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return count;
}

static char *next_line(hr_lines *lines, bool may_be_quoted) {
    while (lines->next < lines->end) {
        char *begin = lines->next;
        /* Files that were joined have a byte order mark in the middle too. */
        if (strncmp(begin, byte_order_mark, strlen(byte_order_mark)) == 0)
            begin += strlen(byte_order_mark);
        begin += strspn(begin, " \t");
        const char *rest = may_be_quoted ? hr_skip_quoted(begin) : NULL;
        char *end = begin + (rest ? rest - begin : 0);
        lines->number += 1 + count_line_breaks(begin, end);
        end += strcspn(end, "\r\n");
        lines->next = end + 1 + (end[0] == '\r' && end[1] == '\n');
        while (end > begin && is_blank(end[-1]))
            end--;
        *end = 0;
        if (begin < end)
            return begin;
    }
    return NULL;
}

char *hr_next_line(hr_lines *lines) {
    return next_line(lines, false);
}

char *hr_next_row(hr_lines *lines) {
    return next_line(lines, true);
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
