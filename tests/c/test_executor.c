/* Seeded properties of the executor and of the order of samples. These run under TSan too. */
#include "scenario.h"

#include "dataset/sampler.h"

#include <pthread.h>
#include <stdatomic.h>

enum { BATCHES = 8, RACERS = 3 };

typedef struct racer {
    scenario scenario;
    hr_pipeline_options options;
    uint32_t checksums[BATCHES];
    hr_error *error;
} racer;

/* The pipeline is destroyed with batches in flight. */
static void *race(void *context) {
    racer *r = context;
    hr_graph *graph = NULL;
    hr_pipeline *pipeline = NULL;
    if (!(r->error = hr_graph_create(&graph)) && !(r->error = define(graph, &r->scenario)))
        r->error = hr_pipeline_create(graph, &r->options, &pipeline);
    for (int i = 0; !r->error && i < BATCHES; i++)
        r->error = take_batch(pipeline, &r->checksums[i]);
    hr_pipeline_destroy(pipeline);
    hr_graph_destroy(graph);
    return NULL;
}

static void skipping_does_not_depend_on_how_batches_are_made(void **state) {
    const scenario sources[] = {
        {"readers.file", {TEXT("file_root", "images"), NUMBER("random_shuffle", 1)}},
        {"readers.webdataset", {TEXT("paths", "images.tar"), TEXT("ext", "jpg;pgm")}},
    };
    for (int turn = 0; turn < 30; turn++) {
        racer alone = {sources[turn % 2],
                       {sizeof alone.options, draw(1, 9), 1, .prefetch_depth = 1,
                        .seed = (uint64_t)turn, .on_error = HR_SKIP}};
        racer racers[RACERS];
        pthread_t threads[RACERS];
        for (int i = 0; i < RACERS; i++) {
            racers[i] = alone;
            racers[i].scenario.decoder = draw(0, 1) ? HR_CPU : HR_MIXED;
            racers[i].options.threads = draw(1, 6);
            racers[i].options.prefetch_depth = draw(1, 4);
            racers[i].options.disable_fusion = draw(0, 1);
            assert_int_equal(pthread_create(&threads[i], NULL, race, &racers[i]), 0);
        }
        race(&alone);
        assert_ok(alone.error);
        for (int i = 0; i < RACERS; i++) {
            pthread_join(threads[i], NULL);
            assert_ok(racers[i].error);
            assert_memory_equal(racers[i].checksums, alone.checksums, sizeof alone.checksums);
        }
    }
}

enum { FED_BATCHES = 400 };

static void *feed_numbers(void *pipeline) {
    hr_error *error = NULL;
    for (int32_t i = 0; !error && i < FED_BATCHES; i++)
        error =
            hr_pipeline_feed(pipeline, "source", &(hr_tensor){&i, NULL, HR_INT32}, 1, HR_CPU, NULL);
    return error;
}

/* Such batches are quick, so the feeding thread and the lanes each run some. */
static void fed_batches_come_out_in_order(void **state) {
    for (int turn = 0; turn < 8; turn++) {
        hr_graph *graph;
        hr_pipeline *pipeline;
        hr_edge source, copy;
        assert_ok(hr_graph_create(&graph));
        assert_ok(hr_graph_add_node(
            graph, &(hr_node_spec){sizeof(hr_node_spec), "external_source", "source"}, &source));
        assert_ok(
            hr_graph_add_node(graph,
                              &(hr_node_spec){sizeof(hr_node_spec), "copy",
                                              .placement = turn % 2 ? HR_GPU : HR_CPU, 1, &source},
                              &copy));
        assert_ok(hr_graph_add_output(graph, copy));
        assert_ok(hr_pipeline_create(graph,
                                     &(hr_pipeline_options){sizeof(hr_pipeline_options), 1, 2,
                                                            .prefetch_depth = 1 + turn / 2},
                                     &pipeline));
        pthread_t feeder;
        assert_int_equal(pthread_create(&feeder, NULL, feed_numbers, pipeline), 0);
        for (int32_t expected = 0; expected < FED_BATCHES;) {
            hr_batch *batch;
            hr_error *error = hr_pipeline_run(pipeline, &batch);
            if (error) {
                assert_fails(error, HR_ERROR_NO_INPUT, "not been fed");
                sched_yield();
                continue;
            }
            assert_int_equal(*(const int32_t *)hr_batch_samples(batch)->data, expected++);
            hr_batch_release(batch);
        }
        void *error;
        pthread_join(feeder, &error);
        assert_ok(error);
        hr_pipeline_destroy(pipeline);
        hr_graph_destroy(graph);
    }
}

enum { SEEKS = 300, SEEK_STRIDE = 1000000 };

typedef struct seeker {
    hr_pipeline *pipeline;
    atomic_bool is_done;
} seeker;

static void *seek_about(void *context) {
    seeker *s = context;
    hr_error *error = NULL;
    for (int64_t i = 1; !error && i <= SEEKS; i++)
        error = hr_pipeline_seek(s->pipeline, (uint64_t)i * SEEK_STRIDE, 0);
    s->is_done = true;
    return error;
}

/* Each seek goes back to the first file, so a batch is the first or the one after the last. */
static void seeking_is_safe_beside_running(void **state) {
    hr_graph *graph;
    hr_edge files;
    hr_argument arguments[] = {
        {"files", .count = 3, .strings = (const char *[]){"list.txt", "coco.json", "images.tar"}}};
    assert_ok(hr_graph_create(&graph));
    assert_ok(hr_graph_add_node(graph,
                                &(hr_node_spec){sizeof(hr_node_spec), "readers.file",
                                                .argument_count = 1, .arguments = arguments},
                                &files));
    assert_ok(hr_graph_add_output(graph, (hr_edge){files.node, 1}));
    for (int depth = 1; depth <= 4; depth++) {
        seeker s = {0};
        hr_pipeline_options options = {sizeof options, 1, 2, .prefetch_depth = depth};
        assert_ok(hr_pipeline_create(graph, &options, &s.pipeline));
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, seek_about, &s), 0);
        for (int32_t last = -1, after = 0; after < 10; after += s.is_done) {
            hr_batch *batch;
            assert_ok(hr_pipeline_run(s.pipeline, &batch));
            int32_t label = *(const int32_t *)hr_batch_samples(batch)->data;
            assert_true(label == 0 || label == last + 1);
            last = label;
            hr_batch_release(batch);
        }
        void *error;
        pthread_join(thread, &error);
        assert_ok(error);
        hr_pipeline_destroy(s.pipeline);
    }
    hr_graph_destroy(graph);
}

static void a_replacement_is_from_the_readers_present_shard(void **state) {
    for (int turn = 0; turn < 500; turn++) {
        hr_sampler sampler = {draw(7, 200), draw(1, 7), .batch_size = draw(1, 9),
                              draw(0, 1),   true,       draw(0, 1)};
        sampler.reshards = sampler.shuffles && sampler.sticks_to_shard && draw(0, 1);
        sampler.shard = draw(0, sampler.shard_count - 1);
        int64_t largest = (sampler.samples + sampler.shard_count - 1) / sampler.shard_count;
        int64_t length = (int64_t)hr_divide_up(largest, sampler.batch_size) * sampler.batch_size;
        int64_t first = draw(0, 1000) * length;
        bool is_own[200] = {0};
        for (int64_t i = first; i < first + length; i++)
            is_own[hr_sampler_index(&sampler, i)] = true;
        for (int64_t i = first; i < first + length; i++)
            assert_true(is_own[hr_sampler_replacement(&sampler, i, (uint64_t)draw(0, 1 << 30))]);
    }
}

static void the_shards_of_every_epoch_cover_every_sample(void **state) {
    for (int turn = 0; turn < 500; turn++) {
        hr_sampler sampler = {draw(7, 200), draw(1, 7), .batch_size = draw(1, 9),
                              draw(0, 1),   true,       draw(0, 1)};
        sampler.reshards = sampler.shuffles && sampler.sticks_to_shard && draw(0, 1);
        int64_t largest = (sampler.samples + sampler.shard_count - 1) / sampler.shard_count;
        int64_t length = (int64_t)hr_divide_up(largest, sampler.batch_size) * sampler.batch_size;
        int64_t epoch = draw(0, 1000), owners[200] = {0};
        for (; sampler.shard < sampler.shard_count; sampler.shard++) {
            sampler.seed = (uint64_t)draw(0, 3);
            for (int64_t i = 0; i < length; i++) {
                int64_t *owner = &owners[hr_sampler_index(&sampler, epoch * length + i)];
                assert_true(!*owner || *owner == sampler.shard + 1);
                *owner = sampler.shard + 1;
            }
        }
        for (int i = 0; i < sampler.samples; i++)
            assert_true(owners[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skipping_does_not_depend_on_how_batches_are_made),
        cmocka_unit_test(fed_batches_come_out_in_order),
        cmocka_unit_test(seeking_is_safe_beside_running),
        cmocka_unit_test(a_replacement_is_from_the_readers_present_shard),
        cmocka_unit_test(the_shards_of_every_epoch_cover_every_sample),
    };
    return cmocka_run_group_tests(tests, make_files, remove_files);
}
