#include "streaming/archive_parts.h"

#include "formats/oddities.h"
#include "storage/local.h"
#include "storage/sequential.h"
#include "storage/waiting.h"

#include <stdlib.h>
#include <unistd.h>

enum { USUAL_PART_BYTES = 8 << 20, SMALLEST_GROUP = 16, SMALLEST_PART_BYTES = 4096 };

typedef struct source {
    hr_part_source base;
    hr_streamed_archives given; /* pointing to the copies below */
    hr_strings paths, extensions;
    hr_components components;
    pthread_mutex_t lock;
    hr_file_version *versions; /* of each archive, as it was first read */
    hr_oddities warned_of;     /* only its counts are used */
} source;

typedef struct cursor {
    hr_sequential *input;
    /* The last part, whose bytes from `cut` on belong to a sample that was not yet whole. */
    hr_archive_part *last;
    uint64_t cut;
    hr_incomplete_samples incomplete;
} cursor;

bool hr_is_compressed_archive(const hr_archive_format *format, hr_bytes start) {
    if (!hr_looks_compressed(start))
        return false;
    /* A plain TFRecord file starts with a length, which may happen to look like a signature. */
    hr_file file = hr_file_in_memory("", (hr_file_part){0, hr_bytes_at_most(start, 512)});
    file.goes_on = true;
    hr_archive archive = {0};
    hr_error *error = format->scan(&file, &archive);
    bool is_compressed = error && !hr_would_block(error) && !archive.count;
    hr_error_free(error);
    hr_archive_free(&archive);
    return is_compressed;
}

static hr_error *open_archive(source *s, size_t archive, cursor *c) {
    const char *path = hr_strings_at(&s->paths, archive);
    hr_error *error = hr_sequential_open(s->given.directory, path, &c->input);
    hr_file_version *first = &s->versions[archive];
    pthread_mutex_lock(&s->lock);
    bool was_read = first->is_known;
    if (!error && !was_read)
        *first = hr_sequential_file(c->input)->version;
    pthread_mutex_unlock(&s->lock);
    if (error)
        return was_read && hr_error_is_skippable(error) ? hr_error_as(HR_ERROR_STORAGE, error)
                                                        : error;
    HR_TRY(hr_file_check_version(hr_sequential_file(c->input), first));
    return hr_is_compressed_archive(s->given.format, hr_sequential_start(c->input))
               ? hr_sequential_inflate(c->input)
               : NULL;
}

/* Gives the part what the last one left over, and the next bytes. */
static hr_error *fill_part(cursor *c, hr_part_request request, hr_archive_part *part) {
    const hr_file_part *last = c->last ? &c->last->file.held : &(hr_file_part){0, {(uint8_t *)""}};
    hr_bytes left_over = hr_bytes_after(last->bytes, c->cut - last->offset);
    if (left_over.size > HR_MAX_RECORD_BYTES)
        return hr_fail(HR_ERROR_DATA, "%s has a sample over the limit of 2 GiB", part->file.path);
    /* Doubling keeps a very large sample from being copied many times. */
    size_t size = request.bytes > left_over.size ? request.bytes : left_over.size, count;
    size = hr_align(size > SMALLEST_PART_BYTES ? size : SMALLEST_PART_BYTES, 512);
    size = size < hr_sequential_room(c->input) ? size : hr_sequential_room(c->input);
    HR_TRY(hr_pool_take(request.pool, HR_MEMORY_HOST, left_over.size + size, NULL, &part->memory));
    uint8_t *data = (uint8_t *)part->memory->data;
    hr_error *error =
        hr_sequential_read(c->input, mempcpy(data, left_over.data, left_over.size), size, &count);
    part->base.bytes = left_over.size + count;
    part->file =
        hr_file_in_memory(part->file.path, (hr_file_part){c->cut, {data, part->base.bytes}});
    part->file.goes_on = error || hr_sequential_room(c->input);
    return error;
}

/* Lists the whole samples. `fault` takes what is wrong with the data, unless it has something. */
static hr_error *find_samples(const source *s, cursor *c, hr_archive_part *part, hr_error **fault) {
    const hr_archive_format *format = s->given.format;
    hr_archive *archive = &part->archive;
    hr_error *error = part->memory ? format->scan(&part->file, archive) : NULL;
    if (error && !hr_would_block(error) && !hr_error_is_skippable(error))
        return error;
    bool is_damaged = error && !hr_would_block(error);
    hr_error_free(is_damaged && !*fault ? NULL : error);
    *fault = is_damaged && !*fault ? error : *fault;
    part->base.is_last = *fault || !part->file.goes_on || archive->ignores_rest;
    archive->lacks_end &= part->base.is_last;
    bool is_whole = part->base.is_last && !c->cut;
    if (!part->base.is_last)
        c->cut = format->cut(archive, c->cut);
    if (!s->given.components)
        return NULL;
    error = hr_group_samples(archive, &s->components, is_whole ? NULL : &c->incomplete);
    return error ? hr_error_within(error, "%s", part->file.path) : NULL;
}

static void keep_new(hr_oddity *found, hr_oddity *warned_of) {
    found->count = warned_of->count ? 0 : found->count;
    warned_of->count += found->count;
}

static hr_error *warn(source *s, hr_sample_stream *stream, const hr_archive_part *part) {
    hr_oddities found = {0};
    hr_add_oddities(&found, part->file.path, &part->archive);
    pthread_mutex_lock(&s->lock);
    keep_new(&found.open_ended, &s->warned_of.open_ended);
    keep_new(&found.zero_filled, &s->warned_of.zero_filled);
    keep_new(&found.lost, &s->warned_of.lost);
    pthread_mutex_unlock(&s->lock);
    hr_strings warnings = {0};
    hr_error *error = hr_warn_of_oddities(&found, "at least ", &warnings);
    for (size_t i = 0; !error && i < warnings.count; i++)
        error = hr_stream_note(stream, NULL, hr_strings_at(&warnings, i));
    hr_strings_free(&warnings);
    return error;
}

static hr_error *make_part(source *s, cursor *c, hr_part_request request, hr_archive_part *part) {
    hr_error *fault = c->input ? NULL : open_archive(s, request.archive, c);
    if (!fault)
        fault = fill_part(c, request, part);
    if (fault && !hr_error_is_skippable(fault))
        return fault;
    hr_error *error = find_samples(s, c, part, &fault);
    if (!error && fault && !s->given.skips_damage)
        return fault;
    if (!error && fault)
        error = hr_stream_note(request.stream, part->file.path, hr_error_message(fault));
    hr_error_free(fault);
    size_t width = s->given.components ? s->extensions.count : 1;
    part->base.samples = (int64_t)(part->archive.count / width);
    return error ? error : warn(s, request.stream, part);
}

static void destroy_part(hr_part *base) {
    hr_archive_part *part = (hr_archive_part *)base;
    hr_archive_free(&part->archive);
    hr_block_release(part->memory);
    free(part);
}

static hr_error *read_part(hr_part_source *base, hr_part_request request, hr_part **result) {
    source *s = (source *)base;
    cursor *c = *request.cursor ? *request.cursor : (*request.cursor = calloc(1, sizeof *c));
    hr_archive_part *part = c ? malloc(sizeof *part) : NULL;
    if (!part)
        return hr_out_of_memory();
    int64_t first_sample = c->last ? c->last->base.first_sample + c->last->base.samples : 0;
    *part = (hr_archive_part){{2, destroy_part, first_sample},
                              .file.path = hr_strings_at(&s->paths, request.archive)};
    hr_error *error = make_part(s, c, request, part);
    if (error) {
        destroy_part(&part->base);
        return error;
    }
    hr_part_release((hr_part *)c->last);
    c->last = part;
    *result = &part->base;
    return NULL;
}

static void close_cursor(void *place) {
    cursor *c = place;
    if (!c)
        return;
    hr_sequential_close(c->input);
    hr_part_release((hr_part *)c->last);
    hr_incomplete_samples_free(&c->incomplete);
    free(c);
}

static const char *name_archive(const hr_part_source *base, size_t archive) {
    return hr_strings_at(&((const source *)base)->paths, archive);
}

static void destroy_source(hr_part_source *base) {
    source *s = (source *)base;
    if (s->given.directory >= 0)
        close(s->given.directory);
    hr_strings_free(&s->paths);
    hr_strings_free(&s->extensions);
    free(s->versions);
    free(s);
}

static hr_error *copy_arguments(source *s, hr_streamed_archives given) {
    HR_TRY(hr_duplicate_directory(given.directory, &s->given.directory));
    HR_TRY(hr_strings_add_all(&s->paths, given.paths));
    if (given.components) {
        s->components = *given.components;
        s->components.extensions = &s->extensions;
        s->given.components = &s->components;
        HR_TRY(hr_strings_add_all(&s->extensions, given.components->extensions));
    }
    s->given.paths = &s->paths;
    return (s->versions = calloc(s->paths.count + 1, sizeof *s->versions)) ? NULL
                                                                           : hr_out_of_memory();
}

hr_error *hr_create_archive_parts(hr_streamed_archives archives, hr_part_source **result) {
    source *s = malloc(sizeof *s);
    if (!s)
        return hr_out_of_memory();
    int group_size =
        hr_clamp((int)(archives.window_bytes / USUAL_PART_BYTES), SMALLEST_GROUP, HR_LARGEST_GROUP);
    *s = (source){
        {archives.paths->count, group_size, read_part, close_cursor, name_archive, destroy_source},
        archives,
        .lock = PTHREAD_MUTEX_INITIALIZER};
    hr_error *error = copy_arguments(s, archives);
    if (error)
        destroy_source(&s->base);
    else
        *result = &s->base;
    return error;
}
