/* Reading a set of archives as a stream. */
#include "ops/readers/archive_set.h"

#include "storage/address.h"
#include "storage/queue.h"
#include "streaming/archive_parts.h"

#include <stdlib.h>

const hr_parameter hr_stream_parameter = HR_PARAMETER(
    BOOL, "stream",
    "Reads each archive from start to end and shuffles within a window, with no scan at the start. "
    "The default is to do so if an archive is at an address, or the first is compressed.");
const hr_parameter hr_archive_samples = HR_PARAMETER(
    INT, "archive_samples",
    "For a stream: how many samples each archive has, or -1 where that is unknown. A single number "
    "stands for all. It saves reading archives only to count them.",
    .max_count = HR_ANY_COUNT, .min = -1, .max = 1LL << 40);

static hr_error *is_compressed(hr_setup setup, const hr_archive_format *format, const char *path,
                               bool *result) {
    uint8_t start[512];
    hr_file file;
    hr_error *error =
        hr_file_open_holding(setup.directory, path, sizeof start, hr_fixed_allocator(start), &file);
    *result = !error && hr_is_compressed_archive(format, file.held.bytes);
    hr_file_close(&file);
    if (error && !hr_error_is_skippable(error))
        return error;
    hr_error_free(error); /* the scan meets it too */
    return NULL;
}

hr_error *hr_choose_streaming(const hr_call *call, hr_setup setup, const hr_archive_list *list,
                              bool *streams) {
    *streams = hr_flag(call, &hr_stream_parameter) && list->paths.count;
    if (hr_given(call, &hr_stream_parameter) || hr_given(call, &hr_sample_index) ||
        !list->paths.count)
        return NULL;
    for (size_t i = 0; i < list->paths.count; i++)
        *streams |= hr_is_address(hr_strings_at(&list->paths, i));
    return *streams
               ? NULL
               : is_compressed(setup, list->source.format, hr_strings_at(&list->paths, 0), streams);
}

typedef struct counting {
    const hr_archive_list *list;
    int64_t *counts;
    hr_error **failures;
} counting;

static hr_error *count_from_index(void *context, int number, int worker) {
    const counting *job = context;
    const hr_archive_source *source = &job->list->source;
    hr_archive archive = {0};
    hr_file unread = {.size = INT64_MAX};
    hr_error *error = hr_read_archive_index(
        source->format, hr_strings_at(&job->list->indexes, (size_t)number), &unread, &archive);
    if (!error && source->components)
        error = hr_group_samples(&archive, source->components, NULL);
    size_t width = source->components ? source->components->extensions->count : 1;
    job->counts[number] = error ? -1 : (int64_t)(archive.count / width);
    hr_archive_free(&archive);
    return hr_keep_if_skippable(error, &job->failures[number]);
}

static hr_error *count_from_indexes(const hr_archive_list *list, hr_setup setup, int64_t *counts) {
    counting job = {list, counts, calloc(list->paths.count + 1, sizeof(hr_error *))};
    if (!job.failures)
        return hr_out_of_memory();
    hr_error *error = hr_io_for_each(HR_IO_SAMPLES, (int)list->paths.count, count_from_index, &job);
    const hr_error *first = NULL;
    size_t failures = 0;
    for (size_t i = list->paths.count; i-- > 0;) {
        first = job.failures[i] ? job.failures[i] : first;
        failures += job.failures[i] != NULL;
    }
    if (!error)
        error = hr_warn_of_indexes(list, failures, first, setup.warnings);
    for (size_t i = 0; i < list->paths.count; i++)
        hr_error_free(job.failures[i]);
    free(job.failures);
    return error;
}

static hr_error *find_counts(const hr_call *call, hr_setup setup, const hr_archive_list *list,
                             int64_t *counts) {
    bool are_given = hr_given(call, &hr_archive_samples);
    HR_TRY(hr_check_value_count(call, &hr_archive_samples, (int)list->paths.count));
    if (!are_given && list->indexes.count == list->paths.count)
        return count_from_indexes(list, setup, counts);
    for (size_t i = 0; i < list->paths.count; i++)
        counts[i] = are_given ? (int64_t)hr_number_at(call, &hr_archive_samples, (int)i) : -1;
    return hr_warn_of_indexes(list, 0, NULL, setup.warnings);
}

hr_error *hr_stream_archives(const hr_call *call, hr_setup setup, const hr_archive_list *list,
                             hr_reader *reader) {
    hr_streamed_archives archives = {&list->paths,
                                     setup.directory,
                                     list->source.format,
                                     list->source.components,
                                     (size_t)hr_number(call, &hr_window_bytes),
                                     setup.skips != NULL};
    hr_part_source *source = NULL;
    HR_TRY(hr_create_archive_parts(archives, &source));
    HR_TRY(hr_start_streaming(call, setup, source, reader));
    for (size_t i = 0; i < list->paths.count; i++)
        hr_fingerprint_archive(reader, hr_strings_at(&list->paths, i), 0);
    int64_t *counts = calloc(list->paths.count + 1, sizeof *counts);
    hr_error *error = counts ? find_counts(call, setup, list, counts) : hr_out_of_memory();
    if (!error)
        error = hr_stream_give_counts(reader->stream, counts);
    free(counts);
    return error;
}

hr_error *hr_read_from_archive_stream(const hr_call *call, size_t records_per_sample,
                                      hr_read_archived *read) {
    hr_part *taken;
    int64_t index;
    HR_TRY(hr_take_streamed_sample(call, &taken, &index));
    const hr_archive_part *part = (const hr_archive_part *)taken;
    hr_file file = part->file;
    file.goes_on = false;
    hr_archived_sample sample = {&file, &part->archive,
                                 &part->archive.records[(size_t)index * records_per_sample]};
    hr_error *error =
        hr_read_archived_sample(call, sample, (size_t)(taken->first_sample + index), read);
    hr_part_release(taken);
    return error;
}
