/* One call of the table callback, and the functions that it calls back. */
#pragma once

#include "streaming/table_parts.h"

typedef struct hr_table_parser {
    hr_table_callback *callback;
    void *context;
} hr_table_parser;

typedef struct hr_row_group {
    int64_t rows;
    uint64_t bytes;
} hr_row_group;

/* Starts zeroed. */
typedef struct hr_table_file {
    hr_file file;
    uint64_t number;
    hr_row_group *groups;
    size_t group_count, group_capacity;
    hr_error *failure; /* to list its row groups */
} hr_table_file;

/* Fails if no callback has been set. */
hr_error *hr_find_table_parser(hr_table_parser *parser);
hr_error *hr_list_row_groups(hr_table_parser parser, const hr_strings *columns,
                             hr_table_file *table);
/* Fills in the columns of a part that has its number of samples. */
hr_error *hr_read_row_group(hr_table_parser parser, const hr_strings *columns, hr_table_file *table,
                            int64_t group, hr_pool *pool, hr_table_part *part);
