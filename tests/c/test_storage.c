/* Reading ahead and streaming, with several lanes, jumps and early ends, for the sanitizers. */
#include "scenario.h"

#include <stdatomic.h>
#include <unistd.h>

static atomic_int delay_microseconds, reads_under_way;

ssize_t __real_pread(int descriptor, void *to, size_t size, off_t offset);
ssize_t __wrap_pread(int descriptor, void *to, size_t size, off_t offset) {
    reads_under_way++;
    usleep((useconds_t)delay_microseconds);
    ssize_t count = __real_pread(descriptor, to, size, offset);
    reads_under_way--;
    return count;
}

enum { BATCH_SIZE = 4, BATCHES = 24 };

#define TARS                                                                                       \
    {"paths", .strings = (const char *[]){"images.{tar,tar,tar}"}, .count = 1},                    \
        TEXT("ext", "jpg;pgm")

static const scenario scenarios[] = {
    {"readers.file", {TEXT("file_root", "images"), NUMBER("random_shuffle", 1)}, HR_MIXED},
    {"readers.webdataset", {TARS, NUMBER("random_shuffle", 1)}, HR_CPU},
    {"readers.webdataset", {TARS, NUMBER("stream", 1), NUMBER("window_bytes", 4096)}, HR_CPU},
    {"readers.webdataset",
     {TARS, NUMBER("stream", 1), NUMBER("random_shuffle", 1), NUMBER("num_shards", 2)},
     HR_MIXED},
};

static hr_pipeline *start(const scenario *s) {
    hr_graph *graph;
    hr_pipeline *pipeline;
    hr_pipeline_options options = {sizeof options, BATCH_SIZE, 2, .prefetch_depth = 3,
                                   .on_error = HR_ALWAYS_SKIP};
    assert_ok(hr_graph_create(&graph));
    assert_ok(define(graph, s));
    assert_ok(hr_pipeline_create(graph, &options, &pipeline));
    hr_graph_destroy(graph);
    return pipeline;
}

static void slow_storage_gives_the_same_batches_from_any_place(void **state) {
    for (const scenario *s = scenarios; s < scenarios + HR_COUNT_OF(scenarios); s++) {
        uint32_t expected[BATCHES] = {0};
        delay_microseconds = 0;
        hr_pipeline *pipeline = start(s);
        for (int i = 0; i < BATCHES; i++)
            assert_ok(take_batch(pipeline, &expected[i]));
        hr_pipeline_destroy(pipeline);

        delay_microseconds = 2000;
        pipeline = start(s);
        for (int jump = 0; jump < 6; jump++) {
            int first = jump ? draw(0, BATCHES - 1) : 0;
            assert_ok(hr_pipeline_seek(pipeline, (uint64_t)first, (int64_t)first * BATCH_SIZE));
            for (int i = first; i < hr_min(first + 6, BATCHES); i++) {
                uint32_t checksum = 0;
                assert_ok(take_batch(pipeline, &checksum));
                assert_int_equal(checksum, expected[i]);
            }
        }
        hr_activity activity = {sizeof activity};
        hr_pipeline_activity(pipeline, &activity);
        assert_true(activity.storage_wait_seconds > 0);
        hr_pipeline_destroy(pipeline);
    }
}

static bool is_reading(void *context) {
    return reads_under_way > 0;
}

static void creation_can_be_interrupted(void **state) {
    hr_graph *graph;
    hr_pipeline *pipeline = NULL;
    hr_pipeline_options options = {sizeof options, BATCH_SIZE, 2, .is_interrupted = is_reading};
    assert_ok(hr_graph_create(&graph));
    assert_ok(define(graph, &scenarios[1]));
    delay_microseconds = 400000;
    assert_fails(hr_pipeline_create(graph, &options, &pipeline), HR_ERROR_STORAGE, "interrupted");
    hr_graph_destroy(graph);
    while (reads_under_way) /* the abandoned read then finds its plan still there */
        usleep(50000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slow_storage_gives_the_same_batches_from_any_place),
        cmocka_unit_test(creation_can_be_interrupted),
    };
    return cmocka_run_group_tests(tests, make_files, remove_files);
}
