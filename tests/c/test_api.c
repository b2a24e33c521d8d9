/* Whole pipelines through the public API. */
#include "support.h"

#include "tensor/tensor.h"

enum { BATCH = 6 };

static hr_edge add(hr_graph *graph, hr_node_spec spec) {
    hr_edge output;
    spec.size = sizeof spec;
    assert_ok(hr_graph_add_node(graph, &spec, &output));
    return output;
}

/* Decodes, resizes, mirrors at random, and returns on the host. */
static hr_pipeline *make_pipeline(hr_placement decoder, hr_pipeline_options options) {
    hr_graph *graph;
    assert_ok(hr_graph_create(&graph));
    hr_edge edge = add(graph, (hr_node_spec){.op = "external_source", .name = "files"});
    edge = add(graph, (hr_node_spec){.op = "decoders.image_random_crop",
                                     .placement = decoder,
                                     .input_count = 1,
                                     .inputs = &edge});
    hr_argument argument = {"size", (const double[]){20, 33}, .count = 2};
    hr_node_spec spec = {.op = "resize",
                         .input_count = 1,
                         .inputs = &edge,
                         .argument_count = 1,
                         .arguments = &argument};
    edge = add(graph, spec);
    argument =
        (hr_argument){"mirror", .per_sample = add(graph, (hr_node_spec){.op = "random.coin_flip"})};
    spec.op = "crop_mirror_normalize";
    edge = add(graph, spec);
    assert_ok(hr_graph_add_transfer(graph, edge, HR_CPU, &edge));
    assert_ok(hr_graph_add_output(graph, edge));

    hr_pipeline *pipeline;
    options.size = sizeof options;
    options.batch_size = BATCH;
    assert_ok(hr_pipeline_create(graph, &options, &pipeline));
    assert_fails(hr_graph_add_output(graph, edge), HR_ERROR_ARGUMENT, "in use");
    hr_graph_destroy(graph);
    return pipeline;
}

static void make_files(hr_tensor files[BATCH]) {
    for (int i = 0; i < BATCH; i++) {
        hr_bytes file = make_jpeg(draw_recipe());
        files[i] = (hr_tensor){(void *)file.data, "some.jpg", HR_UINT8, 1, {(int64_t)file.size}};
    }
}

static void free_files(hr_tensor files[BATCH]) {
    for (int i = 0; i < BATCH; i++)
        free(files[i].data);
}

static void results_do_not_depend_on_device_threads_depth_or_fusion(void **state) {
    hr_pipeline *pipelines[] = {
        make_pipeline(HR_CPU, (hr_pipeline_options){.threads = 1, .prefetch_depth = 1}),
        make_pipeline(HR_CPU, (hr_pipeline_options){.threads = 7, .disable_fusion = true}),
        make_pipeline(HR_MIXED, (hr_pipeline_options){.threads = 3, .prefetch_depth = 4}),
    };
    for (int step = 0; step < 30; step++) {
        hr_tensor files[BATCH];
        make_files(files);
        for (size_t p = 0; p < HR_COUNT_OF(pipelines); p++)
            assert_ok(
                hr_pipeline_feed(pipelines[p], "files", files, 1 + step % BATCH, HR_CPU, NULL));
        free_files(files);
    }
    for (int step = 0; step < 24; step++) { /* the rest are in flight at the end */
        hr_batch *outputs[HR_COUNT_OF(pipelines)];
        for (size_t p = 0; p < HR_COUNT_OF(pipelines); p++) {
            assert_ok(hr_pipeline_run(pipelines[p], &outputs[p]));
            assert_int_equal(hr_batch_size(outputs[p]), 1 + step % BATCH);
            const hr_tensor *first = hr_batch_samples(outputs[0]);
            assert_memory_equal(hr_batch_samples(outputs[p])->data, first->data,
                                hr_samples_bytes(first, hr_batch_size(outputs[0])));
        }
        for (size_t p = 0; p < HR_COUNT_OF(pipelines); p++)
            hr_batch_release(outputs[p]);
    }
    for (size_t p = 0; p < HR_COUNT_OF(pipelines); p++)
        hr_pipeline_destroy(pipelines[p]);
}

static void a_loaded_graph_lists_its_ports_and_runs(void **state) {
    hr_graph *graph, *loaded;
    const char *text;
    assert_ok(hr_graph_create(&graph));
    hr_edge edge = add(graph, (hr_node_spec){.op = "external_source", .name = "files"});
    hr_node_spec spec = {.op = "decoders.image", .input_count = 1, .inputs = &edge};
    assert_ok(hr_graph_add_output(graph, add(graph, spec)));
    hr_port_info port = {sizeof port, .layout = "HWC", .dtype = HR_UINT8, .ndim = 3};
    assert_ok(hr_graph_declare_output(graph, 0, &port));
    hr_pipeline_options options = {sizeof options, .batch_size = BATCH};
    assert_ok(hr_graph_save(graph, &options, &text));
    options.batch_size = 0;
    assert_fails(hr_graph_load(text, 60, &loaded, &options), HR_ERROR_DATA, "truncated");
    assert_ok(hr_graph_load(text, strlen(text), &loaded, &options));
    hr_graph_destroy(graph);

    assert_true(hr_graph_input(loaded, 0, &port));
    assert_string_equal(port.name, "files");
    assert_false(hr_graph_input(loaded, 1, &port));
    assert_true(hr_graph_output(loaded, 0, &port));
    assert_string_equal(port.layout, "HWC");

    hr_pipeline *pipeline;
    hr_tensor files[BATCH];
    assert_ok(hr_pipeline_create(loaded, &options, &pipeline));
    make_files(files);
    for (int count = 1; count <= BATCH; count++) {
        hr_batch *images;
        assert_ok(hr_pipeline_feed(pipeline, "files", files, count, HR_CPU, NULL));
        assert_ok(hr_pipeline_run(pipeline, &images));
        assert_int_equal(hr_batch_size(images), count);
        hr_batch_release(images);
    }
    free_files(files);
    hr_pipeline_destroy(pipeline);
    hr_graph_destroy(loaded);
}

static void a_bad_sample_costs_only_its_batch(void **state) {
    for (hr_placement decoder = HR_CPU; decoder <= HR_MIXED; decoder += HR_MIXED - HR_CPU) {
        hr_pipeline *pipeline = make_pipeline(decoder, (hr_pipeline_options){.threads = 2});
        hr_tensor files[BATCH];
        hr_batch *output;
        make_files(files);
        assert_fails(hr_pipeline_run(pipeline, &output), HR_ERROR_NO_INPUT, "\"files\"");
        files[2].source = "cut.jpg";
        files[2].shape[0] -= 5;
        assert_ok(hr_pipeline_feed(pipeline, "files", files, BATCH, HR_CPU, NULL));
        assert_ok(hr_pipeline_feed(pipeline, "files", files, 2, HR_CPU, NULL));
        free_files(files);
        assert_fails(hr_pipeline_run(pipeline, &output), HR_ERROR_DATA,
                     "cut.jpg: the JPEG is truncated");
        assert_ok(hr_pipeline_run(pipeline, &output));
        hr_pipeline_destroy(pipeline);
        assert_string_equal(hr_batch_samples(output)[1].source, "some.jpg");
        hr_batch_release(output);
    }
}

/* Gives its input back, and checks that it is shown 0, 2, 4 and so on. */
static hr_error *expect_even_numbers(const hr_callback_call *call) {
    int *next = call->context;
    const hr_tensor *samples = hr_batch_samples(call->inputs[0]);
    for (int i = 0; i < call->samples; i++, *next += 2)
        if (*(const int32_t *)samples[i].data != *next)
            return hr_error_create(HR_ERROR_DATA, "out of order");
    call->outputs[0] = hr_batch_retain(call->inputs[0]);
    return NULL;
}

static void a_callback_sees_its_conditions_samples_in_order(void **state) {
    hr_graph *graph;
    hr_pipeline *pipeline;
    int next = 0;
    assert_ok(hr_graph_create(&graph));
    hr_edge numbers = add(graph, (hr_node_spec){.op = "external_source", .name = "numbers"}),
            result;
    hr_edge even = add(graph, (hr_node_spec){.op = "external_source", .name = "even"});
    hr_node_spec spec = {sizeof spec, .input_count = 1, .inputs = &numbers, .condition = even};
    assert_ok(hr_graph_add_callback(graph, &spec, expect_even_numbers, &next, 1, &result));
    assert_ok(hr_graph_add_transfer(graph, result, HR_GPU, &result));
    assert_ok(hr_graph_add_output(graph, result));
    hr_pipeline_options options = {sizeof options, .batch_size = 2, .threads = 2,
                                   .prefetch_depth = 4};
    assert_ok(hr_pipeline_create(graph, &options, &pipeline));
    hr_graph_destroy(graph);
    for (int32_t step = 0; step < 100; step++) {
        int32_t values[] = {2 * step - 1, 2 * step, 0, 1};
        hr_tensor samples[4];
        for (int i = 0; i < 4; i++)
            samples[i] = (hr_tensor){&values[i], NULL, HR_INT32};
        assert_ok(hr_pipeline_feed(pipeline, "numbers", samples, 2, HR_CPU, NULL));
        assert_ok(hr_pipeline_feed(pipeline, "even", samples + 2, 2, HR_CPU, NULL));
    }
    for (int step = 0; step < 100; step++) {
        hr_batch *output;
        hr_step_info info = {sizeof info};
        assert_ok(hr_pipeline_run(pipeline, &output));
        assert_int_equal(hr_batch_size(output), 1);
        assert_int_equal(*(const int32_t *)hr_batch_samples(output)->data, 2 * step);
        assert_true(hr_pipeline_step(pipeline, 2, &info));
        assert_true(info.role == HR_ROLE_CALLBACK && info.calls > (uint64_t)step);
        hr_batch_release(output);
    }
    hr_pipeline_destroy(pipeline);
}

static void a_wrong_graph_is_refused(void **state) {
    hr_graph *graph;
    hr_pipeline *pipeline;
    hr_edge edge = {3, 0};
    assert_ok(hr_graph_create(&graph));
    hr_node_spec spec = {sizeof spec, "flop", .origin = "main.c:7", .input_count = 1,
                         .inputs = &edge};
    assert_fails(hr_graph_add_node(graph, &spec, &edge), HR_ERROR_ARGUMENT, "no operator `flop`");
    spec.op = "flip";
    assert_fails(hr_graph_add_node(graph, &spec, &edge), HR_ERROR_ARGUMENT,
                 "flip (main.c:7): the graph has no output 0 of node 3");
    spec.placement = HR_MIXED;
    assert_fails(hr_graph_add_node(graph, &spec, &edge), HR_ERROR_ARGUMENT, "device must be");
    hr_pipeline_options options = {sizeof options, .batch_size = 1};
    assert_fails(hr_pipeline_create(graph, &options, &pipeline), HR_ERROR_ARGUMENT, "no outputs");
    hr_graph_destroy(graph);
}

static void an_older_callers_struct_is_not_overrun(void **state) {
    hr_operator_info info = {.size = offsetof(hr_operator_info, help), .help = "untouched"};
    assert_true(hr_describe_operator(0, &info));
    assert_non_null(info.name);
    assert_string_equal(info.help, "untouched");
    assert_false(hr_describe_operator(-1, &info));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_do_not_depend_on_device_threads_depth_or_fusion),
        cmocka_unit_test(a_loaded_graph_lists_its_ports_and_runs),
        cmocka_unit_test(a_bad_sample_costs_only_its_batch),
        cmocka_unit_test(a_callback_sees_its_conditions_samples_in_order),
        cmocka_unit_test(a_wrong_graph_is_refused),
        cmocka_unit_test(an_older_callers_struct_is_not_overrun),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
