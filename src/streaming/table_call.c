#include "streaming/table_call.h"

#include "base/sizes.h"
#include "tensor/tensor.h"

#include <inttypes.h>
#include <pthread.h>

typedef struct call {
    hr_table_call public;
    hr_table_file *table;
    hr_pool *pool;
    hr_table_part *part; /* NULL while row groups are listed */
    hr_error *fault;     /* the first of the storage's, which a parser would only disguise */
} call;

static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;
static hr_table_parser chosen_parser;

void hr_set_table_callback(hr_table_callback *callback, void *context) {
    pthread_mutex_lock(&parser_lock);
    chosen_parser = (hr_table_parser){callback, context};
    pthread_mutex_unlock(&parser_lock);
}

hr_error *hr_find_table_parser(hr_table_parser *parser) {
    pthread_mutex_lock(&parser_lock);
    *parser = chosen_parser;
    pthread_mutex_unlock(&parser_lock);
    return parser->callback ? NULL
                            : hr_fail(HR_ERROR_ARGUMENT, "outside Python, it needs a parser from "
                                                         "hr_set_table_callback");
}

static hr_error *note_fault(call *c, hr_error *error) {
    if (error && !c->fault && !hr_error_is_skippable(error))
        c->fault = hr_error_copy(error);
    return error;
}

hr_error *hr_table_read(hr_table_call *public, uint64_t offset, void *to, size_t size) {
    call *c = (call *)public;
    return note_fault(c, hr_file_read(&c->table->file, offset, to, size));
}

hr_error *hr_table_add_row_group(hr_table_call *public, int64_t rows, uint64_t bytes) {
    call *c = (call *)public;
    hr_table_file *table = c->table;
    if (c->part || rows < 0 || rows > INT32_MAX)
        return hr_fail(HR_ERROR_DATA, "a row group cannot have %" PRId64 " rows", rows);
    if (!hr_reserve(&table->groups, &table->group_capacity, table->group_count + 1,
                    sizeof(hr_row_group)))
        return note_fault(c, hr_out_of_memory());
    table->groups[table->group_count++] = (hr_row_group){rows, bytes};
    return NULL;
}

static hr_error *check_column(const call *c, const hr_table_column *column) {
    if (!c->part || c->part->column_count == c->public.column_count ||
        column->size < sizeof *column || !hr_dtype_size(column->dtype))
        return hr_fail(HR_ERROR_ARGUMENT, "the parser gave a column that was not asked for");
    if (column->rows != (size_t)c->part->base.samples)
        return hr_fail(HR_ERROR_DATA, "it has %zu rows, but is listed with %" PRId64, column->rows,
                       c->part->base.samples);
    bool fits = column->offsets ? column->offsets[0] >= 0 &&
                                      (size_t)column->offsets[column->rows] <= column->value_count
                                : column->value_count == column->rows;
    for (size_t i = 0; column->offsets && i < column->rows; i++)
        fits &= column->offsets[i] <= column->offsets[i + 1];
    return fits ? NULL : hr_fail(HR_ERROR_DATA, "a column's offsets do not fit its values");
}

static const void *append(char **to, const void *from, size_t bytes) {
    void *copy = *to;
    *to += hr_align(bytes, 8);
    return from ? memcpy(copy, from, bytes) : NULL;
}

hr_error *hr_table_add_column(hr_table_call *public, const hr_table_column *column) {
    call *c = (call *)public;
    HR_TRY(check_column(c, column));
    size_t values = column->value_count * (size_t)hr_dtype_size(column->dtype);
    size_t offsets = column->offsets ? (column->rows + 1) * sizeof(int64_t) : 0;
    size_t nulls = column->is_null ? column->rows : 0;
    hr_block **memory = &c->part->columns[c->part->column_count].memory;
    HR_TRY(note_fault(
        c, hr_pool_take(c->pool, HR_MEMORY_HOST, values + offsets + nulls + 16, NULL, memory)));
    hr_table_column *view = &c->part->columns[c->part->column_count++].view;
    char *to = (*memory)->data;
    *view = *column;
    view->values = append(&to, column->values ? column->values : "", values);
    view->offsets = append(&to, column->offsets, offsets);
    view->is_null = append(&to, column->is_null, nulls);
    c->part->base.bytes += values + offsets + nulls;
    return NULL;
}

static hr_error *call_parser(hr_table_parser parser, const hr_strings *columns, int64_t group,
                             call *c) {
    const char *names[HR_MAX_OUTPUTS];
    for (size_t i = 0; i < columns->count; i++)
        names[i] = hr_strings_at(columns, i);
    c->public = (hr_table_call){sizeof c->public, parser.context,      names, (int)columns->count,
                                c->table->number, c->table->file.size, group};
    hr_error *error = parser.callback(&c->public);
    if (c->fault) {
        hr_error_free(error);
        return c->fault;
    }
    if (!error && c->part && c->part->column_count < c->public.column_count)
        error = hr_fail(HR_ERROR_ARGUMENT, "the parser gave too few columns");
    if (error && c->part)
        error = hr_error_within(error, "row group %" PRId64, group);
    return error ? hr_error_within(error, "%s", c->table->file.path) : NULL;
}

hr_error *hr_list_row_groups(hr_table_parser parser, const hr_strings *columns,
                             hr_table_file *table) {
    static _Atomic uint64_t files;
    table->number = ++files;
    return call_parser(parser, columns, -1, &(call){.table = table});
}

hr_error *hr_read_row_group(hr_table_parser parser, const hr_strings *columns, hr_table_file *table,
                            int64_t group, hr_pool *pool, hr_table_part *part) {
    return call_parser(parser, columns, group, &(call){.table = table, .pool = pool, .part = part});
}
