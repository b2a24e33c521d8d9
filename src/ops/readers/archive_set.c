#include "ops/readers/archive_set.h"

#include "formats/oddities.h"
#include "storage/address.h"
#include "storage/queue.h"

#include <stdlib.h>

const hr_parameter hr_record_paths = HR_PARAMETER(
    STRING, "path", "The files, or patterns for them.", HR_REQUIRED, .max_count = HR_ANY_COUNT);
const hr_parameter hr_record_indexes = HR_PARAMETER(
    STRING, "index_path", "An index for each file, which saves a pass over it at the start.",
    .max_count = HR_ANY_COUNT);

/* All readers together keep at most this many files open, and an eighth of the process's limit. */
enum { MOST_KEPT_OPEN = 128 };

static atomic_int kept_open;

typedef struct entry {
    hr_archive archive;
    hr_file file;
    size_t first_sample;
    hr_error *failure, *index_failure;
} entry;

typedef struct archive_set {
    hr_reader reader;
    hr_archive_list list; /* its source is valid only while the set is being created */
    size_t count, records_per_sample;
    entry *entries;
} archive_set;

typedef struct indexing {
    archive_set *set;
    int directory;
} indexing;

static hr_error *scan(const hr_archive_format *format, entry *e) {
    hr_read_buffer buffer = {0};
    hr_file file = e->file;
    file.buffer = &buffer;
    hr_error *error = format->scan(&file, &e->archive);
    free(buffer.memory);
    return error;
}

/* The data's own faults are kept for later. Any other ends the whole pass. */
static hr_error *find_records(const hr_archive_list *list, size_t number, entry *e) {
    const hr_archive_format *format = list->source.format;
    if (list->indexes.count == list->paths.count)
        HR_TRY(hr_keep_if_skippable(hr_read_archive_index(format,
                                                          hr_strings_at(&list->indexes, number),
                                                          &e->file, &e->archive),
                                    &e->index_failure));
    if (!e->archive.is_from_index)
        HR_TRY(hr_keep_if_skippable(scan(format, e), &e->failure));
    return list->source.components ? hr_group_samples(&e->archive, list->source.components, NULL)
                                   : NULL;
}

static hr_error *index_archive(void *context, int number, int worker) {
    const indexing *job = context;
    entry *e = &job->set->entries[number];
    const char *path = hr_strings_at(&job->set->list.paths, (size_t)number);
    HR_TRY(hr_keep_if_skippable(hr_file_open_at(job->directory, path, &e->file), &e->failure));
    if (e->failure)
        return NULL;
    e->file.is_watched = true;
    hr_error *error = find_records(&job->set->list, (size_t)number, e);
    if (e->file.descriptor >= 0 &&
        atomic_fetch_add(&kept_open, 1) >= hr_min(MOST_KEPT_OPEN, hr_descriptor_limit() / 8)) {
        atomic_fetch_sub(&kept_open, 1);
        hr_file_close(&e->file);
    }
    return error;
}

hr_error *hr_warn_of_indexes(const hr_archive_list *list, size_t failures, const hr_error *first,
                             hr_strings *warnings) {
    if (list->indexes.count && list->indexes.count != list->paths.count)
        return hr_strings_add(warnings, "there are %zu index(es) for %zu file(s), so none is used",
                              list->indexes.count, list->paths.count);
    return first ? hr_strings_add(warnings, "%zu file(s) are read without their index, such as: %s",
                                  failures, hr_error_message(first))
                 : NULL;
}

static hr_error *warn(const archive_set *set, hr_strings *warnings) {
    const entry *bad_index = NULL;
    size_t bad_indexes = 0;
    hr_oddities oddities = {0};
    for (const entry *e = set->entries; e < set->entries + set->count; e++) {
        bad_index = bad_index || !e->index_failure ? bad_index : e;
        bad_indexes += e->index_failure != NULL;
        hr_add_oddities(&oddities, e->file.path, &e->archive);
    }
    HR_TRY(hr_warn_of_indexes(&set->list, bad_indexes, bad_index ? bad_index->index_failure : NULL,
                              warnings));
    return hr_warn_of_oddities(&oddities, "", warnings);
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

static hr_error *index_all(const hr_call *call, hr_setup setup, archive_set *set) {
    const hr_archive_source *source = &set->list.source;
    if (!(set->entries = calloc(set->list.paths.count + 1, sizeof(entry))))
        return hr_out_of_memory();
    for (; set->count < set->list.paths.count; set->count++)
        set->entries[set->count].file.descriptor = -1;
    HR_TRY(hr_io_for_each(HR_IO_SAMPLES, (int)set->count, index_archive,
                          &(indexing){set, setup.directory}));
    HR_TRY(warn(set, setup.warnings));
    size_t samples = 0;
    for (entry *e = set->entries; e < set->entries + set->count; e++) {
        HR_TRY(take_in(set, e, setup.skips));
        hr_error *error = source->check ? source->check(call, &e->archive) : NULL;
        if (error)
            return hr_error_within(error, "%s", e->file.path);
        hr_fingerprint_archive(&set->reader, e->file.path,
                               (int64_t)(e->file.size + e->archive.count));
        e->first_sample = samples;
        samples += e->archive.count / set->records_per_sample;
    }
    return samples ? hr_start_reader(call, setup, (int64_t)samples, &set->reader)
                   : explain_emptiness(set, setup.skips);
}

hr_error *hr_create_archive_set(const hr_call *call, hr_setup setup, hr_archive_source source,
                                void **state) {
    archive_set *set = *state = calloc(1, sizeof *set);
    if (!set)
        return hr_out_of_memory();
    set->records_per_sample = source.components ? source.components->extensions->count : 1;
    hr_archive_list *list = &set->list;
    bool streams;
    list->source = source;
    HR_TRY(hr_expand_paths(call, source.paths, &list->paths));
    HR_TRY(hr_expand_paths(call, source.indexes, &list->indexes));
    HR_TRY(hr_choose_streaming(call, setup, list, &streams));
    return streams ? hr_stream_archives(call, setup, list, &set->reader)
                   : index_all(call, setup, set);
}

void hr_destroy_archive_set(void *state) {
    archive_set *set = state;
    for (size_t i = 0; i < set->count; i++) {
        entry *e = &set->entries[i];
        hr_archive_free(&e->archive);
        hr_error_free(e->failure);
        hr_error_free(e->index_failure);
        atomic_fetch_sub(&kept_open, e->file.descriptor >= 0);
        hr_file_close(&e->file);
    }
    free(set->entries);
    hr_strings_free(&set->list.paths);
    hr_strings_free(&set->list.indexes);
    hr_reader_free(&set->reader);
    free(set);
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

hr_error *hr_read_archived_sample(const hr_call *call, hr_archived_sample sample, size_t number,
                                  hr_read_archived *read) {
    char shown[PATH_MAX];
    HR_TRY(hr_set_source(call, 0, "%s at index %zu", hr_shown_address(sample.file->path, shown),
                         number));
    return read(call, sample);
}

hr_error *hr_read_from_archive_set(const hr_call *call, hr_read_archived *read) {
    const archive_set *set = call->state;
    size_t index;
    if (set->reader.stream)
        return hr_read_from_archive_stream(call, set->records_per_sample, read);
    HR_TRY(hr_choose_sample(call, &index));
    const entry *e = find_entry(set, index);
    size_t number = index - e->first_sample;
    hr_file file = e->file;
    const hr_record *records = &e->archive.records[number * set->records_per_sample];
    return hr_read_archived_sample(call, (hr_archived_sample){&file, &e->archive, records}, number,
                                   read);
}

hr_error *hr_hold_record(const hr_call *call, hr_archived_sample sample) {
    const hr_record *record = sample.records;
    bool fits = record->size && record->size <= HR_MAX_RECORD_BYTES &&
                record->offset + record->size <= sample.file->size;
    return fits ? hr_file_hold(sample.file, record->offset, record->size, hr_call_allocator(call))
                : NULL;
}
