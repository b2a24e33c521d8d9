#include "streaming/table_call.h"

#include "base/sizes.h"
#include "storage/queue.h"
#include "tensor/tensor.h"

#include <inttypes.h>
#include <pthread.h>

/* One thread copies from the page cache, or one connection fetches, too slowly for a GPU. */
enum { LOAD_PIECE_BYTES = 8 << 20 };

/* What hr_table_load has read last. */
typedef struct loaded {
    hr_block *memory; /* or NULL */
    uint64_t offset;
    size_t size;
    bool is_counted; /* in the part's bytes */
} loaded;

typedef struct call {
    hr_table_call public;
    hr_table_file *table;
    hr_pool *pool;
    hr_table_part *part; /* NULL while row groups are listed */
    hr_error *fault;     /* the first of the storage's, which a parser would only disguise */
    loaded loaded;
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

static hr_error *load_piece(void *context, int piece, int worker) {
    const call *c = context;
    const size_t start = (size_t)piece * LOAD_PIECE_BYTES, left = c->loaded.size - start;
    return hr_file_read(&c->table->file, c->loaded.offset + start,
                        (char *)c->loaded.memory->data + start,
                        left < LOAD_PIECE_BYTES ? left : LOAD_PIECE_BYTES);
}

hr_error *hr_table_load(hr_table_call *public, uint64_t offset, size_t size, const void **bytes) {
    call *c = (call *)public;
    if (!c->part)
        return hr_fail(HR_ERROR_ARGUMENT, "nothing can be loaded while row groups are listed");
    HR_TRY(hr_file_check_range(&c->table->file, offset, size));
    hr_block_release(c->loaded.memory);
    c->loaded = (loaded){NULL, offset, size};
    HR_TRY(note_fault(c, hr_pool_take(c->pool, HR_MEMORY_HOST, size + 1, NULL, &c->loaded.memory)));
    *bytes = c->loaded.memory->data;
    const int pieces = (int)((size + LOAD_PIECE_BYTES - 1) / LOAD_PIECE_BYTES);
    return note_fault(c, hr_io_for_each(HR_IO_BLOCKS, pieces, load_piece, c));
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

static const int64_t *ends_of(const hr_table_column *column) {
    return column->ends ? column->ends : column->offsets + 1;
}

static hr_error *check_column(const call *c, const hr_table_column *column) {
    if (!c->part || c->part->column_count == c->public.column_count ||
        column->size < sizeof *column || !hr_dtype_size(column->dtype))
        return hr_fail(HR_ERROR_ARGUMENT, "the parser gave a column that was not asked for");
    if (column->rows != (size_t)c->part->base.samples)
        return hr_fail(HR_ERROR_DATA, "it has %zu rows, but is listed with %" PRId64, column->rows,
                       c->part->base.samples);
    bool fits = column->offsets || column->value_count == column->rows;
    const int64_t *ends = column->offsets ? ends_of(column) : NULL;
    for (size_t i = 0; ends && i < column->rows; i++)
        fits &= column->offsets[i] >= 0 && column->offsets[i] <= ends[i] &&
                (size_t)ends[i] <= column->value_count;
    return fits ? NULL : hr_fail(HR_ERROR_DATA, "a column's offsets do not fit its values");
}

static const void *append(char **to, const void *from, size_t bytes) {
    void *copy = *to;
    *to += hr_align(bytes, 8);
    return from ? memcpy(copy, from, bytes) : NULL;
}

static bool lies_in(const loaded *l, const void *values, size_t bytes) {
    return l->memory && bytes <= l->size &&
           (uintptr_t)values - (uintptr_t)l->memory->data <= l->size - bytes;
}

hr_error *hr_table_add_column(hr_table_call *public, const hr_table_column *column) {
    call *c = (call *)public;
    HR_TRY(check_column(c, column));
    const size_t values = column->value_count * (size_t)hr_dtype_size(column->dtype);
    const bool is_loaded = lies_in(&c->loaded, column->values, values);
    const size_t copied = is_loaded ? 0 : values, nulls = column->is_null ? column->rows : 0;
    const size_t offsets = column->offsets ? column->rows * sizeof(int64_t) : 0;
    const size_t bytes = copied + 2 * offsets + nulls;
    hr_kept_column *kept = &c->part->columns[c->part->column_count];
    HR_TRY(note_fault(c, hr_pool_take(c->pool, HR_MEMORY_HOST, bytes + 16, NULL, &kept->copies)));
    c->part->column_count++;
    char *to = kept->copies->data;
    kept->view = *column;
    if (is_loaded)
        kept->loaded = hr_block_retain(c->loaded.memory);
    else
        kept->view.values = append(&to, column->values ? column->values : "", values);
    kept->view.offsets = append(&to, column->offsets, offsets);
    kept->view.ends = append(&to, column->offsets ? ends_of(column) : NULL, offsets);
    kept->view.is_null = append(&to, column->is_null, nulls);
    c->part->base.bytes += bytes + (is_loaded && !c->loaded.is_counted ? c->loaded.size : 0);
    c->loaded.is_counted |= is_loaded;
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
    hr_block_release(c->loaded.memory);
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
