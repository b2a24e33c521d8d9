/* Tables as a stream's parts. Each row group counts as an archive, and is one part. */
#pragma once

#include "storage/file.h"
#include "streaming/stream.h"

#include <headrace/tables.h>

typedef struct hr_kept_column {
    hr_table_column view; /* it has `ends` if it has offsets */
    hr_block *loaded;     /* in which its values lie, or NULL if they were copied */
    hr_block *copies;     /* of all the rest */
} hr_kept_column;

typedef struct hr_table_part {
    hr_part base;
    const char *path;
    int64_t first_row; /* in the file */
    hr_error *damage;  /* which makes every row a bad sample */
    int column_count;
    hr_kept_column columns[];
} hr_table_part;

typedef struct hr_streamed_tables {
    const hr_strings *paths, *columns;
    int directory;
    size_t window_bytes;
    hr_skips *skips; /* NULL unless a file that cannot be listed is passed over */
} hr_streamed_tables;

/* Lists every file's row groups. It copies all that it is given. */
hr_error *hr_create_table_parts(hr_streamed_tables tables, hr_part_source **source);
/* The rows of each row group. */
const int64_t *hr_table_row_counts(const hr_part_source *source);
