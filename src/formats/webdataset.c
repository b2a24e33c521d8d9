#include "formats/webdataset.h"

#include "formats/tar.h"
#include "formats/webdataset_lost.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Every row has at least one member. */
typedef struct table {
    const hr_archive *archive;
    hr_record *records;
    size_t rows, width;
} table;

static hr_record *row_at(const table *t, size_t index) {
    return t->records + index * t->width;
}

const char *hr_find_extension(const char *name) {
    const char *slash = strrchr(name, '/'), *base = slash ? slash + 1 : name;
    return *base == '.' ? NULL : strchr(base, '.');
}

const char *hr_sample_key(const hr_archive *archive, const hr_record *row, int *length) {
    while (!row->name)
        row++;
    const char *name = hr_record_name(archive, row);
    *length = (int)(hr_find_extension(name) - name);
    return name;
}

static int compare_keys(const hr_archive *archive, const hr_record *a, const hr_record *b) {
    int a_length, b_length;
    const char *a_key = hr_sample_key(archive, a, &a_length);
    const char *b_key = hr_sample_key(archive, b, &b_length);
    return a_length != b_length ? a_length - b_length : memcmp(a_key, b_key, (size_t)a_length);
}

bool hr_is_listed(const char *extension, const char *list, bool case_sensitive) {
    for (size_t length; *list; list += length + (list[length] == ';')) {
        list += *list == '.';
        length = strcspn(list, ";");
        if ((case_sensitive ? strncmp : strncasecmp)(extension, list, length) == 0 &&
            !extension[length])
            return true;
    }
    return false;
}

static bool is_complete(const table *t, const hr_record *row) {
    for (size_t i = 0; i < t->width; i++)
        if (!row[i].name)
            return false;
    return true;
}

/* Merges `other` into `row` if they are one sample, and returns whether it did. A repeated member
 * name starts a new sample, as happens in archives that were joined. */
static bool join(const table *t, hr_record *row, const hr_record *other) {
    if (compare_keys(t->archive, row, other) != 0)
        return false;
    for (size_t i = 0; i < t->width; i++)
        if (row[i].name && other[i].name &&
            strcasecmp(hr_record_name(t->archive, &row[i]),
                       hr_record_name(t->archive, &other[i])) == 0)
            return false;
    for (size_t i = 0; i < t->width; i++)
        row[i] = row[i].name ? row[i] : other[i];
    return true;
}

static void join_neighbours(table *t, const hr_components *components) {
    const hr_archive *archive = t->archive;
    for (size_t m = 0; m < archive->count; m++) {
        const hr_record *member = &archive->records[m];
        const char *dot = hr_find_extension(hr_record_name(archive, member));
        if (!dot || !hr_tar_is_readable(member))
            continue;
        hr_record *row = row_at(t, t->rows);
        bool is_wanted = false;
        for (size_t i = 0; i < t->width; i++) {
            bool fits = hr_is_listed(dot + 1, hr_strings_at(components->extensions, i),
                                     components->case_sensitive);
            row[i] = fits ? *member : (hr_record){0};
            is_wanted |= fits;
        }
        if (is_wanted && !(t->rows && join(t, row - t->width, row)))
            t->rows++;
    }
}

static int compare_rows(const void *left, const void *right, void *context) {
    const hr_record *a = *(hr_record *const *)left, *b = *(hr_record *const *)right;
    int order = compare_keys(context, a, b);
    return order ? order : (a > b) - (a < b);
}

/* Merges the rows of a sample whose members are not adjacent, since by default `tar` stores a
 * folder's files in no order. A row that is merged into another is emptied. */
static hr_error *join_scattered(table *t) {
    hr_record **parts = calloc(t->rows + 1, sizeof(hr_record *));
    if (!parts)
        return hr_out_of_memory();
    size_t count = 0;
    for (size_t i = 0; i < t->rows; i++)
        if (!is_complete(t, row_at(t, i)))
            parts[count++] = row_at(t, i);
    qsort_r(parts, count, sizeof(hr_record *), compare_rows, (void *)t->archive);
    for (size_t first = 0, i = 1; i < count; i++) {
        if (join(t, parts[first], parts[i]))
            memset(parts[i], 0, t->width * sizeof(hr_record));
        else
            first = i;
    }
    free(parts);
    return NULL;
}

static hr_error *drop_rows(table *t, hr_archive *archive, bool drops_incomplete) {
    size_t kept = 0;
    for (const hr_record *row = t->records, *end = row_at(t, t->rows); row < end; row += t->width) {
        bool drops = drops_incomplete && !is_complete(t, row), is_empty = true;
        for (size_t i = 0; i < t->width; i++) {
            is_empty &= !row[i].name;
            if (drops && row[i].name)
                HR_TRY(hr_leave_out(&archive->left_out, hr_record_name(archive, &row[i]), "", ""));
        }
        if (!drops && !is_empty)
            memmove(row_at(t, kept++), row, t->width * sizeof *row);
    }
    t->rows = kept;
    return NULL;
}

static hr_error *fill_table(table *t, hr_archive *archive, const hr_components *components,
                            hr_incomplete_samples *seen) {
    join_neighbours(t, components);
    for (size_t i = 0; seen && i < t->rows; i++)
        if (!is_complete(t, row_at(t, i)))
            HR_TRY(hr_note_incomplete_sample(seen, archive, row_at(t, i), t->width));
    HR_TRY(join_scattered(t));
    HR_TRY(hr_find_lost_members(archive, components, t->records, t->rows));
    return drop_rows(t, archive, components->drops_incomplete);
}

hr_error *hr_group_samples(hr_archive *archive, const hr_components *components,
                           hr_incomplete_samples *seen) {
    table t = {archive, .width = components->extensions->count};
    t.records = calloc(archive->count + 1, t.width * sizeof(hr_record));
    hr_error *error = t.records ? fill_table(&t, archive, components, seen) : hr_out_of_memory();
    free(archive->records);
    archive->records = t.records;
    archive->count = archive->capacity = error ? 0 : t.rows * t.width;
    return error;
}
