/* The callback through which readers.parquet parses its files. Python sets one that uses pyarrow.
 *
 * The library finds and reads the files, and orders the rows. headrace.h has the rules for errors.
 */
#ifndef HEADRACE_TABLES_H
#define HEADRACE_TABLES_H

#include <headrace/headrace.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It is valid, with all that it points to, during one call of the callback. */
typedef struct hr_table_call {
    size_t size;
    void *context;
    const char *const *columns;
    int column_count;
    uint64_t file; /* a number that no other file or version of it gets, as a key for caches */
    uint64_t file_size;
    int64_t row_group; /* the one to read, or -1 to list them */
} hr_table_call;

typedef struct hr_table_column {
    size_t size;
    hr_dtype dtype;
    const void *values;
    size_t value_count;
    const int64_t *offsets; /* row i has values [offsets[i], offsets[i + 1]); NULL for one each */
    const bool *is_null;    /* for each row, or NULL if none is */
    size_t rows;
    const int64_t *ends; /* optional: row i ends at ends[i], and there are only `rows` offsets */
} hr_table_column;

/* Calls hr_table_add_row_group for each of the file's row groups, or hr_table_add_column for each
 * of the columns of one. Many threads of the library call it at once. It returns an HR_ERROR_DATA
 * if the file is damaged, and need not pass on an error of reading. */
typedef hr_error *hr_table_callback(hr_table_call *call);

HR_API hr_error *hr_table_read(hr_table_call *call, uint64_t offset, void *to, size_t size);
/* Reads part of a row group into the library's memory, which is valid until the next load or the
 * end of the call. A column whose values lie there is added without copying them. */
HR_API hr_error *hr_table_load(hr_table_call *call, uint64_t offset, size_t size,
                               const void **bytes);
/* `bytes` is about how much memory the wanted columns take. */
HR_API hr_error *hr_table_add_row_group(hr_table_call *call, int64_t rows, uint64_t bytes);
HR_API hr_error *hr_table_add_column(hr_table_call *call, const hr_table_column *column);

/* Sets the callback for the pipelines that are created from now on. It may be called until the
 * process ends, so `context` must stay valid. */
HR_API void hr_set_table_callback(hr_table_callback *callback, void *context);

#ifdef __cplusplus
}
#endif

#endif
