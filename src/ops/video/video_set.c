#include "ops/video/video_set.h"

#include "base/sizes.h"
#include "storage/address.h"
#include "storage/queue.h"

#include <stdlib.h>

const hr_parameter hr_video_root = HR_PARAMETER(
    STRING, "file_root",
    "The folder to read, with a subfolder for each class. With `filenames` or `file_list`, what "
    "their paths are relative to. It may be a zip archive, or a folder in one.");
const hr_parameter hr_video_list =
    HR_PARAMETER(STRING, "file_list",
                 "A text file whose lines have a path, a label, and perhaps the start and the end "
                 "of the part to "
                 "read. Without `file_root`, the paths are relative to the working directory.");
const hr_parameter hr_video_files =
    HR_PARAMETER(STRING, "filenames", "The paths to read.", .max_count = HR_ANY_COUNT);
const hr_parameter hr_video_labels = HR_PARAMETER(
    INT, "labels",
    "A label for each of `filenames`, or an empty list for their indices. Without it, `filenames` "
    "gives no labels.",
    .max_count = HR_ANY_COUNT, .min = INT32_MIN, .max = INT32_MAX);

/* One request brings all of a short video from an object store, or a long one's tables. */
enum { FIRST_REQUEST_BYTES = 1 << 20 };

/* Programs written for DALI may pass its defaults, which are empty. */
static bool names(const hr_call *call, const hr_parameter *parameter) {
    return parameter == &hr_video_files ? hr_count(call, parameter) : *hr_string(call, parameter);
}

hr_error *hr_check_video_set(const hr_call *call) {
    bool has_files = names(call, &hr_video_files), has_list = names(call, &hr_video_list);
    int labels = hr_count(call, &hr_video_labels), files = hr_count(call, &hr_video_files);
    if (!has_files && !has_list && !names(call, &hr_video_root))
        return hr_fail(HR_ERROR_ARGUMENT, "give `file_root`, `file_list` or `filenames`");
    if (has_files && has_list)
        return hr_exclusive(call, &hr_video_files, &hr_video_list);
    if (labels && labels != files)
        return hr_fail(HR_ERROR_ARGUMENT, "there are %d `labels` for %d `filenames`", labels,
                       files);
    return NULL;
}

bool hr_video_set_has_labels(const hr_call *call) {
    return !names(call, &hr_video_files) || hr_given(call, &hr_video_labels);
}

int32_t hr_video_label(const hr_call *call, const hr_video_set *set, size_t index) {
    if (set->catalog.labels)
        return set->catalog.labels[index];
    return hr_count(call, &hr_video_labels)
               ? (int32_t)hr_number_at(call, &hr_video_labels, (int)index)
               : (int32_t)index;
}

static hr_error *scan_folder(hr_video_set *set, hr_strings *warnings) {
    static const char *const extensions[] = {"mp4", "m4v", "mov",  "3gp", "mkv",  "webm", "avi",
                                             "ts",  "mts", "m2ts", "mpg", "mpeg", "flv"};
    static const hr_strings every_class;
    hr_strings patterns = {0};
    hr_error *error = NULL;
    for (size_t i = 0; !error && i < HR_COUNT_OF(extensions); i++)
        error = hr_strings_add(&patterns, "*.%s", extensions[i]);
    if (!error)
        error = hr_root_scan(&set->root, &set->catalog,
                             (hr_folder_scan){&patterns, &every_class, false, &set->reader.classes,
                                              &set->reader.left_out, warnings});
    hr_strings_free(&patterns);
    return error;
}

static void fingerprint_videos(hr_video_set *set) {
    const hr_catalog *catalog = &set->catalog;
    for (size_t i = 0; i < set->paths->count; i++) {
        hr_fingerprint(&set->reader, hr_strings_at(set->paths, i),
                       catalog->labels ? catalog->labels[i] : 0);
        for (int side = 0; catalog->ranges && side < 2; side++)
            hr_fingerprint(&set->reader, "", llround(1000 * catalog->ranges[i][side]));
    }
}

hr_error *hr_create_video_set(const hr_call *call, hr_setup setup, hr_video_set **result) {
    const char *root = hr_string(call, &hr_video_root), *list = hr_string(call, &hr_video_list);
    hr_video_set *set = *result = calloc(1, sizeof *set);
    if (!set)
        return hr_out_of_memory();
    HR_TRY(hr_find_video_table(&(const hr_video_table *){NULL}));
    HR_TRY(hr_root_open(&set->root, setup.directory, root, strlen(root)));
    set->paths = &set->catalog.paths;
    if (names(call, &hr_video_files))
        set->paths = hr_string_list(call, &hr_video_files);
    else
        HR_TRY(*list ? hr_catalog_read_ranges(&set->catalog, list)
                     : scan_folder(set, setup.warnings));
    const hr_strings *others = &set->reader.left_out.names;
    if (!set->paths->count)
        return hr_fail(HR_ERROR_DATA, "no videos were found in %s%s%s", *list ? list : root,
                       others->count ? ", but only other files, such as " : "",
                       others->count ? hr_strings_at(others, 0) : "");
    fingerprint_videos(set);
    set->reader.versions = calloc(set->paths->count, sizeof *set->reader.versions);
    return set->reader.versions ? NULL : hr_out_of_memory();
}

void hr_destroy_video_set(void *state) {
    hr_video_set *set = state;
    hr_reader_free(&set->reader);
    hr_catalog_free(&set->catalog);
    hr_root_free(&set->root);
    free(set->first_samples);
    free(set);
}

hr_error *hr_with_video_of_set(const hr_call *call, const hr_video_set *set, size_t index,
                               hr_use_video *use, void *context) {
    hr_sample_file found;
    HR_TRY(hr_root_locate(call, &set->root, index, hr_strings_at(set->paths, index), &found));
    if (found.is_in_zip) {
        hr_bytes bytes;
        HR_TRY(hr_load_member(call, &found, &bytes));
        return hr_with_video_bytes(call, bytes, use, context);
    }
    hr_file file;
    hr_read_buffer buffer = {0};
    HR_TRY(hr_file_open_holding(call->directory, found.path,
                                hr_is_address(found.path) ? FIRST_REQUEST_BYTES : 0,
                                hr_call_allocator(call), &file));
    file.buffer = &buffer;
    hr_error *error = hr_check_unchanged(call, index, &file);
    error = error ? error : hr_with_video(call, &file, use, context);
    hr_file_close(&file);
    free(buffer.memory);
    return error;
}

typedef struct census {
    const hr_call *call;
    hr_video_set *set;
    hr_count_clips *count;
    const void *context;
    hr_error **failures; /* for each video, if bad ones are skipped */
} census;

/* One video's turn in the census, which has no workspace to take memory from. */
typedef struct visit {
    census *all;
    size_t index;
    void **blocks;
    size_t block_count, block_capacity;
} visit;

static hr_error *allocate_for_visit(const void *context, size_t bytes, void **data) {
    visit *v = (visit *)context;
    if (!hr_reserve(&v->blocks, &v->block_capacity, v->block_count + 1, sizeof(void *)) ||
        !(*data = malloc(bytes + 1)))
        return hr_out_of_memory();
    v->blocks[v->block_count++] = *data;
    return NULL;
}

static hr_error *count_visited(const hr_call *call, hr_open_video *video, void *context) {
    const visit *v = context;
    const census *all = v->all;
    all->set->first_samples[v->index + 1] = all->count(call, &video->facts, v->index, all->context);
    return NULL;
}

static hr_error *visit_video(void *context, int index, int worker) {
    census *all = context;
    visit v = {all, (size_t)index};
    hr_tensor output = {0};
    hr_call call = *all->call;
    call.state = all->set;
    call.outputs[0] = &output;
    call.memory = &(hr_allocator){allocate_for_visit, &v};
    hr_error *error = hr_with_video_of_set(&call, all->set, v.index, count_visited, &v);
    if (error && output.source && !strstr(hr_error_message(error), output.source))
        error = hr_error_within(error, "%s", output.source);
    while (v.block_count)
        free(v.blocks[--v.block_count]);
    free(v.blocks);
    return all->failures ? hr_keep_if_skippable(error, &all->failures[index]) : error;
}

static hr_error *add_up(const census *all, hr_setup setup) {
    hr_video_set *set = all->set;
    size_t short_ones = 0;
    const char *example = NULL;
    for (size_t i = 0; i < set->paths->count; i++) {
        const char *path = hr_strings_at(set->paths, i);
        hr_error *failure = all->failures ? all->failures[i] : NULL;
        if (failure) {
            all->failures[i] = NULL;
            HR_TRY(hr_skips_add(setup.skips, -1, 0, path, failure));
        } else if (!set->first_samples[i + 1]) {
            example = short_ones++ ? example : path;
            HR_TRY(hr_leave_out(&set->reader.left_out, path, "", ""));
        }
        hr_fingerprint(&set->reader, "", set->first_samples[i + 1]);
        set->first_samples[i + 1] += set->first_samples[i];
    }
    if (!set->first_samples[set->paths->count])
        return hr_fail(HR_ERROR_DATA, "no clips were found: every video is bad or too short");
    return short_ones ? hr_strings_add(setup.warnings,
                                       "%zu video(s), such as %s, are too short for a clip, and "
                                       "were left out",
                                       short_ones, example)
                      : NULL;
}

hr_error *hr_count_all_clips(const hr_call *call, hr_setup setup, hr_video_set *set,
                             hr_count_clips *count, const void *context) {
    size_t videos = set->paths->count;
    if (videos > INT32_MAX)
        return hr_fail(HR_ERROR_DATA, "there are too many videos to open them all");
    census all = {call, set, count, context,
                  setup.skips ? calloc(videos, sizeof(hr_error *)) : NULL};
    set->first_samples = calloc(videos + 1, sizeof *set->first_samples);
    hr_error *error = !set->first_samples || (setup.skips && !all.failures)
                          ? hr_out_of_memory()
                          : hr_io_for_each(HR_IO_SAMPLES, (int)videos, visit_video, &all);
    error = error ? error : add_up(&all, setup);
    for (size_t i = 0; all.failures && i < videos; i++)
        hr_error_free(all.failures[i]);
    free(all.failures);
    return error;
}

size_t hr_find_video(const hr_video_set *set, int64_t sample) {
    size_t low = 0;
    for (size_t high = set->paths->count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (set->first_samples[middle + 1] <= sample)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
