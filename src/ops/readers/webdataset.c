#include "formats/tar.h"
#include "ops/readers/archive_set.h"
#include "storage/address.h"

#include <inttypes.h>

enum { MISSING_IS_EMPTY = 1, MISSING_IS_SKIPPED, MISSING_IS_ERROR };
/* Reading this many unwanted bytes between members costs less than another system call. */
enum { MOST_BYTES_BETWEEN = 4096 };
/* By this much, a usual extended header puts a member's data later than an index says. */
enum { EXTENDED_HEADER_BYTES = 2 * HR_TAR_BLOCK };

static const hr_parameter paths =
    HR_PARAMETER(STRING, "paths", "The tar archives, or patterns for them.", HR_REQUIRED,
                 .max_count = HR_ANY_COUNT);
static const hr_parameter index_paths = HR_PARAMETER(
    STRING, "index_paths",
    "An index from DALI for each archive, which saves reading its headers at the start.",
    .max_count = HR_ANY_COUNT);
static const hr_parameter ext = HR_PARAMETER(
    STRING, "ext",
    "An extension for each output, or several between semicolons, such as \"jpg;png\".",
    HR_REQUIRED, .max_count = HR_MAX_OUTPUTS, .adds_outputs = 1);
static const hr_parameter dtypes =
    HR_PARAMETER(DTYPE, "dtypes", "The type that each output's bytes are read as.",
                 .max_count = HR_MAX_OUTPUTS, .initial = HR_NUMBERS(HR_UINT8));
static const hr_parameter case_sensitive =
    HR_PARAMETER(BOOL, "case_sensitive_extensions", "Tells upper from lower case in extensions.",
                 .initial = HR_NUMBERS(0));
static const hr_parameter behavior = HR_PARAMETER(
    STRING, "missing_component_behavior",
    "What becomes of a sample that lacks an extension. The default is an empty output.",
    .choices = HR_CHOICES("", "empty", "skip", "error"));

static hr_error *check(const hr_call *call) {
    int count = hr_count(call, &ext);
    if (count && (!hr_given(call, &dtypes) || hr_count(call, &dtypes) == count))
        return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "give at least one `ext`, and as many `dtypes` if any");
}

/* `output` is a component that the sample lacks. */
static hr_error *fail_missing(const hr_call *call, const hr_archive *archive,
                              const hr_record *sample, size_t output) {
    int length;
    const char *key = hr_sample_key(archive, sample, &length);
    return hr_fail(HR_ERROR_DATA, "the member %.*s.%s is missing", length, key,
                   hr_strings_at(hr_string_list(call, &ext), output));
}

static hr_error *check_completeness(const hr_call *call, const hr_archive *archive) {
    size_t width = (size_t)hr_count(call, &ext);
    for (size_t i = 0; i < archive->count; i++)
        if (!archive->records[i].name)
            return fail_missing(call, archive, &archive->records[i - i % width], i % width);
    return NULL;
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    int missing = hr_integer(call, &behavior);
    hr_components components = {hr_string_list(call, &ext), hr_flag(call, &case_sensitive),
                                missing == MISSING_IS_SKIPPED};
    hr_archive_source source = {&hr_tar_format, &paths, &index_paths, &components,
                                missing == MISSING_IS_ERROR && !setup.skips ? check_completeness
                                                                            : NULL};
    return hr_create_archive_set(call, setup, source, state);
}

static hr_error *name_component(const hr_call *call, hr_archived_sample sample, int output) {
    const hr_record *member = &sample.records[output];
    char shown[PATH_MAX];
    const char *path = hr_shown_address(sample.file->path, shown);
    if (member->name)
        return hr_set_source(call, output, "%s:%" PRIu64 ":%s", path, member->offset,
                             hr_record_name(sample.archive, member));
    int length;
    const char *key = hr_sample_key(sample.archive, sample.records, &length);
    return hr_set_source(call, output, "%s:%.*s.%s (missing)", path, length, key,
                         hr_strings_at(hr_string_list(call, &ext), (size_t)output));
}

/* Reads a sample's members in one piece, if they lie close together. */
static hr_error *hold_members(const hr_call *call, hr_archived_sample sample) {
    uint64_t begin = UINT64_MAX, end = 0, wanted = 0;
    for (const hr_record *member = sample.records; member < sample.records + hr_count(call, &ext);
         member++) {
        if (!member->name)
            continue;
        begin = member->offset < begin ? member->offset : begin;
        end = member->offset + member->size > end ? member->offset + member->size : end;
        wanted += (uint64_t)member->size + MOST_BYTES_BETWEEN;
    }
    if (end - begin > wanted || wanted > HR_MAX_RECORD_BYTES)
        return NULL;
    if (sample.archive->is_from_index) { /* hr_tar_locate reads the headers too */
        begin -= HR_TAR_BLOCK;
        end = end + EXTENDED_HEADER_BYTES < sample.file->size ? end + EXTENDED_HEADER_BYTES
                                                              : sample.file->size;
    }
    return hr_file_hold(sample.file, begin, end - begin, hr_call_allocator(call));
}

static hr_error *read_component(const hr_call *call, hr_archived_sample sample, int output) {
    const hr_record *member = &sample.records[output];
    hr_dtype dtype = (hr_dtype)hr_number_at(call, &dtypes, output);
    size_t element_size = (size_t)hr_dtype_size(dtype);
    void *data = NULL;
    if (member->name) {
        uint64_t offset;
        HR_TRY(hr_tar_locate(sample.file, sample.archive, member, &offset));
        HR_TRY(hr_file_load(sample.file, offset, member->size, hr_call_allocator(call), &data));
    } else if (hr_integer(call, &behavior) == MISSING_IS_ERROR) {
        return fail_missing(call, sample.archive, sample.records, (size_t)output);
    }
    if (member->size % element_size)
        return hr_fail(HR_ERROR_DATA, "its %u bytes are not a whole number of %s", member->size,
                       hr_dtype_name(dtype));
    hr_set_vector(call->outputs[output], data, dtype, member->size / element_size);
    return NULL;
}

static hr_error *read_sample(const hr_call *call, hr_archived_sample sample) {
    HR_TRY(hold_members(call, sample));
    for (int output = 0; output < hr_count(call, &ext); output++) {
        HR_TRY(name_component(call, sample, output));
        hr_error *error = read_component(call, sample, output);
        if (error) {
            call->outputs[0]->source = call->outputs[output]->source;
            return error;
        }
    }
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *job) {
    return hr_read_from_archive_set(call, read_sample);
}

const hr_operator hr_op_readers_webdataset = {
    .name = "readers.webdataset",
    .help = "Reads samples from tar archives without end. The members that share a name up to its "
            "first dot are one sample, and each output has the bytes of one of them.",
    .devices = HR_ON_CPU,
    .parameters = HR_PARAMETERS(&paths, &index_paths, &ext, &dtypes, &case_sensitive, &behavior,
                                HR_READER_PARAMETERS, HR_ARCHIVE_PARAMETERS),
    .check = check,
    .create = create,
    .destroy = hr_destroy_archive_set,
    .prepare = prepare,
    HR_READER,
};
