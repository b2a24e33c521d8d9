#include "formats/tar.h"
#include "formats/webdataset_lost.h"
#include "ops/readers/archive_set.h"

#include <inttypes.h>

enum { MISSING_IS_EMPTY = 1, MISSING_IS_SKIPPED, MISSING_IS_ERROR };
/* Reading this many unwanted bytes between members costs less than another system call. */
enum { MOST_BYTES_BETWEEN = 4096 };

static const hr_parameter paths =
    HR_PARAMETER(STRING, "paths", "The tar archives.", HR_REQUIRED, .max_count = HR_ANY_COUNT);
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

static hr_error *check_completeness(const hr_call *call, const void *state) {
    size_t width = (size_t)hr_count(call, &ext);
    const hr_archive *archive;
    for (size_t a = 0; (archive = hr_archive_at(state, a)); a++)
        for (size_t i = 0; i < archive->count; i++)
            if (!archive->records[i].name)
                return hr_error_within(
                    fail_missing(call, archive, &archive->records[i - i % width], i % width), "%s",
                    hr_strings_at(hr_string_list(call, &paths), a));
    return NULL;
}

static hr_error *warn_of_lost(const hr_call *call, const void *state, const hr_lost_members *lost,
                              hr_strings *warnings) {
    if (!lost->count)
        return NULL;
    size_t index = 0;
    while (hr_archive_at(state, index) != lost->archive)
        index++;
    return hr_strings_add(
        warnings, "%zu member(s) look like samples but are left out, such as %s:%s: %s",
        lost->count, hr_strings_at(hr_string_list(call, &paths), index), lost->name, lost->cause);
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    int missing = hr_integer(call, &behavior);
    hr_lost_members lost = {PTHREAD_MUTEX_INITIALIZER};
    hr_components components = {hr_string_list(call, &ext), hr_flag(call, &case_sensitive),
                                missing == MISSING_IS_SKIPPED, &lost};
    HR_TRY(hr_create_archive_set(
        call, setup, (hr_archive_source){&hr_tar_format, &paths, &index_paths, &components},
        state));
    HR_TRY(warn_of_lost(call, *state, &lost, setup.warnings));
    return missing == MISSING_IS_ERROR && !setup.skips ? check_completeness(call, *state) : NULL;
}

static hr_error *name_component(const hr_call *call, hr_archived_sample sample, int output) {
    const hr_record *member = &sample.records[output];
    if (member->name)
        return hr_set_source(call, output, "%s:%" PRIu64 ":%s", sample.file->path, member->offset,
                             hr_record_name(sample.archive, member));
    int length;
    const char *key = hr_sample_key(sample.archive, sample.records, &length);
    return hr_set_source(call, output, "%s:%.*s.%s (missing)", sample.file->path, length, key,
                         hr_strings_at(hr_string_list(call, &ext), (size_t)output));
}

/* A sample's members, read in one piece. */
typedef struct stretch {
    uint64_t offset;
    char *data; /* NULL if they are to be read one by one */
} stretch;

static hr_error *read_neighbours(const hr_call *call, hr_archived_sample sample, stretch *all) {
    uint64_t end = 0, wanted = 0;
    *all = (stretch){UINT64_MAX};
    for (const hr_record *member = sample.records; member < sample.records + hr_count(call, &ext);
         member++) {
        if (!member->name)
            continue;
        all->offset = member->offset < all->offset ? member->offset : all->offset;
        end = member->offset + member->size > end ? member->offset + member->size : end;
        wanted += member->size + MOST_BYTES_BETWEEN;
    }
    if (sample.archive->is_from_index || end - all->offset > wanted || wanted > HR_MAX_RECORD_BYTES)
        return NULL;
    return hr_file_load(sample.file, all->offset, end - all->offset, hr_call_allocator(call),
                        (void **)&all->data);
}

static hr_error *read_component(const hr_call *call, hr_archived_sample sample, stretch all,
                                int output) {
    const hr_record *member = &sample.records[output];
    hr_dtype dtype = (hr_dtype)hr_number_at(call, &dtypes, output);
    size_t element_size = (size_t)hr_dtype_size(dtype);
    void *data = NULL;
    if (member->name && all.data) {
        data = all.data + (member->offset - all.offset);
    } else if (member->name) {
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
    stretch all;
    HR_TRY(read_neighbours(call, sample, &all));
    for (int output = 0; output < hr_count(call, &ext); output++) {
        HR_TRY(name_component(call, sample, output));
        hr_error *error = read_component(call, sample, all, output);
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
                                HR_READER_PARAMETERS),
    .check = check,
    .create = create,
    .destroy = hr_destroy_archive_set,
    .prepare = prepare,
    HR_READER,
};
