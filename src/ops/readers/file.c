#include "io/file.h"
#include "io/catalog.h"
#include "ops/common/sharding.h"

#include <stdlib.h>

static const hr_parameter file_root = HR_PARAMETER(
    STRING, "file_root",
    "A folder with a subfolder for each class. With `files` or `file_list`, what their paths are "
    "relative to.");
static const hr_parameter file_list = HR_PARAMETER(
    STRING, "file_list",
    "A text file with a path and an integer label on each line. Without `file_root`, the paths are "
    "relative to its folder.");
static const hr_parameter files =
    HR_PARAMETER(STRING, "files", "The paths to read.", .max_count = HR_ANY_COUNT);
static const hr_parameter labels =
    HR_PARAMETER(INT, "labels", "A label for each of `files`. The default is its index.",
                 .max_count = HR_ANY_COUNT, .min = INT32_MIN, .max = INT32_MAX);
static const hr_parameter file_filters = HR_PARAMETER(
    STRING, "file_filters",
    "Glob patterns for the names of the files to take from `file_root`. The default is the usual "
    "image and sound extensions.",
    .max_count = HR_ANY_COUNT);
static const hr_parameter dir_filters =
    HR_PARAMETER(STRING, "dir_filters", "Glob patterns for the class folders to take.",
                 .max_count = HR_ANY_COUNT);
static const hr_parameter case_sensitive_filter =
    HR_PARAMETER(BOOL, "case_sensitive_filter", "The filters tell upper from lower case.",
                 .initial = HR_NUMBERS(0));

typedef struct reader {
    hr_catalog catalog;
    hr_text prefix; /* of relative paths: empty, or ending in a slash */
    hr_sampler sampler;
} reader;

static hr_error *check(const hr_call *call) {
    if (!hr_given(call, &file_root) && !hr_given(call, &file_list) && !hr_given(call, &files))
        return hr_fail(HR_ERROR_ARGUMENT, "give `file_root`, `file_list` or `files`");
    if (hr_given(call, &labels) && hr_count(call, &labels) != hr_count(call, &files))
        return hr_fail(HR_ERROR_ARGUMENT, "there are %d `labels` for %d `files`",
                       hr_count(call, &labels), hr_count(call, &files));
    const char *place = hr_string(call, hr_given(call, &file_root) ? &file_root : &file_list);
    if (strstr(place, "://"))
        return hr_fail(HR_ERROR_ARGUMENT, "remote paths are not supported: %s", place);
    return hr_exclusive(call, &files, &file_list);
}

static hr_error *find_files(const hr_call *call, hr_catalog *catalog, hr_strings *warnings) {
    if (hr_given(call, &file_list))
        return hr_catalog_read_list(catalog, hr_string(call, &file_list));
    if (!hr_given(call, &files)) {
        hr_folder_filters filters = {hr_string_list(call, &file_filters),
                                     hr_string_list(call, &dir_filters),
                                     hr_flag(call, &case_sensitive_filter)};
        return hr_catalog_scan_folder(catalog, hr_string(call, &file_root), filters, warnings);
    }
    const hr_strings *paths = hr_string_list(call, &files);
    for (int i = 0; i < (int)paths->count; i++) {
        const char *path = hr_strings_at(paths, (size_t)i);
        int32_t label = hr_given(call, &labels) ? (int32_t)hr_number_at(call, &labels, i) : i;
        HR_TRY(hr_catalog_add(catalog, path, strlen(path), label));
    }
    return NULL;
}

static void find_prefix(const hr_call *call, hr_text *prefix) {
    const char *root = hr_string(call, &file_root), *list = hr_string(call, &file_list);
    const char *slash = strrchr(list, '/');
    if (*root)
        hr_text_append(prefix, "%s%s", root, root[strlen(root) - 1] == '/' ? "" : "/");
    else
        hr_text_append(prefix, "%.*s", slash ? (int)(slash - list) + 1 : 0, list);
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    reader *r = *state = calloc(1, sizeof *r);
    if (!r)
        return hr_out_of_memory();
    find_prefix(call, &r->prefix);
    if (r->prefix.failed)
        return hr_out_of_memory();
    HR_TRY(find_files(call, &r->catalog, setup.warnings));
    if (!r->catalog.paths.count)
        return hr_fail(HR_ERROR_DATA, "no files were found in %s",
                       hr_given(call, &files)       ? "`files`"
                       : hr_given(call, &file_list) ? hr_string(call, &file_list)
                                                    : hr_string(call, &file_root));
    return hr_make_sampler(call, setup, (int64_t)r->catalog.paths.count, &r->sampler);
}

static void destroy(void *state) {
    reader *r = state;
    hr_catalog_free(&r->catalog);
    hr_text_free(&r->prefix);
    free(r);
}

static hr_error *allocate(void *call, size_t bytes, void **data) {
    return hr_call_allocate(call, bytes, data);
}

static hr_error *prepare(const hr_call *call, void *job) {
    const reader *r = call->state;
    size_t index = (size_t)hr_sampler_index(&r->sampler, call->position), size = 0;
    const char *name = hr_strings_at(&r->catalog.paths, index);
    struct {
        int32_t label;
        char path[];
    } * entry;
    HR_TRY(hr_call_allocate(call, sizeof *entry + r->prefix.length + strlen(name) + 1,
                            (void **)&entry));
    entry->label = r->catalog.labels[index];
    stpcpy(stpcpy(entry->path, name[0] == '/' ? "" : r->prefix.data), name);
    void *data = NULL;
    HR_TRY(hr_file_read(entry->path, allocate, (void *)call, &data, &size));
    *call->outputs[0] = (hr_tensor){data, entry->path, HR_UINT8, 1, {(int64_t)size}};
    *call->outputs[1] = (hr_tensor){&entry->label, entry->path, HR_INT32, 1, {1}};
    return NULL;
}

static void describe_reader(const void *state, hr_reader_info *info) {
    hr_describe_sampler(&((const reader *)state)->sampler, info);
}

const hr_operator hr_op_readers_file = {
    .name = "readers.file",
    .help = "Reads files without end, and gives each one's bytes and its int32 label.",
    .devices = HR_ON_CPU,
    .outputs = 2,
    .parameters = HR_PARAMETERS(&file_root, &file_list, &files, &labels, &file_filters,
                                &dir_filters, &case_sensitive_filter, HR_READER_PARAMETERS),
    .is_random = true,
    .check = check,
    .create = create,
    .destroy = destroy,
    .prepare = prepare,
    .describe_reader = describe_reader,
};
