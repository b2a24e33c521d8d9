/* A file that holds many records, and where each one lies. */
#pragma once

#include "dataset/catalog.h"
#include "storage/file.h"

typedef struct hr_record {
    uint64_t offset;
    uint32_t size; /* of a tar's member; otherwise how much to read at once to get the record */
    /* For a tar's member, its name's offset in `names`, plus 1; 0 if the member is missing. */
    uint32_t name;
} hr_record;

/* The members that look like samples and are not read. */
typedef struct hr_lost_members {
    size_t count;
    const char *name, *cause; /* of the first */
} hr_lost_members;

/* Starts zeroed. After a failure, it has the records before the fault. */
typedef struct hr_archive {
    hr_record *records;
    size_t count, capacity;
    hr_text names;
    hr_left_out left_out;
    hr_lost_members lost;
    bool is_from_index;  /* so its offsets are unchecked */
    bool lacks_end;      /* so it may have been cut between two records */
    bool has_many_zeros; /* as a download leaves that has not finished */
    bool ignores_rest;   /* what follows its end marker is no archive */
} hr_archive;

typedef struct hr_archive_format {
    /* Lists the records from the start or, for a file in memory, from its first byte there. */
    hr_error *(*scan)(const hr_file *file, hr_archive *archive);
    /* For the scan of a file that goes on: drops the records of a sample that may not be whole yet,
     * and gives the offset from which to scan again. The scan began at `start`. */
    uint64_t (*cut)(hr_archive *archive, uint64_t start);
    /* Lists the records from the text of DALI's index file. It may overwrite that text. */
    hr_error *(*read_index)(hr_text *index, const hr_file *file, hr_archive *archive);
} hr_archive_format;

extern const hr_archive_format hr_tar_format, hr_tfrecord_format, hr_recordio_format;

/* `name` may be NULL. */
hr_error *hr_archive_add(hr_archive *archive, uint64_t offset, uint32_t size, const char *name);
/* Adds the offset that each line of an index has in `column`, in rising order. If that is the first
 * column, the second is the record's size. */
hr_error *hr_archive_add_offsets(hr_archive *archive, hr_text *index, int column,
                                 const hr_file *file);
/* The `cut` of a format whose samples are each one record. */
uint64_t hr_cut_after_records(hr_archive *archive, uint64_t start);
/* Lists the records from the index file at `path`. After a failure, the archive is empty. */
hr_error *hr_read_archive_index(const hr_archive_format *format, const char *path,
                                const hr_file *file, hr_archive *archive);
HR_NEVER_NULL hr_error *hr_fail_index_line(size_t line);
void hr_archive_free(hr_archive *archive);

static inline const char *hr_record_name(const hr_archive *archive, const hr_record *record) {
    return archive->names.data + record->name - 1;
}
