#include "formats/webdataset_lost.h"

#include "base/portable.h"
#include "formats/tar.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

/* Patterns for files that people keep beside their samples, and that are not samples. */
static const char *const notes[] = {
    ".*",     "README*", "LICEN[CS]E*", "COPYING*", "NOTICE*", "*SUMS",     "__*__*",
    "*.json", "*.jsonl", "*.txt",       "*.md",     "*.yaml",  "*.yml",     "*.csv",
    "*.tsv",  "*.log",   "*.py",        "*.sh",     "*.md5",   "Thumbs.db", "desktop.ini"};

typedef struct key {
    const char *text;
    size_t length;
} key;

typedef struct unread {
    const hr_record *member;
    const char *name, *extension;
} unread;

typedef struct search {
    hr_archive *archive;
    const hr_components *components;
    bool *is_read; /* for each member */
    key *keys;     /* of the samples */
    unread *others;
    size_t key_count, other_count;
} search;

static int compare_keys(const void *left, const void *right) {
    const key *a = left, *b = right;
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return memcmp(a->text, b->text, a->length);
}

static int compare_extensions(const void *left, const void *right) {
    return strcasecmp(((const unread *)left)->extension, ((const unread *)right)->extension);
}

/* Members' names are stored in the members' order. */
static int compare_name_places(const void *left, const void *right) {
    uint32_t a = ((const hr_record *)left)->name, b = ((const hr_record *)right)->name;
    return (a > b) - (a < b);
}

static void mark_sample(search *s, const hr_record *row) {
    const hr_archive *archive = s->archive;
    bool is_empty = true;
    for (size_t i = 0; i < s->components->extensions->count; i++) {
        const hr_record *member =
            bsearch(&row[i], archive->records, archive->count, sizeof *row, compare_name_places);
        if (member)
            s->is_read[member - archive->records] = true;
        is_empty &= !member;
    }
    if (is_empty)
        return;
    int length;
    const char *text = hr_sample_key(archive, row, &length);
    s->keys[s->key_count++] = (key){text, (size_t)length};
}

static hr_error *list_others(search *s) {
    for (size_t i = 0; i < s->archive->count; i++) {
        if (s->is_read[i])
            continue;
        const hr_record *member = &s->archive->records[i];
        const char *name = hr_record_name(s->archive, member), *dot = hr_find_extension(name);
        s->others[s->other_count++] = (unread){member, name, dot ? dot + 1 : ""};
        HR_TRY(hr_leave_out(&s->archive->left_out, name, "", ""));
    }
    return NULL;
}

static bool is_wanted(const search *s, const char *extension, bool case_sensitive) {
    for (size_t i = 0; i < s->components->extensions->count; i++)
        if (hr_is_listed(extension, hr_strings_at(s->components->extensions, i), case_sensitive))
            return true;
    return false;
}

static bool ends_as_wanted(const search *s, const char *base_name) {
    for (const char *dot = base_name; (dot = strchr(dot, '.'));)
        if (is_wanted(s, ++dot, false))
            return true;
    return false;
}

static bool is_note(const char *base_name) {
    for (size_t i = 0; i < HR_COUNT_OF(notes); i++)
        if (fnmatch(notes[i], base_name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool has_sample(const search *s, unread other) {
    key own = {other.name, (size_t)(other.extension - other.name) - 1};
    return *other.extension && bsearch(&own, s->keys, s->key_count, sizeof own, compare_keys);
}

/* Why a member that looks like a sample is not read, or NULL if it does not look like one. An
 * extension that most samples have, such as seg.png beside png, is a part that was not asked for.
 */
static const char *find_cause(const search *s, unread other, bool is_usual) {
    const char *base_name = basename(other.name);
    if (other.member->offset == HR_TAR_STRAY_BYTES)
        return "no tar header starts there";
    if (strncmp(base_name, "._", 2) == 0) /* macOS keeps a file's metadata in such a member */
        return NULL;
    if (*other.extension && is_wanted(s, other.extension, s->components->case_sensitive))
        return other.member->offset == HR_TAR_NO_DATA
                   ? "it is a link or a sparse file; pack with tar's --dereference and "
                     "--hard-dereference, and without --sparse"
                   : "another member of its sample gives the same output";
    bool seems_wanted = ends_as_wanted(s, base_name);
    if (has_sample(s, other)) {
        if (!seems_wanted || (is_usual && s->key_count > 1))
            return NULL;
    } else if (!seems_wanted && !is_usual && is_note(base_name)) {
        return NULL;
    }
    if (*base_name == '.')
        return "it is hidden";
    return "its extension, which starts at the first dot of its name, is not in `ext`";
}

static void count_lost(const search *s) {
    hr_lost_members found = {0};
    qsort(s->keys, s->key_count, sizeof(key), compare_keys);
    qsort(s->others, s->other_count, sizeof(unread), compare_extensions);
    for (size_t first = 0, end = 0; first < s->other_count; first = end) {
        size_t in_samples = 0;
        while (end < s->other_count && compare_extensions(&s->others[first], &s->others[end]) == 0)
            in_samples += has_sample(s, s->others[end++]);
        for (const unread *other = s->others + first; other < s->others + end; other++) {
            const char *cause = find_cause(s, *other, 2 * in_samples > s->key_count);
            if (cause && (!found.count++ || other->name < found.name)) {
                found.name = other->name;
                found.cause = cause;
            }
        }
    }
    s->archive->lost = found;
}

hr_error *hr_find_lost_members(hr_archive *archive, const hr_components *components,
                               const hr_record *rows, size_t row_count) {
    search s = {archive, components, calloc(archive->count + 1, sizeof(bool)),
                calloc(row_count + 1, sizeof(key)), calloc(archive->count + 1, sizeof(unread))};
    hr_error *error = s.is_read && s.keys && s.others ? NULL : hr_out_of_memory();
    for (size_t i = 0; !error && i < row_count; i++)
        mark_sample(&s, rows + i * components->extensions->count);
    if (!error && !(error = list_others(&s)) && s.other_count)
        count_lost(&s);
    free(s.is_read);
    free(s.keys);
    free(s.others);
    return error;
}
