/* Fails each allocation that the library makes, one in each run. Every run must end in the right
 * batches or in a memory error, and under ASan without a leak. */
#include "scenario.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

static atomic_long countdown;

static bool fails(void) {
    bool is_due = atomic_load(&countdown) > 0 && atomic_fetch_sub(&countdown, 1) == 1;
    if (is_due)
        errno = ENOMEM;
    return is_due;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define WRAP(result, name, failure, parameters, arguments)                                         \
    result __real_##name parameters;                                                               \
    result __wrap_##name parameters {                                                              \
        return fails() ? failure : __real_##name arguments;                                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

WRAP(void *, malloc, NULL, (size_t n), (n))
WRAP(void *, calloc, NULL, (size_t n, size_t size), (n, size))
WRAP(void *, reallocarray, NULL, (void *p, size_t n, size_t size), (p, n, size))
WRAP(char *, strdup, NULL, (const char *s), (s))
WRAP(char *, strndup, NULL, (const char *s, size_t n), (s, n))
WRAP(void *, mmap, MAP_FAILED, (void *p, size_t n, int a, int b, int c, off_t d),
     (p, n, a, b, c, d))
WRAP(int, posix_memalign, ENOMEM, (void **p, size_t alignment, size_t n), (p, alignment, n))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * t, const pthread_attr_t *a, void *(*f)(void *), void *c), (t, a, f, c))

enum { BATCH_SIZE = 4, BATCHES = 3 };

static const scenario scenarios[] = {
    {"readers.file", {TEXT("file_root", "images")}, HR_CPU},
    {"readers.file", {TEXT("file_root", "images"), NUMBER("random_shuffle", 1)}, HR_MIXED},
    {"readers.file", {TEXT("file_list", "list.txt")}, HR_CPU},
    {"readers.webdataset", {TEXT("paths", "images.tar"), TEXT("ext", "jpg;pgm")}, HR_MIXED},
    {"readers.coco",
     {TEXT("annotations_file", "coco.json"), TEXT("file_root", "images/a"),
      NUMBER("pixelwise_masks", 1)},
     HR_CPU},
    {"external_source", {{0}}, HR_MIXED},
};

static bool is_memory_error(hr_error *error) {
    if (error && hr_error_kind_of(error) != HR_ERROR_MEMORY)
        assert_ok(error);
    hr_error_free(error);
    return error;
}

/* A batch that was lost keeps a checksum of 0. */
static void run(const scenario *s, uint32_t checksums[BATCHES]) {
    hr_graph *graph = NULL;
    hr_pipeline *pipeline = NULL;
    hr_pipeline_options options = {sizeof options, BATCH_SIZE, 2, .on_error = HR_SKIP};
    hr_tensor fed[] = {{(void *)jpeg.data, "whole", HR_UINT8, 1, {(int64_t)jpeg.size}},
                       {(void *)jpeg.data, "cut", HR_UINT8, 1, {(int64_t)jpeg.size - 200}}};
    if (!is_memory_error(hr_graph_create(&graph)) && !is_memory_error(define(graph, s)) &&
        !is_memory_error(hr_pipeline_create(graph, &options, &pipeline))) {
        int lost = 0;
        for (int i = 0; i < BATCHES; i++)
            lost += (hr_pipeline_input_name(pipeline, 0) &&
                     is_memory_error(hr_pipeline_feed(pipeline, "source", fed, 2, HR_CPU, NULL))) ||
                    is_memory_error(take_batch(pipeline, &checksums[i]));
        assert_in_range(lost, 0, 1);
    }
    hr_pipeline_destroy(pipeline);
    hr_graph_destroy(graph);
}

static void any_allocation_may_fail(void **state) {
    for (const scenario *s = scenarios; s < scenarios + HR_COUNT_OF(scenarios); s++) {
        uint32_t expected[BATCHES] = {0};
        run(s, expected);
        long failing = 0, recoveries = 0;
        do {
            uint32_t checksums[BATCHES] = {0};
            countdown = ++failing;
            run(s, checksums);
            for (int i = 0; i < BATCHES; i++)
                assert_true(expected[i] && (!checksums[i] || checksums[i] == expected[i]));
            recoveries += !checksums[0] && checksums[BATCHES - 1];
        } while (atomic_exchange(&countdown, 0) <= 0);
        assert_true(failing > 50 && recoveries > 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, make_files, remove_files);
}
