/* Readers of files that each hold many samples. */
#pragma once

#include "formats/webdataset.h"
#include "ops/readers/streaming.h"

typedef struct hr_archive_source {
    const hr_archive_format *format;
    const hr_parameter *paths, *indexes;
    const hr_components *components; /* for tars; otherwise a sample is one record */
    /* Optional: looks over an archive whose records have all been found at the start. */
    hr_error *(*check)(const hr_call *call, const hr_archive *archive);
} hr_archive_source;

/* For the formats whose records have numbers and no names. */
extern const hr_parameter hr_record_paths, hr_record_indexes;
extern const hr_parameter hr_stream_parameter, hr_archive_samples;

#define HR_ARCHIVE_PARAMETERS &hr_stream_parameter, &hr_window_bytes, &hr_archive_samples

/* Starts a stream, or else finds every record, many archives at once. An index that does not match
 * its file gets a warning and is not used. */
hr_error *hr_create_archive_set(const hr_call *call, hr_setup setup, hr_archive_source source,
                                void **state);
void hr_destroy_archive_set(void *state);

typedef struct hr_archived_sample {
    hr_file *file; /* the call's own copy */
    const hr_archive *archive;
    const hr_record *records;
} hr_archived_sample;

typedef hr_error *hr_read_archived(const hr_call *call, hr_archived_sample sample);

/* Chooses the call's sample, names it by its file and number, and has `read` make the outputs. */
hr_error *hr_read_from_archive_set(const hr_call *call, hr_read_archived *read);
/* Reads a sample that is one record in one piece, so that parsing it takes no further read. */
hr_error *hr_hold_record(const hr_call *call, hr_archived_sample sample);

/* Between archive_set.c, for random access, and archive_stream.c. */

/* The paths that the arguments stand for. */
typedef struct hr_archive_list {
    hr_archive_source source;
    hr_strings paths, indexes;
} hr_archive_list;

/* `failures` of the indexes could not be used, and `first` says why one could not. */
hr_error *hr_warn_of_indexes(const hr_archive_list *list, size_t failures, const hr_error *first,
                             hr_strings *warnings);
/* Names the sample, which is `number` in its archive, and has `read` make the outputs. */
hr_error *hr_read_archived_sample(const hr_call *call, hr_archived_sample sample, size_t number,
                                  hr_read_archived *read);

hr_error *hr_choose_streaming(const hr_call *call, hr_setup setup, const hr_archive_list *list,
                              bool *streams);
hr_error *hr_stream_archives(const hr_call *call, hr_setup setup, const hr_archive_list *list,
                             hr_reader *reader);
hr_error *hr_read_from_archive_stream(const hr_call *call, size_t records_per_sample,
                                      hr_read_archived *read);
