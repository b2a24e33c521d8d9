/* Finding the classes and files of a folder. */
#include "dataset/catalog.h"

#include "base/portable.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

enum { MAX_DEPTH = 32 };

typedef struct listing {
    hr_strings files, folders, unwanted;
    size_t hidden_folders;
} listing;

typedef struct scan {
    hr_catalog *catalog;
    const char *root;
    hr_folder_scan options;
    struct stat ancestors[MAX_DEPTH];
} scan;

static bool matches_any(const hr_strings *patterns, const char *name, bool case_sensitive) {
    for (size_t i = 0; i < patterns->count; i++)
        if (fnmatch(hr_strings_at(patterns, i), name, case_sensitive ? 0 : FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool wants_file(const hr_folder_scan *options, const char *name) {
    static const char *const usual[] = {"jpg",  "jpeg", "jpe", "jfif", "mpo",  "png", "apng",
                                        "bmp",  "dib",  "gif", "tif",  "tiff", "pnm", "ppm",
                                        "pgm",  "pbm",  "jp2", "j2k",  "j2c",  "jpx", "jpf",
                                        "webp", "ogg",  "wav", "flac"};
    if (options->file_patterns->count)
        return matches_any(options->file_patterns, name, options->case_sensitive);
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < HR_COUNT_OF(usual); i++)
        if ((options->case_sensitive ? strcmp : strcasecmp)(dot + 1, usual[i]) == 0)
            return true;
    return false;
}

static bool is_folder(DIR *parent, const struct dirent *entry) {
    struct stat status;
    if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(dirfd(parent), entry->d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

static hr_error *read_entries(DIR *folder, const char *path, const hr_folder_scan *options,
                              listing *found) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return errno ? hr_fail_errno("list", path) : NULL;
        const char *name = entry->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        bool is_hidden = name[0] == '.' || strcmp(name, "__MACOSX") == 0;
        if (!is_folder(folder, entry))
            HR_TRY(hr_strings_add(!is_hidden && wants_file(options, name) ? &found->files
                                                                          : &found->unwanted,
                                  "%s", name));
        else if (is_hidden)
            found->hidden_folders++;
        else
            HR_TRY(hr_strings_add(&found->folders, "%s", name));
    }
}

static hr_error *note_ancestor(scan *s, DIR *folder, const char *path, int depth) {
    if (depth == MAX_DEPTH)
        return hr_fail(HR_ERROR_IO, "%s is nested over %d folders deep", path, MAX_DEPTH);
    struct stat *status = &s->ancestors[depth];
    if (fstat(dirfd(folder), status))
        return hr_fail_errno("list", path);
    for (int i = 0; i < depth; i++)
        if (s->ancestors[i].st_dev == status->st_dev && s->ancestors[i].st_ino == status->st_ino)
            return hr_fail(HR_ERROR_IO, "%s is a link to a folder that contains it", path);
    return NULL;
}

static hr_error *join(char path[PATH_MAX], const char *first, const char *second,
                      const char *third) {
    if (snprintf(path, PATH_MAX, "%s%s%s", first, second, third) < PATH_MAX)
        return NULL;
    return hr_fail(HR_ERROR_IO, "the path %s%s%s is too long", first, second, third);
}

/* `prefix` is empty or ends in a slash, here and below. */
static hr_error *leave_out(scan *s, const char *prefix, const hr_strings *names) {
    for (size_t i = 0; i < names->count; i++)
        HR_TRY(hr_leave_out(s->options.left_out, prefix, hr_strings_at(names, i), ""));
    return NULL;
}

static hr_error *list_folder(scan *s, const char *prefix, int depth, listing *found) {
    char path[PATH_MAX];
    HR_TRY(join(path, s->root, *prefix ? "/" : "", prefix));
    DIR *folder = opendir(path);
    if (!folder)
        return hr_fail_errno("list", path);
    hr_error *error = note_ancestor(s, folder, path, depth);
    if (!error)
        error = read_entries(folder, path, &s->options, found);
    closedir(folder);
    hr_strings_sort(&found->files);
    hr_strings_sort(&found->folders);
    hr_strings_sort(&found->unwanted);
    return error ? error : leave_out(s, prefix, &found->unwanted);
}

static void free_listing(listing *found) {
    hr_strings_free(&found->files);
    hr_strings_free(&found->folders);
    hr_strings_free(&found->unwanted);
}

static hr_error *add_files(scan *s, const char *prefix, const hr_strings *names, int32_t label) {
    for (size_t i = 0; i < names->count; i++) {
        HR_TRY(hr_catalog_add_label(s->catalog, label));
        HR_TRY(hr_strings_add(&s->catalog->paths, "%s%s", prefix, hr_strings_at(names, i)));
    }
    return NULL;
}

static hr_error *add_tree(scan *s, const char *parent, const char *name, int depth, int32_t label) {
    char prefix[PATH_MAX];
    HR_TRY(join(prefix, parent, name, *name ? "/" : ""));
    listing found = {0};
    hr_error *error = list_folder(s, prefix, depth, &found);
    if (!error)
        error = add_files(s, prefix, &found.files, label);
    for (size_t i = 0; !error && i < found.folders.count; i++)
        error = add_tree(s, prefix, hr_strings_at(&found.folders, i), depth + 1, label);
    free_listing(&found);
    return error;
}

static hr_error *add_classes(scan *s, const listing *top) {
    const hr_folder_scan *options = &s->options;
    hr_strings *warnings = options->warnings;
    if (!top->folders.count)
        return add_files(s, "", &top->files, 0);
    for (size_t i = 0; i < top->folders.count; i++) {
        const char *name = hr_strings_at(&top->folders, i);
        if (options->class_patterns->count &&
            !matches_any(options->class_patterns, name, options->case_sensitive))
            continue;
        HR_TRY(add_tree(s, "", name, 1, (int32_t)options->classes->count));
        HR_TRY(hr_strings_add(options->classes, "%s", name));
    }
    if (top->hidden_folders)
        HR_TRY(hr_strings_add(warnings,
                              "%s has %zu hidden folder(s), which were skipped. DALI gives them "
                              "labels, so its labels differ from these",
                              s->root, top->hidden_folders));
    if (top->files.count)
        HR_TRY(hr_strings_add(warnings,
                              "%s has %zu file(s) beside its class folders, such as %s. They have "
                              "no label and were left out",
                              s->root, top->files.count, hr_strings_at(&top->files, 0)));
    return leave_out(s, "", &top->files);
}

hr_error *hr_catalog_scan_folder(hr_catalog *catalog, const char *root, hr_folder_scan options) {
    scan s = {.catalog = catalog, .root = root, .options = options};
    if (!options.classes)
        return add_tree(&s, "", "", 0, 0);
    listing top = {0};
    hr_error *error = list_folder(&s, "", 0, &top);
    if (!error)
        error = add_classes(&s, &top);
    free_listing(&top);
    return error;
}
