/* Text files, as people save them. */
#pragma once

#include "base/text.h"

/* Gives terminated UTF-8, from that or UTF-16, without a byte order mark. `text` starts zeroed, and
 * must be freed even after a failure. */
hr_error *hr_read_text_file(const char *path, hr_text *text);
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
/* Cuts the next word off a line, in place. Empty if there is none. */
char *hr_next_word(char **line);
/* Whether all of `word` is a number that is not negative. */
bool hr_parse_count(const char *word, uint64_t *count);
