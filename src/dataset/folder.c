/* Finding the classes and files of a folder. */
#include "dataset/catalog.h"

#include "base/portable.h"
#include "dataset/listing.h"
#include "storage/address.h"
#include "storage/remote/remote.h"

#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>

/* A folder's entries, sorted by what becomes of them. */
typedef struct listing {
    hr_strings files, folders;
    size_t hidden_folders;
} listing;

typedef struct scan {
    hr_catalog *catalog;
    hr_folder_scan options;
    hr_tree tree;
} scan;

static bool matches_any(const hr_strings *patterns, const char *name, bool case_sensitive) {
    for (size_t i = 0; i < patterns->count; i++)
        if (fnmatch(hr_strings_at(patterns, i), name, case_sensitive ? 0 : FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool has_extension(const hr_folder_scan *options, const char *name,
                          const char *const *list) {
    const char *dot = strrchr(name, '.');
    for (; dot && *list; list++)
        if ((options->case_sensitive ? strcmp : strcasecmp)(dot + 1, *list) == 0)
            return true;
    return false;
}

static bool wants_file(const hr_folder_scan *options, const char *name) {
    static const char *const images[] = {"jpg", "jpeg", "jpe", "jfif", "mpo", "png",  "apng", "bmp",
                                         "dib", "gif",  "tif", "tiff", "pnm", "ppm",  "pgm",  "pbm",
                                         "jp2", "j2k",  "j2c", "jpx",  "jpf", "webp", NULL};
    static const char *const sounds[] = {"ogg", "wav", "flac", NULL};
    if (options->file_patterns->count)
        return matches_any(options->file_patterns, name, options->case_sensitive);
    return has_extension(options, name, images) ||
           (!options->only_images && has_extension(options, name, sounds));
}

static bool is_hidden(const char *name) {
    return name[0] == '.' || strcmp(name, "__MACOSX") == 0;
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
    hr_listing all = {0};
    hr_error *error = hr_list_folder(&s->tree, prefix, depth, &all);
    for (size_t i = 0; !error && i < all.files.count; i++) {
        const char *name = hr_strings_at(&all.files, i);
        error = !is_hidden(name) && wants_file(&s->options, name)
                    ? hr_strings_add(&found->files, "%s", name)
                    : hr_leave_out(s->options.left_out, prefix, name, "");
    }
    for (size_t i = 0; !error && i < all.folders.count; i++) {
        const char *name = hr_strings_at(&all.folders, i);
        found->hidden_folders += is_hidden(name);
        error = is_hidden(name) ? NULL : hr_strings_add(&found->folders, "%s", name);
    }
    hr_listing_free(&all);
    return error;
}

static void free_listing(listing *found) {
    hr_strings_free(&found->files);
    hr_strings_free(&found->folders);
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
                              s->tree.root, top->hidden_folders));
    if (top->files.count)
        HR_TRY(hr_strings_add(warnings,
                              "%s has %zu file(s) beside its class folders, such as %s. They have "
                              "no label and were left out",
                              s->tree.root, top->files.count, hr_strings_at(&top->files, 0)));
    return leave_out(s, "", &top->files);
}

hr_error *hr_catalog_scan_names(hr_catalog *catalog, const char *root, hr_strings *names,
                                hr_folder_scan options) {
    scan s = {catalog, options, {root, names}};
    if (names)
        hr_strings_sort(names);
    if (!options.classes)
        return add_tree(&s, "", "", 0, 0);
    listing top = {0};
    hr_error *error = list_folder(&s, "", 0, &top);
    if (!error)
        error = add_classes(&s, &top);
    free_listing(&top);
    return error;
}

hr_error *hr_catalog_scan_folder(hr_catalog *catalog, const char *root, hr_folder_scan options) {
    if (!hr_is_address(root))
        return hr_catalog_scan_names(catalog, root, NULL, options);
    hr_strings names = {0};
    hr_error *error = hr_remote_list(root, &names);
    if (!error)
        error = hr_catalog_scan_names(catalog, root, &names, options);
    hr_strings_free(&names);
    return error;
}
