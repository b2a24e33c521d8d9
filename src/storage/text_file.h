/* Text files, as people save them. */
#pragma once

#include "base/text.h"

/* Reads a UTF-8 or UTF-16 file as terminated UTF-8. A byte order mark at the start is dropped, or
 * in UTF-8 becomes spaces. `text` starts zeroed, and must be freed even after a failure. */
hr_error *hr_read_text_file(const char *path, hr_text *text);
/* Asks for huge pages for `block` if it is large, which makes filling it much faster. `block` is
 * from the heap or is NULL, and is returned. */
void *hr_prefer_huge_pages(void *block);
size_t hr_line_number(const char *text, const char *place);

typedef struct hr_lines {
    char *next, *end;
    size_t number; /* of the last line given */
} hr_lines;

static inline hr_lines hr_lines_of(hr_text *text) {
    return (hr_lines){text->data, text->data + text->length};
}

/* The next line that is not blank, trimmed and terminated in place, or NULL. */
char *hr_next_line(hr_lines *lines);
/* The same for CSV, where a first field in quotes may hold line breaks. */
char *hr_next_row(hr_lines *lines);
/* Just past the closing quote of a CSV field that starts at `text`, in which "" stands for a quote.
 * NULL if there is no such field of at most PATH_MAX bytes. */
const char *hr_skip_quoted(const char *text);
/* Cuts the next word off a line, in place. Empty if there is none. */
char *hr_next_word(char **line);
/* Whether all of `word` is a number that is not negative. */
bool hr_parse_count(const char *word, uint64_t *count);
