/* Telling which of a tar's unread members look like samples, and so deserve a warning. */
#pragma once

#include "formats/webdataset.h"

#include <pthread.h>

/* One tally for all of a reader's archives, which several threads add to. */
typedef struct hr_lost_members {
    pthread_mutex_t lock;
    size_t count;
    /* An example, from the archive that comes first in memory. */
    const hr_archive *archive;
    const char *name, *cause;
} hr_lost_members;

/* `archive` still lists its members, and `rows` has the `row_count` samples that were made from
 * them, some of which may be empty. Members that are in no sample are also added to the archive's
 * `left_out`. */
hr_error *hr_find_lost_members(hr_archive *archive, const hr_components *components,
                               const hr_record *rows, size_t row_count);
