#include "ops/readers/archive_set.h"

#include "storage/text_file.h"

#include <stdlib.h>

const hr_parameter hr_record_paths =
    HR_PARAMETER(STRING, "path", "The files.", HR_REQUIRED, .max_count = HR_ANY_COUNT);
const hr_parameter hr_record_indexes = HR_PARAMETER(
    STRING, "index_path", "An index for each file, which saves a pass over it at the start.",
    .max_count = HR_ANY_COUNT);

/* The limit on files kept open by all readers together, which leaves the process most of its usual
 * 1,024 descriptors. */
enum { MOST_KEPT_OPEN = 128 };

static atomic_int kept_open;

typedef struct entry {
    hr_archive archive;
    hr_file file;
    bool is_open;
    size_t first_sample;
    hr_error *failure, *index_failure;
} entry;

typedef struct archive_set {
    hr_reader reader;
    size_t count, records_per_sample;
    entry entries[];
} archive_set;

typedef struct indexing {
    archive_set *set;
    hr_archive_source source;
    const hr_strings *paths, *indexes;
} indexing;

static hr_error *read_index(const hr_archive_format *format, const char *path, entry *e) {
    hr_text text = {0};
    hr_error *error = hr_read_text_file(path, &text);
    if (!error && (error = format->read_index(&text, &e->file, &e->archive)))
        error = hr_error_within(error, "%s", path);
    hr_text_free(&text);
    if (error)
        hr_archive_free(&e->archive);
    e->archive.is_from_index = !error;
    return error;
}

static hr_error *index_archive(void *context, int number, int worker) {
    const indexing *job = context;
    entry *e = &job->set->entries[number];
    if ((e->failure = hr_file_open(hr_strings_at(job->paths, (size_t)number), &e->file)))
        return NULL;
    if (job->indexes->count == job->paths->count)
        e->index_failure =
            read_index(job->source.format, hr_strings_at(job->indexes, (size_t)number), e);
    if (!e->archive.is_from_index)
        e->failure = job->source.format->scan(&e->file, &e->archive);
    if (!(e->is_open = atomic_fetch_add(&kept_open, 1) < MOST_KEPT_OPEN)) {
        atomic_fetch_sub(&kept_open, 1);
        hr_file_close(&e->file);
    }
    return job->source.components ? hr_group_samples(&e->archive, job->source.components) : NULL;
}

static hr_error *warn(const indexing *job, hr_strings *warnings) {
    const entry *bad_index = NULL, *open_ended = NULL;
    size_t bad_indexes = 0, open_ends = 0;
    for (const entry *e = job->set->entries + job->set->count; e-- > job->set->entries;) {
        bad_index = e->index_failure ? e : bad_index;
        bad_indexes += e->index_failure != NULL;
        open_ended = e->archive.lacks_end ? e : open_ended;
        open_ends += e->archive.lacks_end;
    }
    if (job->indexes->count && job->indexes->count != job->paths->count)
        HR_TRY(hr_strings_add(warnings, "there are %zu index(es) for %zu file(s), so none is used",
                              job->indexes->count, job->paths->count));
    if (bad_index)
        HR_TRY(hr_strings_add(warnings, "%zu file(s) are read without their index, such as: %s",
                              bad_indexes, hr_error_message(bad_index->index_failure)));
    if (open_ended)
        HR_TRY(hr_strings_add(warnings,
                              "%zu archive(s) have no end marker and may be truncated, such as %s",
                              open_ends, open_ended->file.path));
    return NULL;
}

static hr_error *take_in(archive_set *set, entry *e, hr_skips *skips) {
    hr_error *failure = e->failure;
    e->failure = NULL;
    if (failure && !(skips && hr_error_is_skippable(failure)))
        return failure;
    if (failure)
        HR_TRY(hr_skips_add(skips, -1, 0, e->file.path, failure));
    hr_left_out *own = &e->archive.left_out;
    for (size_t i = 0; i < own->names.count; i++)
        HR_TRY(
            hr_leave_out(&set->reader.left_out, e->file.path, ":", hr_strings_at(&own->names, i)));
    set->reader.left_out.count += own->count - (int64_t)own->names.count;
    hr_strings_free(&own->names);
    return NULL;
}

static hr_error *explain_emptiness(const archive_set *set, const hr_skips *skips) {
    const hr_strings *left_out = &set->reader.left_out.names;
    if (skips && skips->count)
        return hr_fail(HR_ERROR_DATA, "no sample could be read: %s",
                       hr_error_message(skips->items->reason));
    return hr_fail(HR_ERROR_DATA, "no samples were found%s%s",
                   left_out->count ? ", but for unwanted or incomplete ones such as " : "",
                   left_out->count ? hr_strings_at(left_out, 0) : "");
}

hr_error *hr_create_archive_set(const hr_call *call, hr_setup setup, hr_archive_source source,
                                void **state) {
    const hr_strings *paths = hr_string_list(call, source.paths);
    HR_TRY(hr_check_local(call, source.paths));
    archive_set *set = *state = calloc(1, sizeof *set + paths->count * sizeof(entry));
    if (!set)
        return hr_out_of_memory();
    set->count = paths->count;
    set->records_per_sample = source.components ? source.components->extensions->count : 1;
    indexing job = {set, source, paths, hr_string_list(call, source.indexes)};
    HR_TRY(hr_workers_run(setup.workers, 0, (int)set->count, index_archive, &job));
    HR_TRY(warn(&job, setup.warnings));
    size_t samples = 0;
    for (entry *e = set->entries; e < set->entries + set->count; e++) {
        HR_TRY(take_in(set, e, setup.skips));
        hr_fingerprint(&set->reader, basename(e->file.path),
                       (int64_t)(e->file.size + e->archive.count));
        e->first_sample = samples;
        samples += e->archive.count / set->records_per_sample;
    }
    return samples ? hr_start_reader(call, setup, (int64_t)samples, &set->reader)
                   : explain_emptiness(set, setup.skips);
}

void hr_destroy_archive_set(void *state) {
    archive_set *set = state;
    for (entry *e = set->entries; e < set->entries + set->count; e++) {
        hr_archive_free(&e->archive);
        hr_error_free(e->failure);
        hr_error_free(e->index_failure);
        if (e->is_open) {
            hr_file_close(&e->file);
            atomic_fetch_sub(&kept_open, 1);
        }
    }
    hr_reader_free(&set->reader);
    free(set);
}

const hr_archive *hr_archive_at(const void *state, size_t index) {
    const archive_set *set = state;
    return index < set->count ? &set->entries[index].archive : NULL;
}

/* Finds the last archive that starts at or before `sample`, and so skips empty archives. */
static const entry *find_entry(const archive_set *set, size_t sample) {
    size_t low = 0;
    for (size_t high = set->count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(set->entries[middle].first_sample <= sample ? &low : &high) = middle;
    }
    return &set->entries[low];
}

hr_error *hr_read_from_archive_set(const hr_call *call, hr_read_archived *read) {
    const archive_set *set = call->state;
    size_t index;
    HR_TRY(hr_choose_sample(call, &index));
    const entry *e = find_entry(set, index);
    size_t number = index - e->first_sample;
    hr_file file = e->file;
    HR_TRY(hr_set_source(call, 0, "%s at index %zu", file.path, number));
    if (!e->is_open)
        HR_TRY(hr_file_open_at(call->directory, e->file.path, &file));
    const hr_record *records = &e->archive.records[number * set->records_per_sample];
    hr_error *error = read(call, (hr_archived_sample){&file, &e->archive, records});
    if (!e->is_open)
        hr_file_close(&file);
    return error;
}
