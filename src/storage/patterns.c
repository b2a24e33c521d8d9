#include "storage/patterns.h"

#include "storage/address.h"
#include "storage/remote/remote.h"
#include "storage/waiting.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_PATHS = 1000000, MOST_BRACES = 8 };

static hr_error *add_path(hr_strings *paths, const char *folder, const char *name) {
    if (paths->count < MOST_PATHS)
        return hr_strings_add(paths, "%s%s", folder, name);
    return hr_fail(HR_ERROR_ARGUMENT, "it stands for over a million paths");
}

/* Only the star is special, since names hold brackets and question marks. */
static hr_error *escape_all_but_stars(const char *pattern, hr_text *escaped) {
    for (const char *c = pattern; *c; c++)
        hr_text_append(escaped, "%s%c", strchr("?[\\", *c) ? "\\" : "", *c);
    return escaped->failed ? hr_out_of_memory() : NULL;
}

static hr_error *match_remote(const char *pattern, const char *escaped, hr_strings *found) {
    const char *slash = memrchr(pattern, '/', strcspn(pattern, "*"));
    char folder[PATH_MAX], whole[2 * PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(slash + 1 - pattern), pattern);
    hr_strings names = {0};
    hr_error *error = hr_remote_list(folder, &names);
    for (size_t i = 0; !error && i < names.count; i++) {
        int length = snprintf(whole, sizeof whole, "%s%s", folder, hr_strings_at(&names, i));
        if (length < (int)sizeof whole && whole[length - 1] != '/' &&
            fnmatch(escaped, whole, FNM_PATHNAME | FNM_PERIOD) == 0)
            error = add_path(found, "", whole);
    }
    hr_strings_free(&names);
    return error;
}

static hr_error *match_local(const char *escaped, hr_strings *found) {
    glob_t matches = {0};
    int failure = glob(escaped, GLOB_NOSORT | GLOB_ERR, NULL, &matches);
    hr_error *error = failure == GLOB_NOSPACE   ? hr_out_of_memory()
                      : failure == GLOB_ABORTED ? hr_fail_errno("list", "a folder")
                                                : NULL;
    for (size_t i = 0; !error && i < matches.gl_pathc; i++)
        error = add_path(found, "", matches.gl_pathv[i]);
    globfree(&matches);
    return error;
}

static hr_error *expand_stars(const char *pattern, hr_strings *paths) {
    /* A web server cannot be listed, and a query may hold a star. */
    if (!strchr(pattern, '*') || (hr_is_address(pattern) && strncasecmp(pattern, "http", 4) == 0))
        return add_path(paths, "", pattern);
    hr_text escaped = {0};
    hr_strings found = {0};
    hr_error *error = escape_all_but_stars(pattern, &escaped);
    if (!error)
        error = hr_is_address(pattern) ? match_remote(pattern, escaped.data, &found)
                                       : match_local(escaped.data, &found);
    if (!error && !found.count)
        error = hr_fail(HR_ERROR_IO, "no file matches it");
    hr_strings_sort(&found);
    for (size_t i = 0; !error && i < found.count; i++)
        error = add_path(paths, "", hr_strings_at(&found, i));
    hr_text_free(&escaped);
    hr_strings_free(&found);
    return error;
}

typedef struct braces {
    const char *pattern, *open, *close;
    int depth;
} braces;

static hr_error *expand_braces(const char *pattern, size_t from, int depth, hr_strings *paths);

/* NOLINTNEXTLINE(misc-no-recursion) */
static hr_error *substitute(const braces *b, const char *choice, size_t length, hr_strings *paths) {
    char next[PATH_MAX];
    int before = (int)(b->open - b->pattern);
    if (b->depth == MOST_BRACES)
        return hr_fail(HR_ERROR_ARGUMENT, "it has over %d pairs of braces", MOST_BRACES);
    if (snprintf(next, sizeof next, "%.*s%.*s%s", before, b->pattern, (int)length, choice,
                 b->close + 1) >= (int)sizeof next)
        return hr_fail(HR_ERROR_ARGUMENT, "it is over the limit of %d bytes", PATH_MAX - 1);
    HR_TRY(hr_check_cancelled());
    return expand_braces(next, (size_t)before + length, b->depth + 1, paths);
}

/* As in a shell, a leading zero at either end pads all the numbers to the longer end. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static hr_error *expand_range(const braces *b, const char *first, const char *last,
                              hr_strings *paths) {
    int lengths[] = {(int)strlen(first), (int)strlen(last)};
    bool pads = (first[0] == '0' && first[1]) || (last[0] == '0' && last[1]);
    long long number = strtoll(first, NULL, 10), end = strtoll(last, NULL, 10);
    for (int step = number <= end ? 1 : -1;; number += step) {
        char digits[24];
        snprintf(digits, sizeof digits, "%0*lld", pads ? lengths[lengths[1] > lengths[0]] : 0,
                 number);
        HR_TRY(substitute(b, digits, strlen(digits), paths));
        if (number == end)
            return NULL;
    }
}

/* Braces that hold neither a range nor choices are part of the name. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static hr_error *expand_braces(const char *pattern, size_t from, int depth, hr_strings *paths) {
    for (const char *open = pattern + from; (open = strchr(open, '{')); open++) {
        braces b = {pattern, open, open + 1 + strcspn(open + 1, "{}"), depth};
        char first[19], last[19];
        int length = 0;
        if (*b.close != '}')
            continue;
        if (sscanf(open, "{%18[0-9]..%18[0-9]}%n", first, last, &length) == 2 && length)
            return expand_range(&b, first, last, paths);
        if (!memchr(open, ',', (size_t)(b.close - open)))
            continue;
        for (const char *choice = open + 1; choice <= b.close; choice += strcspn(choice, ",}") + 1)
            HR_TRY(substitute(&b, choice, strcspn(choice, ",}"), paths));
        return NULL;
    }
    return expand_stars(pattern, paths);
}

hr_error *hr_expand_pattern(const char *pattern, hr_strings *paths) {
    if (!strpbrk(pattern, "{*") || (!hr_is_address(pattern) && access(pattern, F_OK) == 0))
        return hr_strings_add(paths, "%s", pattern);
    hr_error *error = expand_braces(pattern, 0, 0, paths);
    return error ? hr_error_within(error, "%s", pattern) : NULL;
}
