#include "dataset/listing.h"

#include "storage/local.h"
#include "storage/waiting.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

/* A link that leads nowhere counts as a file, whose reader says what is wrong with it. */
static hr_error *add_entry(DIR *folder, const char *path, const struct dirent *entry,
                           hr_listing *found) {
    bool is_folder = entry->d_type == DT_DIR;
    struct stat status;
    if (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN) {
        hr_error *error =
            fstatat(dirfd(folder), entry->d_name, &status, 0) ? hr_fail_local("list", path) : NULL;
        if (error && hr_error_kind_of(error) != HR_ERROR_IO)
            return error;
        is_folder = !error && S_ISDIR(status.st_mode);
        hr_error_free(error);
    }
    return hr_strings_add(is_folder ? &found->folders : &found->files, "%s", entry->d_name);
}

static hr_error *read_entries(DIR *folder, const char *path, hr_listing *found) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return errno ? hr_fail_local("list", path) : NULL;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            HR_TRY(add_entry(folder, path, entry, found));
    }
}

static hr_error *note_ancestor(hr_tree *tree, DIR *folder, const char *path, int depth) {
    struct stat *status = &tree->ancestors[depth];
    if (fstat(dirfd(folder), status))
        return hr_fail_local("list", path);
    for (int i = 0; i < depth; i++)
        if (tree->ancestors[i].st_dev == status->st_dev &&
            tree->ancestors[i].st_ino == status->st_ino)
            return hr_fail(HR_ERROR_IO, "%s is a link to a folder that contains it", path);
    return NULL;
}

static hr_error *list_local(hr_tree *tree, const char *path, int depth, hr_listing *found) {
    hr_listing_free(found);
    DIR *folder = opendir(path);
    if (!folder)
        return hr_fail_local("list", path);
    hr_error *error = note_ancestor(tree, folder, path, depth);
    if (!error)
        error = read_entries(folder, path, found);
    int cause = errno;
    closedir(folder);
    errno = cause;
    return error;
}

/* The first name from `low` on whose first `length` bytes come after those of `key`, or with
 * `or_equal` do not come before them. */
static size_t find_first(const hr_strings *names, size_t low, const char *key, size_t length,
                         bool or_equal) {
    for (size_t high = names->count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = strncmp(hr_strings_at(names, middle), key, length);
        if (order > 0 || (or_equal && order == 0))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static hr_error *list_names(const hr_strings *names, const char *prefix, hr_listing *found) {
    size_t skipped = strlen(prefix), i = find_first(names, 0, prefix, skipped, true);
    for (size_t end = find_first(names, i, prefix, skipped, false); i < end;) {
        const char *whole = hr_strings_at(names, i), *name = whole + skipped;
        size_t length = strcspn(name, "/");
        if (name[length] && !length)
            return hr_fail(HR_ERROR_IO, "the name %s has an empty folder name in it", whole);
        if (length)
            HR_TRY(hr_strings_add(name[length] ? &found->folders : &found->files, "%.*s",
                                  (int)length, name));
        i = name[length] ? find_first(names, i, whole, skipped + length + 1, false) : i + 1;
    }
    return NULL;
}

hr_error *hr_list_folder(hr_tree *tree, const char *prefix, int depth, hr_listing *found) {
    char path[PATH_MAX];
    const char *slash = *prefix ? "/" : "";
    if (snprintf(path, PATH_MAX, "%s%s%s", tree->root, slash, prefix) >= PATH_MAX)
        return hr_fail(HR_ERROR_IO, "the path %s%s%s is too long", tree->root, slash, prefix);
    if (depth == HR_MAX_FOLDER_DEPTH)
        return hr_fail(HR_ERROR_IO, "%s is nested over %d folders deep", path, HR_MAX_FOLDER_DEPTH);
    HR_TRY(hr_check_cancelled());
    hr_retries retries = {0};
    hr_error *error = NULL;
    if (tree->names && (error = list_names(tree->names, prefix, found)))
        return hr_error_within(error, "%s", tree->root);
    while (!tree->names && (error = list_local(tree, path, depth, found)) &&
           hr_should_retry(&retries, &error))
        continue;
    hr_strings_sort(&found->files);
    hr_strings_sort(&found->folders);
    return error;
}

void hr_listing_free(hr_listing *found) {
    hr_strings_free(&found->files);
    hr_strings_free(&found->folders);
}
