#include "ops/readers/file_set.h"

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

static hr_error *check(const hr_call *call) {
    if (hr_given(call, &labels) && hr_count(call, &labels) != hr_count(call, &hr_files))
        return hr_fail(HR_ERROR_ARGUMENT, "there are %d `labels` for %d `files`",
                       hr_count(call, &labels), hr_count(call, &hr_files));
    return hr_check_file_set(call);
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    hr_folder_scan scan = {hr_string_list(call, &file_filters), hr_string_list(call, &dir_filters),
                           hr_flag(call, &case_sensitive_filter)};
    return hr_create_file_set(call, setup, scan, true, state);
}

static hr_error *prepare(const hr_call *call, void *job) {
    hr_sample_file file;
    int32_t *label;
    HR_TRY(hr_choose_sample_file(call, &file));
    size_t index = file.index;
    HR_TRY(hr_call_allocate(call, sizeof *label, (void **)&label));
    *label = !hr_given(call, &hr_files) ? hr_file_label(call, index)
             : hr_given(call, &labels)  ? (int32_t)hr_number_at(call, &labels, (int)index)
                                        : (int32_t)index;
    hr_set_vector(call->outputs[1], label, HR_INT32, 1);
    return hr_give_file(call, &file);
}

const hr_operator hr_op_readers_file = {
    .name = "readers.file",
    .help =
        "Reads files without end, and gives each one's bytes and its int32 label. A folder has a "
        "subfolder for each class, and a list has a path and a label on each line.",
    .devices = HR_ON_CPU,
    .outputs = 2,
    .parameters = HR_PARAMETERS(HR_FILE_SET_PARAMETERS, &labels, &file_filters, &dir_filters,
                                &case_sensitive_filter, HR_READER_PARAMETERS),
    .check = check,
    .create = create,
    .destroy = hr_destroy_file_set,
    .prepare = prepare,
    HR_READER,
};
