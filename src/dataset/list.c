/* Lists of files: a path, and perhaps an integer label, on each line. The paths stay in the buffer
 * that the file was read into, so a list takes little more memory than its own size. */
#include "dataset/catalog.h"

#include "base/sizes.h"
#include "storage/text_file.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_separator(char c) {
    return c == ' ' || c == '\t' || c == ',' || c == ';';
}

/* Whether the last cell of [begin, end) is an empty pair of quotes. */
static bool ends_in_empty_cell(const char *begin, const char *end) {
    return end - begin >= 2 && end[-1] == '"' && end[-2] == '"' &&
           (end - begin == 2 || is_separator(end[-3]));
}

/* Terminates [begin, end) before the separators and empty cells at its end. */
static char *trim(const char *begin, char *end) {
    while (end > begin && (is_separator(end[-1]) || ends_in_empty_cell(begin, end)))
        end -= is_separator(end[-1]) ? 1 : 2;
    *end = 0;
    return end;
}

/* Strips the outer quotes. Inside, "" becomes " only if every quote is doubled, as in CSV. */
static char *unquote(char *text) {
    size_t length = strlen(text);
    if (length < 2 || text[0] != '"' || text[length - 1] != '"')
        return text;
    bool is_csv = hr_skip_quoted(text) == text + length;
    char *to = text;
    for (size_t i = 1; i < length - 1; i += is_csv && text[i] == '"' ? 2 : 1)
        *to++ = text[i];
    *to = 0;
    return text;
}

/* Excel takes a first line such as "sep=;" as the name of the separator. */
static bool names_separator(const char *line) {
    return strncmp(line, "sep=", 4) == 0 && (!line[4] || (is_separator(line[4]) && !line[5]));
}

static hr_error *parse_label(const char *text, int32_t *label) {
    char *end;
    double value = (double)strtoll(text, &end, 10);
    if (*end && !strpbrk(text, "xXnN")) /* data frames and NumPy write 3.0 and 3e+00 */
        value = hr_parse_number(text, &end);
    bool may_be_thousands = end - text > 4 && strcmp(end - 4, ".000") == 0;
    if (end == text || *end || value != floor(value) || may_be_thousands)
        return hr_fail(HR_ERROR_DATA,
                       "expected a path and an integer label, but the line ends in \"%.80s\"",
                       text);
    if (value < INT32_MIN || value > INT32_MAX)
        return hr_fail(HR_ERROR_DATA, "the label %.80s does not fit in int32", text);
    *label = (int32_t)value;
    return NULL;
}

/* The last field of [line, *end) if it is a number and not the first field, or else NULL. `*end`
 * then moves to the end of the field before. */
static const char *pass_number(const char *line, const char **end, double *number) {
    const char *field = *end;
    while (field > line && !is_separator(field[-1]))
        field--;
    bool is_quoted = *field == '"' && (*end)[-1] == '"';
    char *stop;
    *number = hr_parse_number(field + is_quoted, &stop);
    if (field == line || stop == field + is_quoted || stop + is_quoted != *end ||
        !(fabs(*number) < 1e12))
        return NULL;
    for (*end = field; *end > line && is_separator((*end)[-1]);)
        --*end;
    return field;
}

/* Cuts the start and the end, where a line has them, from after its label. The gaps between the
 * numbers must look alike, or a decimal comma or an empty cell would shift them. */
static hr_error *cut_range(hr_catalog *catalog, char *line, char **line_end) {
    size_t index = catalog->paths.count;
    if (!hr_reserve(&catalog->ranges, &catalog->range_capacity, index + 1, sizeof *catalog->ranges))
        return hr_out_of_memory();
    double numbers[3];
    const char *end = *line_end, *label_end = end;
    int count = 0, last_marks = 0;
    for (const char *field, *own_end = end;
         count < 3 && (field = pass_number(line, &end, &numbers[count])); own_end = end, count++) {
        int marks = 0;
        for (const char *c = end; c < field; c++)
            marks += *c == ' ' ? 0 : *c;
        if (count && marks != last_marks)
            return hr_fail(HR_ERROR_DATA, "its numbers are not all separated alike; write 1.5 and "
                                          "not 1,5, and leave no cell empty");
        last_marks = marks;
        label_end = own_end;
    }
    for (int i = 0; i < 2; i++)
        catalog->ranges[index][i] = i + 1 < count ? numbers[count - 2 - i] : 0;
    *line_end = trim(line, (char *)label_end);
    return NULL;
}

/* The label is the last field, so a path may hold spaces and commas. */
static hr_error *parse_line(hr_catalog *catalog, char *line, bool has_label, bool has_range) {
    size_t length = strlen(line);
    if (length > PATH_MAX)
        return hr_fail(HR_ERROR_DATA, "it is over the limit of %d bytes", PATH_MAX);
    char *field = trim(line, line + length);
    if (field == line) /* a spreadsheet's empty row */
        return NULL;
    if (has_range)
        HR_TRY(cut_range(catalog, line, &field));
    if (has_label) {
        while (field > line && !is_separator(field[-1]))
            field--;
        int32_t label = 0;
        HR_TRY(parse_label(unquote(field), &label));
        HR_TRY(hr_catalog_add_label(catalog, label));
        trim(line, field);
    }
    const char *quoted_end = hr_skip_quoted(line);
    if (strpbrk(line, "\r\n") && (!quoted_end || *quoted_end))
        return hr_fail(HR_ERROR_DATA, "it closes a quote that an earlier line opened");
    char *path = unquote(line);
    if (!*path)
        return hr_fail(HR_ERROR_DATA, "it has a label but no path");
    return hr_strings_add_in_place(&catalog->paths, path);
}

static hr_error *read_list(hr_catalog *catalog, const char *path, bool has_labels,
                           bool has_ranges) {
    HR_TRY(hr_read_text_file(path, &catalog->paths.text));
    hr_lines lines = hr_lines_of(&catalog->paths.text);
    for (char *line; (line = hr_next_row(&lines));) {
        if (lines.number == 1 && names_separator(line))
            continue;
        hr_error *error = parse_line(catalog, line, has_labels, has_ranges);
        if (error)
            return hr_error_within(error, "%s: line %zu", path, lines.number);
    }
    return NULL;
}

hr_error *hr_catalog_read_list(hr_catalog *catalog, const char *path, bool has_labels) {
    return read_list(catalog, path, has_labels, false);
}

hr_error *hr_catalog_read_ranges(hr_catalog *catalog, const char *path) {
    return read_list(catalog, path, true, true);
}
