/* Readers of files that each hold many samples. */
#pragma once

#include "formats/webdataset.h"
#include "ops/readers/reading.h"

typedef struct hr_archive_source {
    const hr_archive_format *format;
    const hr_parameter *paths, *indexes;
    const hr_components *components; /* for tars; otherwise a sample is one record */
    /* Optional: looks over an archive whose records have all been found at the start. */
    hr_error *(*check)(const hr_call *call, const hr_archive *archive);
} hr_archive_source;

/* For the formats whose records have numbers and no names. */
extern const hr_parameter hr_record_paths, hr_record_indexes;

/* Finds every record, many archives at once. An index that does not match its file gets a warning
 * and is not used. */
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
