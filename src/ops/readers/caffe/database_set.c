#include "ops/readers/caffe/database_set.h"

#include "formats/caffe/lmdb.h"
#include "storage/address.h"
#include "storage/queue.h"

#include <stdlib.h>
#include <sys/stat.h>

const hr_parameter hr_database_paths =
    HR_PARAMETER(STRING, "path", "The databases: each a folder with a data.mdb, or that file.",
                 HR_REQUIRED, .max_count = HR_ANY_COUNT);
const hr_parameter hr_image_available =
    HR_PARAMETER(BOOL, "image_available", "The records have an image, which is the first output.",
                 .initial = HR_NUMBERS(1), .adds_outputs = 1);

/* A reader keeps this many databases open. It opens the others for each sample. */
enum { MOST_KEPT_OPEN = 32 };

typedef struct database {
    const char *name; /* as the user gave it */
    hr_text path;
    hr_file file;
    hr_lmdb lmdb;
    size_t first_sample;
    hr_error *failure;
} database;

typedef struct database_set {
    hr_reader reader;
    int directory;
    size_t count;
    database databases[];
} database_set;

/* An address cannot be asked whether it is a folder, so its name decides. A query, such as a
 * signature, stays at the end. */
static void find_data_file(const char *name, hr_text *path) {
    bool has_query = hr_is_address(name) && strncmp(name, "http", 4) == 0;
    int length = (int)(has_query ? strcspn(name, "?") : strlen(name));
    struct stat status;
    bool is_file = !hr_is_address(name) && stat(name, &status) == 0
                       ? !S_ISDIR(status.st_mode)
                       : length >= 4 && strncmp(name + length - 4, ".mdb", 4) == 0;
    const char *rest = !length || name[length - 1] == '/' ? "data.mdb" : "/data.mdb";
    hr_text_append(path, "%.*s%s%s", length, name, is_file ? "" : rest, name + length);
}

static hr_error *scan_database(void *context, int number, int worker) {
    database_set *set = context;
    database *d = &set->databases[number];
    find_data_file(d->name, &d->path);
    if (d->path.failed)
        return hr_out_of_memory();
    if ((d->failure = hr_file_open_at(set->directory, d->path.data, &d->file)))
        return NULL;
    d->file.is_watched = true;
    d->failure = hr_lmdb_scan(&d->file, &d->lmdb);
    if (number >= hr_min(MOST_KEPT_OPEN, hr_descriptor_limit() / 8))
        hr_file_close(&d->file);
    return NULL;
}

/* The fingerprint takes keys and sizes, so it stays the same when a database is compacted. */
static hr_error *take_in(database_set *set, database *d, hr_skips *skips) {
    hr_error *failure = d->failure;
    d->failure = NULL;
    if (failure && !(skips && hr_error_is_skippable(failure)))
        return failure;
    for (size_t i = 0; i < d->lmdb.keys.count; i++)
        hr_fingerprint(&set->reader, hr_strings_at(&d->lmdb.keys, i), d->lmdb.values[i].size);
    return failure ? hr_skips_add(skips, -1, 0, d->name, failure) : NULL;
}

hr_error *hr_create_database_set(const hr_call *call, hr_setup setup, void **state) {
    const hr_strings *names = hr_string_list(call, &hr_database_paths);
    database_set *set = *state = calloc(1, sizeof *set + names->count * sizeof(database));
    if (!set)
        return hr_out_of_memory();
    set->directory = setup.directory;
    for (; set->count < names->count; set->count++)
        set->databases[set->count] =
            (database){hr_strings_at(names, set->count), .file.descriptor = -1};
    HR_TRY(hr_io_for_each(HR_IO_SAMPLES, (int)set->count, scan_database, set));
    size_t samples = 0;
    for (database *d = set->databases; d < set->databases + set->count; d++) {
        HR_TRY(take_in(set, d, setup.skips));
        d->first_sample = samples;
        samples += d->lmdb.keys.count;
    }
    if (samples)
        return hr_start_reader(call, setup, (int64_t)samples, &set->reader);
    if (setup.skips && setup.skips->count)
        return hr_fail(HR_ERROR_DATA, "no sample could be read: %s",
                       hr_error_message(setup.skips->items->reason));
    return hr_fail(HR_ERROR_DATA, "no samples were found in %s",
                   set->count == 1 ? set->databases->name : "the databases");
}

void hr_destroy_database_set(void *state) {
    database_set *set = state;
    for (database *d = set->databases; d < set->databases + set->count; d++) {
        hr_file_close(&d->file);
        hr_lmdb_free(&d->lmdb);
        hr_text_free(&d->path);
        hr_error_free(d->failure);
    }
    hr_reader_free(&set->reader);
    free(set);
}

/* Finds the last database that starts at or before `sample`, and so passes over empty ones. */
static const database *find_database(const database_set *set, size_t sample) {
    size_t low = 0;
    for (size_t high = set->count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(set->databases[middle].first_sample <= sample ? &low : &high) = middle;
    }
    return &set->databases[low];
}

hr_error *hr_read_from_database_set(const hr_call *call, hr_bytes *record) {
    size_t sample;
    HR_TRY(hr_choose_sample(call, &sample));
    const database *d = find_database(call->state, sample);
    size_t index = sample - d->first_sample;
    HR_TRY(hr_set_source(call, 0, "%s at key %s", d->name, hr_strings_at(&d->lmdb.keys, index)));
    return hr_lmdb_load(&d->file, &d->lmdb, index, hr_call_allocator(call), record);
}

hr_error *hr_peek_into_database_set(const hr_call *call, const void *state, hr_allocator allocator,
                                    hr_bytes *record) {
    const database *d = find_database(state, 0);
    return hr_lmdb_load(&d->file, &d->lmdb, 0, allocator, record);
}

void hr_give_output(const hr_call *call, int index, hr_tensor array) {
    array.source = call->outputs[index]->source;
    *call->outputs[index] = array;
}
