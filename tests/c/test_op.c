/* Operators by themselves, on a shared runtime. These run under TSan too. */
#include "scenario.h"

#include <pthread.h>

enum { SAMPLES = 6, SEED = 11 };

typedef struct recipe {
    const char *op;
    int inputs;
    hr_placement placement;
    hr_argument argument;
    bool feeds_argument; /* through one more source */
} recipe;

static hr_graph *graph_of(recipe r) {
    static const char *const names[] = {"0", "1", "2"};
    hr_graph *graph;
    hr_edge sources[3], output;
    assert_ok(hr_graph_create(&graph));
    for (int i = 0; i < r.inputs + r.feeds_argument; i++)
        assert_ok(hr_graph_add_node(
            graph, &(hr_node_spec){sizeof(hr_node_spec), "external_source", names[i]},
            &sources[i]));
    if (r.feeds_argument)
        r.argument.per_sample = sources[r.inputs];
    hr_node_spec spec = {sizeof spec, r.op,    .placement = r.placement,
                         r.inputs,    sources, r.argument.name != NULL,
                         &r.argument};
    assert_ok(hr_graph_add_node(graph, &spec, &output));
    assert_ok(hr_graph_add_output(graph, output));
    return graph;
}

static hr_op *op_of(recipe r, hr_runtime *runtime) {
    hr_graph *graph = graph_of(r);
    hr_op *op;
    hr_pipeline_options options = {sizeof options, SAMPLES, .runtime = runtime};
    assert_ok(hr_op_create(graph, &options, hr_random_key(SEED, 1), &op));
    hr_graph_destroy(graph);
    return op;
}

static hr_batch *batch_of(hr_op *op, const int32_t *numbers, int count) {
    hr_tensor samples[SAMPLES];
    hr_batch *batch;
    for (int i = 0; i < count; i++)
        samples[i] = (hr_tensor){(void *)&numbers[i], NULL, HR_INT32};
    assert_ok(hr_batch_create(hr_op_pipeline(op), samples, count, HR_CPU, NULL, &batch));
    return batch;
}

/* Consumes the batch. The emulated GPU's memory is the host's. */
static void assert_holds(hr_batch *batch, const void *words, int count) {
    assert_int_equal(hr_batch_size(batch), count);
    assert_true(hr_batch_is_ready(batch));
    assert_memory_equal(hr_batch_samples(batch)->data, words, (size_t)count * 4);
    hr_batch_release(batch);
}

static int make_runtime(void **state) {
    assert_ok(hr_runtime_create(3, (hr_runtime **)state));
    return 0;
}

static int release_runtime(void **state) {
    hr_runtime_release(*state);
    return 0;
}

static void any_subset_draws_what_a_pipeline_does(void **state) {
    recipe uniform = {"random.uniform", .placement = HR_CPU};
    hr_graph *graph = graph_of(uniform);
    hr_pipeline *pipeline;
    hr_pipeline_options options = {sizeof options, SAMPLES, .seed = SEED, .runtime = *state};
    assert_ok(hr_pipeline_create(graph, &options, &pipeline));
    for (uint64_t number = 0; number < 20; number++) {
        hr_batch *whole, *part;
        bool chosen[SAMPLES];
        float expected[SAMPLES];
        int count = 0;
        assert_ok(hr_pipeline_run(pipeline, &whole));
        for (int i = 0; i < SAMPLES; i++)
            if ((chosen[i] = i == (int)(number % SAMPLES) || draw(0, 1)))
                expected[count++] = *(const float *)hr_batch_samples(whole)[i].data;
        uniform.placement = number % 2 ? HR_GPU : HR_CPU;
        hr_op *op = op_of(uniform, *state);
        hr_op_call call = {sizeof call, SAMPLES, chosen, .key = hr_random_key(SEED, 1), number};
        assert_ok(hr_op_run(op, &call, &part));
        hr_op_destroy(op);
        assert_holds(part, expected, count);
        hr_batch_release(whole);
    }
    hr_pipeline_destroy(pipeline);
    hr_graph_destroy(graph);
}

static void a_merge_takes_inputs_that_lack_samples(void **state) {
    for (hr_placement placement = HR_CPU; placement <= HR_GPU; placement++) {
        hr_op *op = op_of((recipe){"_select", 2, placement, {"index"}, true}, *state);
        hr_operand inputs[] = {
            {batch_of(op, (int32_t[]){10, 13}, 2), (bool[]){true, false, false, true}},
            {batch_of(op, (int32_t[]){21, 22}, 2), (bool[]){false, true, true, false}},
            {batch_of(op, (int32_t[]){0, 1, 1, 0}, 4)},
        };
        hr_batch *output, *second = inputs[1].batch;
        assert_ok(hr_op_run(op, &(hr_op_call){sizeof(hr_op_call), 4, NULL, inputs}, &output));
        assert_holds(output, (int32_t[]){10, 21, 22, 13}, 4);
        inputs[1].batch = NULL;
        assert_ok(
            hr_op_run(op, &(hr_op_call){sizeof(hr_op_call), 4, inputs->present, inputs}, &output));
        assert_holds(output, (int32_t[]){10, 13}, 2);
        hr_batch_release(inputs[0].batch);
        hr_batch_release(second);
        hr_batch_release(inputs[2].batch);
        hr_op_destroy(op);
    }
}

static void an_output_goes_to_the_callers_memory(void **state) {
    const recipe recipes[] = {
        {"copy", 1, HR_CPU}, {"copy", 1, HR_GPU}, {"random.choice", 1, HR_CPU}};
    for (const recipe *r = recipes; r < recipes + HR_COUNT_OF(recipes); r++) {
        hr_op *op = op_of(*r, *state);
        bool draws = r == recipes + 2; /* a number below its input, which is then 0 */
        hr_operand input = {batch_of(op, draws ? (int32_t[]){1, 1} : (int32_t[]){7, 8}, 2)};
        hr_buffer memory = {noise(8), 8};
        hr_op_call call = {sizeof call, 2, NULL, &input, .memory = &memory};
        hr_batch *output;
        assert_ok(hr_op_run(op, &call, &output));
        assert_ptr_equal(hr_batch_samples(output)->data, memory.data);
        assert_holds(output, draws ? (int32_t[]){0, 0} : (int32_t[]){7, 8}, 2);
        memory.bytes = 7;
        assert_fails(hr_op_run(op, &call, &output), HR_ERROR_ARGUMENT, "needs 8 bytes");
        free(memory.data);
        hr_batch_release(input.batch);
        hr_op_destroy(op);
    }
}

static void wrong_calls_are_errors(void **state) {
    hr_op *op = op_of((recipe){"copy", 1}, *state);
    hr_operand input = {batch_of(op, (int32_t[]){1, 2}, 2)};
    hr_batch *output;
    size_t size = sizeof(hr_op_call);
    assert_fails(hr_op_run(op, &(hr_op_call){size, SAMPLES + 1, NULL, &input}, &output),
                 HR_ERROR_ARGUMENT, "from 1 to 6");
    assert_fails(hr_op_run(op, &(hr_op_call){size, 2}, &output), HR_ERROR_ARGUMENT, "no inputs");
    assert_fails(hr_op_run(op, &(hr_op_call){size, 3, NULL, &input}, &output), HR_ERROR_DATA,
                 "it gave 2 sample(s)");
    assert_fails(hr_op_run(op, &(hr_op_call){size, 2, (bool[2]){0}, &input}, &output),
                 HR_ERROR_DATA, "no sample");
    assert_fails(hr_pipeline_run(hr_op_pipeline(op), &output), HR_ERROR_ARGUMENT, "hr_op_run");
    assert_fails(hr_pipeline_feed_batch(hr_op_pipeline(op), "0", input.batch), HR_ERROR_ARGUMENT,
                 "hr_op_run");
    assert_ok(hr_op_run(op, &(hr_op_call){size, 2, NULL, &input}, &output));
    assert_holds(output, (int32_t[]){1, 2}, 2);
    hr_batch_release(input.batch);
    hr_op_destroy(op);
}

enum { FRAMES = 9, SIDE = 24, RACERS = 3 };

typedef struct racer {
    hr_op *op;
    hr_operand clips;
    hr_batch *output;
} racer;

static void *resize_clips(void *context) {
    racer *r = context;
    hr_error *error = NULL;
    for (int turn = 0; !error && turn < 20; turn++) {
        hr_batch_release(r->output);
        hr_op_call call = {sizeof call, hr_batch_size(r->clips.batch), NULL, &r->clips};
        error = hr_op_run(r->op, &call, &r->output);
    }
    return error;
}

/* With one or two clips in a call, the idle workers take their frames. */
static void threads_share_a_runtime_and_its_workers_share_frames(void **state) {
    uint8_t *pixels = noise((size_t)FRAMES * SIDE * SIDE * 3);
    hr_tensor clip = {pixels, NULL, HR_UINT8, 4, {FRAMES, SIDE, SIDE, 3}, "FHWC"};
    racer racers[RACERS] = {0};
    pthread_t threads[RACERS];
    for (int i = 0; i < RACERS; i++) {
        racers[i].op =
            op_of((recipe){"resize", 1, i ? HR_CPU : HR_GPU, NUMBER("size", 10)}, *state);
        assert_ok(hr_batch_create(hr_op_pipeline(racers[i].op), (hr_tensor[]){clip, clip},
                                  1 + i % 2, HR_CPU, NULL, &racers[i].clips.batch));
        assert_int_equal(pthread_create(&threads[i], NULL, resize_clips, &racers[i]), 0);
    }
    for (int i = 0; i < RACERS; i++) {
        void *error;
        pthread_join(threads[i], &error);
        assert_ok(error);
        assert_memory_equal(hr_batch_samples(racers[i].output)[i % 2].data,
                            hr_batch_samples(racers->output)->data, (size_t)FRAMES * 10 * 10 * 3);
    }
    for (int i = 0; i < RACERS; i++) {
        hr_batch_release(racers[i].output);
        hr_batch_release(racers[i].clips.batch);
        hr_op_destroy(racers[i].op);
    }
    free(pixels);
}

static void each_random_node_of_a_graph_takes_its_own_key(void **state) {
    hr_graph *graph = graph_of((recipe){"random.uniform", .placement = HR_CPU});
    hr_edge second;
    assert_ok(
        hr_graph_add_node(graph, &(hr_node_spec){sizeof(hr_node_spec), "random.normal"}, &second));
    assert_ok(hr_graph_add_output(graph, second));
    hr_pipeline_options options = {sizeof options, SAMPLES, .seed = SEED, .runtime = *state};
    hr_pipeline *pipeline;
    hr_op *op;
    hr_batch *expected[2], *outputs[2];
    assert_ok(hr_pipeline_create(graph, &options, &pipeline));
    assert_ok(hr_pipeline_run(pipeline, expected));
    assert_ok(hr_op_create(graph, &options, 0, &op));
    const uint64_t keys[] = {hr_random_key(SEED, 1), hr_random_key(SEED, 2)};
    assert_ok(hr_op_run(op, &(hr_op_call){sizeof(hr_op_call), SAMPLES, .keys = keys}, outputs));
    for (int i = 0; i < 2; i++) {
        assert_holds(outputs[i], hr_batch_samples(expected[i])->data, SAMPLES);
        hr_batch_release(expected[i]);
    }
    hr_op_destroy(op);
    hr_pipeline_destroy(pipeline);
    hr_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_subset_draws_what_a_pipeline_does),
        cmocka_unit_test(each_random_node_of_a_graph_takes_its_own_key),
        cmocka_unit_test(a_merge_takes_inputs_that_lack_samples),
        cmocka_unit_test(an_output_goes_to_the_callers_memory),
        cmocka_unit_test(wrong_calls_are_errors),
        cmocka_unit_test(threads_share_a_runtime_and_its_workers_share_frames),
    };
    return cmocka_run_group_tests(tests, make_runtime, release_runtime);
}
