#include "streaming/table_parts.h"

#include "storage/local.h"
#include "storage/queue.h"
#include "streaming/table_call.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct place {
    hr_table_file *table;
    int64_t group, first_row;
} place;

typedef struct source {
    hr_part_source base;
    hr_table_parser parser;
    hr_strings paths, columns;
    int directory;
    bool skips_damage;
    hr_table_file *tables; /* for each path */
    place *places;         /* for each row group of them all */
    int64_t *row_counts;
} source;

static void destroy_part(hr_part *base) {
    hr_table_part *part = (hr_table_part *)base;
    for (int i = 0; i < part->column_count; i++) {
        hr_block_release(part->columns[i].loaded);
        hr_block_release(part->columns[i].copies);
    }
    hr_error_free(part->damage);
    free(part);
}

static hr_error *read_part(hr_part_source *base, hr_part_request request, hr_part **result) {
    source *s = (source *)base;
    place at = s->places[request.archive];
    hr_table_part *part = calloc(1, sizeof *part + s->columns.count * sizeof *part->columns);
    if (!part)
        return hr_out_of_memory();
    part->base = (hr_part){1, destroy_part, 0, s->row_counts[request.archive], .is_last = true};
    part->path = at.table->file.path;
    part->first_row = at.first_row;
    hr_error *error = hr_keep_if_skippable(
        hr_read_row_group(s->parser, &s->columns, at.table, at.group, request.pool, part),
        &part->damage);
    if (error)
        destroy_part(&part->base);
    else
        *result = &part->base;
    return error;
}

static void close_nothing(void *cursor) {
}

static const char *name_file(const hr_part_source *base, size_t archive) {
    return ((const source *)base)->places[archive].table->file.path;
}

static void destroy_source(hr_part_source *base) {
    source *s = (source *)base;
    for (size_t i = 0; s->tables && i < s->paths.count; i++) {
        free(s->tables[i].groups);
        hr_error_free(s->tables[i].failure);
    }
    if (s->directory >= 0)
        close(s->directory);
    hr_strings_free(&s->paths);
    hr_strings_free(&s->columns);
    free(s->tables);
    free(s->places);
    free(s->row_counts);
    free(s);
}

static hr_error *list_file(void *context, int index, int worker) {
    source *s = context;
    hr_table_file *table = &s->tables[index];
    hr_error *error =
        hr_file_open_at(s->directory, hr_strings_at(&s->paths, (size_t)index), &table->file);
    table->file.is_watched = true;
    if (!error)
        error = hr_list_row_groups(s->parser, &s->columns, table);
    hr_file_close(&table->file);
    return s->skips_damage ? hr_keep_if_skippable(error, &table->failure) : error;
}

/* Lists the row groups that have rows, and chooses how many make a window. */
static hr_error *list_places(source *s, size_t window_bytes) {
    size_t most = 1;
    uint64_t bytes = 1;
    for (size_t i = 0; i < s->paths.count; i++)
        most += s->tables[i].group_count;
    if (!(s->places = calloc(most, sizeof(place))) ||
        !(s->row_counts = calloc(most, sizeof(int64_t))))
        return hr_out_of_memory();
    for (hr_table_file *table = s->tables; table < s->tables + s->paths.count; table++) {
        int64_t row = 0;
        for (size_t g = 0; g < table->group_count; row += table->groups[g++].rows) {
            bytes = table->groups[g].bytes > bytes ? table->groups[g].bytes : bytes;
            s->places[s->base.archive_count] = (place){table, (int64_t)g, row};
            s->row_counts[s->base.archive_count] = table->groups[g].rows;
            s->base.archive_count += table->groups[g].rows > 0;
        }
    }
    uint64_t fitting = window_bytes / bytes;
    s->base.group_size = fitting > HR_LARGEST_GROUP ? HR_LARGEST_GROUP : fitting ? (int)fitting : 1;
    return NULL;
}

static hr_error *fill_source(source *s, hr_streamed_tables given) {
    HR_TRY(hr_find_table_parser(&s->parser));
    HR_TRY(hr_duplicate_directory(given.directory, &s->directory));
    HR_TRY(hr_strings_add_all(&s->paths, given.paths));
    HR_TRY(hr_strings_add_all(&s->columns, given.columns));
    if (!(s->tables = calloc(s->paths.count + 1, sizeof *s->tables)))
        return hr_out_of_memory();
    HR_TRY(hr_io_for_each(HR_IO_SAMPLES, (int)s->paths.count, list_file, s));
    for (hr_table_file *table = s->tables; table < s->tables + s->paths.count; table++) {
        hr_error *failure = table->failure;
        table->failure = NULL;
        if (failure)
            HR_TRY(hr_skips_add(given.skips, -1, 0, table->file.path, failure));
    }
    return list_places(s, given.window_bytes);
}

hr_error *hr_create_table_parts(hr_streamed_tables tables, hr_part_source **result) {
    source *s = malloc(sizeof *s);
    if (!s)
        return hr_out_of_memory();
    *s = (source){{0, 1, read_part, close_nothing, name_file, destroy_source},
                  .directory = -1,
                  .skips_damage = tables.skips};
    hr_error *error = fill_source(s, tables);
    if (error)
        destroy_source(&s->base);
    else
        *result = &s->base;
    return error;
}

const int64_t *hr_table_row_counts(const hr_part_source *base) {
    return ((const source *)base)->row_counts;
}
