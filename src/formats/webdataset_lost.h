/* Telling which of a tar's unread members look like samples, and so deserve a warning. */
#pragma once

#include "formats/webdataset.h"

/* `archive` still lists its members, and `rows` has the `row_count` samples that were made from
 * them, some of which may be empty. Members that are in no sample are also added to the archive's
 * `left_out`. */
hr_error *hr_find_lost_members(hr_archive *archive, const hr_components *components,
                               const hr_record *rows, size_t row_count);
