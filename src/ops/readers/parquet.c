#include "ops/readers/streaming.h"
#include "storage/address.h"
#include "streaming/table_parts.h"

#include <inttypes.h>
#include <stdlib.h>

static const hr_parameter paths =
    HR_PARAMETER(STRING, "paths", "The Parquet or Arrow files, or patterns for them.", HR_REQUIRED,
                 .max_count = HR_ANY_COUNT);
static const hr_parameter columns = HR_PARAMETER(
    STRING, "columns", "A column for each output. \"a.b\" is the field b of the column a.",
    HR_REQUIRED, .max_count = HR_MAX_OUTPUTS, .adds_outputs = 1);

static hr_error *check(const hr_call *call) {
    return hr_count(call, &columns) ? NULL
                                    : hr_fail(HR_ERROR_ARGUMENT, "give at least one of `columns`");
}

static hr_error *start(const hr_call *call, hr_setup setup, const hr_strings *files,
                       hr_reader *reader) {
    hr_streamed_tables tables = {files, hr_string_list(call, &columns), setup.directory,
                                 (size_t)hr_number(call, &hr_window_bytes), setup.skips};
    hr_part_source *source = NULL;
    HR_TRY(hr_create_table_parts(tables, &source));
    HR_TRY(hr_start_streaming(call, setup, source, reader));
    if (!source->archive_count && setup.skips && setup.skips->count)
        return hr_fail(HR_ERROR_DATA, "no sample could be read: %s",
                       hr_error_message(setup.skips->items->reason));
    const int64_t *rows = hr_table_row_counts(source);
    for (size_t i = 0; i < source->archive_count; i++)
        hr_fingerprint_archive(reader, source->name(source, i), rows[i]);
    HR_TRY(hr_stream_give_counts(reader->stream, rows));
    return hr_stream_count(reader->stream, INT64_MAX, 0); /* which refuses too few */
}

static hr_error *create(const hr_call *call, hr_setup setup, void **state) {
    hr_strings files = {0};
    hr_reader *reader = *state = calloc(1, sizeof *reader);
    hr_error *error = reader ? hr_expand_paths(call, &paths, &files) : hr_out_of_memory();
    if (!error)
        error = start(call, setup, &files, reader);
    hr_strings_free(&files);
    return error;
}

static void destroy(void *state) {
    hr_reader_free(state);
    free(state);
}

static hr_error *read_cell(const hr_call *call, const hr_table_column *column, int64_t row,
                           int output) {
    if (column->is_null && column->is_null[row])
        return hr_fail(HR_ERROR_DATA, "its \"%s\" is null, or names a file in place of holding it",
                       hr_strings_at(hr_string_list(call, &columns), (size_t)output));
    size_t first = (size_t)(column->offsets ? column->offsets[row] : row);
    size_t count = column->offsets ? (size_t)column->ends[row] - first : 1;
    size_t size = (size_t)hr_dtype_size(column->dtype);
    void *data;
    HR_TRY(hr_call_allocate(call, count * size, &data));
    memcpy(data, (const char *)column->values + first * size, count * size);
    hr_set_vector(call->outputs[output], data, column->dtype, count);
    return NULL;
}

static hr_error *read_row(const hr_call *call, const hr_table_part *part, int64_t row) {
    char shown[PATH_MAX];
    HR_TRY(hr_set_source(call, 0, "%s at row %" PRId64, hr_shown_address(part->path, shown),
                         part->first_row + row));
    if (part->damage)
        return hr_error_copy(part->damage);
    for (int i = 0; i < part->column_count; i++)
        HR_TRY(read_cell(call, &part->columns[i].view, row, i));
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *job) {
    hr_part *part;
    int64_t row;
    HR_TRY(hr_take_streamed_sample(call, &part, &row));
    hr_error *error = read_row(call, (const hr_table_part *)part, row);
    hr_part_release(part);
    return error;
}

const hr_operator hr_op_readers_parquet = {
    .name = "readers.parquet",
    .help =
        "Streams the rows of Parquet or Arrow files without end, and gives a 1-D array for each "
        "column: the bytes of an image or a text, a number, or a list of numbers. It needs "
        "pyarrow.",
    .devices = HR_ON_CPU,
    .parameters = HR_PARAMETERS(&paths, &columns, &hr_window_bytes, HR_READER_PARAMETERS),
    .check = check,
    .create = create,
    .destroy = destroy,
    .prepare = prepare,
    HR_READER,
};
