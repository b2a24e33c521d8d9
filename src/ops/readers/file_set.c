#include "ops/readers/file_set.h"

#include "storage/address.h"

#include <stdlib.h>

const hr_parameter hr_file_root =
    HR_PARAMETER(STRING, "file_root",
                 "The folder to read. With `files` or `file_list`, what their paths are relative "
                 "to. It may be a zip archive, or a folder in one.");
const hr_parameter hr_file_list =
    HR_PARAMETER(STRING, "file_list",
                 "A text file with a line for each file. Without `file_root`, the paths are "
                 "relative to its folder.");
const hr_parameter hr_files =
    HR_PARAMETER(STRING, "files", "The paths to read.", .max_count = HR_ANY_COUNT);

typedef struct file_set {
    hr_reader reader;
    hr_catalog catalog;
    const hr_strings *paths; /* the catalog's, or the argument's */
    hr_root root;
} file_set;

hr_error *hr_check_file_set(const hr_call *call) {
    if (!hr_given(call, &hr_file_root) && !hr_given(call, &hr_file_list) &&
        !hr_given(call, &hr_files))
        return hr_fail(HR_ERROR_ARGUMENT, "give `file_root`, `file_list` or `files`");
    return hr_exclusive(call, &hr_files, &hr_file_list);
}

hr_error *hr_create_file_set(const hr_call *call, hr_setup setup, hr_folder_scan scan,
                             bool has_labels, void **state) {
    const char *root = hr_string(call, &hr_file_root), *list = hr_string(call, &hr_file_list);
    size_t before_query = hr_is_address(list) ? strcspn(list, "?") : strlen(list);
    const char *slash = memrchr(list, '/', before_query);
    file_set *set = *state = calloc(1, sizeof *set);
    if (!set)
        return hr_out_of_memory();
    HR_TRY(*root || !slash ? hr_root_open(&set->root, setup.directory, root, strlen(root))
                           : hr_root_open(&set->root, setup.directory, list, slash + 1 - list));
    scan.classes = has_labels ? &set->reader.classes : NULL;
    scan.left_out = &set->reader.left_out;
    scan.warnings = setup.warnings;
    set->paths = &set->catalog.paths;
    if (hr_given(call, &hr_files))
        set->paths = hr_string_list(call, &hr_files);
    else if (hr_given(call, &hr_file_list))
        HR_TRY(hr_catalog_read_list(&set->catalog, list, has_labels));
    else
        HR_TRY(hr_root_scan(&set->root, &set->catalog, scan));
    for (size_t i = 0; i < set->paths->count; i++)
        hr_fingerprint(&set->reader, hr_strings_at(set->paths, i),
                       set->catalog.labels ? set->catalog.labels[i] : 0);
    if (set->paths->count)
        return hr_start_file_reader(call, setup, (int64_t)set->paths->count, &set->reader);
    const char *place = hr_given(call, &hr_files)       ? "`files`"
                        : hr_given(call, &hr_file_list) ? list
                                                        : root;
    const hr_strings *others = &scan.left_out->names;
    return hr_fail(HR_ERROR_DATA, "no files were found in %s%s%s", place,
                   others->count ? ", but for unwanted ones such as " : "",
                   others->count ? hr_strings_at(others, 0) : "");
}

hr_error *hr_create_unlabelled_file_set(const hr_call *call, hr_setup setup, const char *pattern,
                                        void **state) {
    hr_strings patterns = {0};
    hr_error *error = hr_strings_add(&patterns, "%s", pattern);
    if (!error)
        error = hr_create_file_set(call, setup, (hr_folder_scan){&patterns}, false, state);
    hr_strings_free(&patterns);
    return error;
}

void hr_destroy_file_set(void *state) {
    file_set *set = state;
    hr_reader_free(&set->reader);
    hr_catalog_free(&set->catalog);
    hr_root_free(&set->root);
    free(set);
}

hr_error *hr_choose_sample_file(const hr_call *call, hr_sample_file *file) {
    const file_set *set = call->state;
    size_t index;
    HR_TRY(hr_choose_sample(call, &index));
    return hr_root_locate(call, &set->root, index, hr_strings_at(set->paths, index), file);
}

int32_t hr_file_label(const hr_call *call, size_t index) {
    return ((const file_set *)call->state)->catalog.labels[index];
}
