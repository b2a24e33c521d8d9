#include "ops/readers/root.h"

#include "storage/address.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

/* Follows `name` from `folder` as a file system would, and gives a path without a slash at its end.
 * Returns false if that path leads out of the archive, or is too long. */
static bool follow(const char *folder, const char *name, char path[PATH_MAX]) {
    size_t end = strlen(folder);
    if (end + strlen(name) + 2 > PATH_MAX)
        return false;
    memcpy(path, folder, end);
    for (size_t length; *name; name += length + (name[length] == '/')) {
        length = strcspn(name, "/");
        if (length > 2 || strspn(name, ".") < length) {
            memcpy(path + end, name, length);
            end += length;
            path[end++] = '/';
        } else if (length == 2) {
            if (!end)
                return false;
            const char *slash = memrchr(path, '/', end - 1);
            end = slash ? (size_t)(slash + 1 - path) : 0;
        }
    }
    path[end ? end - 1 : 0] = 0;
    return true;
}

/* Whether the first `length` bytes of `path` name a zip archive. A local folder may have such a
 * name too, but an address cannot be asked what it is. */
static bool names_zip(char *path, size_t length) {
    if (length < 4 || (strncasecmp(path + length - 4, ".zip", 4) != 0 &&
                       strncasecmp(path + length - 4, ".npz", 4) != 0))
        return false;
    struct stat status;
    char after = path[length];
    path[length] = 0;
    bool is_zip = hr_is_address(path) || (stat(path, &status) == 0 && !S_ISDIR(status.st_mode));
    path[length] = after;
    return is_zip;
}

/* Sets `zip_path` and `folder`, if the path leads into an archive. A query, such as a signature,
 * belongs to the archive's address. */
static hr_error *split_path(hr_root *root) {
    char *path = root->path.data, folder[PATH_MAX];
    bool is_address = hr_is_address(path);
    size_t end = is_address && strncmp(path, "http", 4) == 0 ? strcspn(path, "?") : strlen(path);
    size_t length = is_address ? (size_t)(strstr(path, "://") + 3 - path) : 0;
    length += is_address ? strcspn(path + length, "/") + 1 : 0; /* a host's name may end in .zip */
    while (length <= end && !((length == end || path[length] == '/') && names_zip(path, length)))
        length++;
    if (length > end)
        return NULL;
    hr_text_append(&root->zip_path, "%.*s%s", (int)length, path, path + end);
    hr_text_append(&root->folder, "%.*s", (int)(end - length), path + length);
    if (root->zip_path.failed || root->folder.failed)
        return hr_out_of_memory();
    if (!follow("", root->folder.data, folder))
        return hr_fail(HR_ERROR_IO, "%s leads to no folder in the archive", path);
    hr_text_free(&root->folder);
    hr_text_append(&root->folder, "%s%s", folder, *folder ? "/" : "");
    return root->folder.failed ? hr_out_of_memory() : NULL;
}

/* The member's name from the root on, or NULL if it is not under the root. */
static const char *relative_name(const hr_root *root, const hr_zip_member *member) {
    const char *name = hr_zip_name(&root->zip, member);
    return strncmp(name, root->folder.data, root->folder.length) == 0 ? name + root->folder.length
                                                                      : NULL;
}

static hr_error *check_folder_exists(const hr_root *root) {
    for (size_t i = 0; i < root->zip.count; i++)
        if (relative_name(root, &root->zip.members[i]))
            return NULL;
    if (!root->zip.count)
        return hr_fail(HR_ERROR_DATA, "%s has no members", root->zip_path.data);
    return hr_fail(HR_ERROR_IO, "%s has no folder %s, but names such as %s", root->zip_path.data,
                   root->folder.data,
                   hr_zip_name(&root->zip, &root->zip.members[root->zip.count - 1]));
}

hr_error *hr_root_open(hr_root *root, int directory, const char *path, size_t length) {
    hr_text_append(&root->path, "%.*s", (int)length, path);
    if (root->path.failed)
        return hr_out_of_memory();
    HR_TRY(split_path(root));
    if (!root->zip_path.length)
        return NULL;
    HR_TRY(hr_file_open_at(directory, root->zip_path.data, &root->file));
    root->is_in_zip = root->file.is_watched = true;
    HR_TRY(hr_zip_read_directory(&root->file, &root->zip));
    return check_folder_exists(root);
}

void hr_root_free(hr_root *root) {
    if (root->is_in_zip)
        hr_file_close(&root->file);
    hr_zip_free(&root->zip);
    hr_text_free(&root->path);
    hr_text_free(&root->zip_path);
    hr_text_free(&root->folder);
}

/* macOS turns __MACOSX back into the files' metadata as it unpacks, so that is no folder. */
static hr_error *list_members(const hr_root *root, hr_strings *names, hr_strings *warnings) {
    const char *link = NULL;
    size_t links = 0;
    for (const hr_zip_member *m = root->zip.members; m < root->zip.members + root->zip.count; m++) {
        const char *name = relative_name(root, m);
        if (!name || !*name || strncmp(name, "__MACOSX/", strlen("__MACOSX/")) == 0)
            continue;
        HR_TRY(hr_strings_add(names, "%s", name));
        if (m->is_link && !links++)
            link = name;
    }
    return links ? hr_strings_add(warnings,
                                  "%s has %zu link(s), such as %s, which cannot be followed. Pack "
                                  "it without `--symlinks`",
                                  root->path.data, links, link)
                 : NULL;
}

/* Most tools pack the folder itself, and not only what is in it. It then passes for one class. */
static hr_error *warn_of_outer_folder(const hr_root *root, const hr_catalog *catalog,
                                      hr_folder_scan options) {
    if (*root->folder.data || !options.classes || options.classes->count != 1 ||
        options.class_patterns->count)
        return NULL;
    const char *only = hr_strings_at(options.classes, 0);
    for (size_t i = 0; i < catalog->paths.count; i++)
        if (strchr(hr_strings_at(&catalog->paths, i) + strlen(only) + 1, '/'))
            return hr_strings_add(options.warnings,
                                  "%s has one folder at its top, so every label is 0. If the "
                                  "classes are inside that folder, add /%s to the path",
                                  root->path.data, only);
    return NULL;
}

hr_error *hr_root_scan(const hr_root *root, hr_catalog *catalog, hr_folder_scan options) {
    if (!root->is_in_zip)
        return hr_catalog_scan_folder(catalog, root->path.data, options);
    hr_strings names = {0};
    hr_error *error = list_members(root, &names, options.warnings);
    if (!error)
        error = hr_catalog_scan_names(catalog, root->path.data, &names, options);
    hr_strings_free(&names);
    return error ? error : warn_of_outer_folder(root, catalog, options);
}

hr_error *hr_root_locate(const hr_call *call, const hr_root *root, size_t index, const char *name,
                         hr_sample_file *file) {
    char inner[PATH_MAX];
    *file = (hr_sample_file){index, NULL, root,
                             root->is_in_zip && *name != '/' && !hr_is_address(name)};
    if (file->is_in_zip && follow(root->folder.data, name, inner))
        file->member = hr_zip_find(&root->zip, inner);
    return hr_set_path(call, root->path.data, name, &file->path);
}

hr_error *hr_load_member(const hr_call *call, const hr_sample_file *file, hr_bytes *bytes) {
    if (!file->member)
        return hr_fail(HR_ERROR_IO, "%s has no such member", file->root->zip_path.data);
    return hr_zip_load(&file->root->file, file->member, hr_call_allocator(call), bytes);
}

hr_error *hr_give_file(const hr_call *call, const hr_sample_file *file) {
    hr_bytes bytes;
    if (!file->is_in_zip)
        return hr_read_sample_file(call, file->index, file->path);
    HR_TRY(hr_load_member(call, file, &bytes));
    hr_set_vector(call->outputs[0], bytes.data, HR_UINT8, bytes.size);
    return NULL;
}
