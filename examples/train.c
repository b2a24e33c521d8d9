/* The ImageNet training pipeline, without Python.
 *
 *     cc train.c $(pkg-config --cflags --libs headrace) -o train
 *     ./train FOLDER [BATCHES]
 */
#include <headrace/headrace.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static void check(hr_error *error) {
    if (!error)
        return;
    fprintf(stderr, "%s\n", hr_error_message(error));
    hr_error_free(error);
    exit(EXIT_FAILURE);
}

static hr_edge add(hr_graph *graph, const char *op, hr_placement placement, const hr_edge *input,
                   const hr_argument *arguments, size_t argument_count) {
    hr_node_spec spec = {
        .size = sizeof spec,
        .op = op,
        .placement = placement,
        .input_count = input ? 1 : 0,
        .inputs = input,
        .argument_count = (int)argument_count,
        .arguments = arguments,
    };
    hr_edge output;
    check(hr_graph_add_node(graph, &spec, &output));
    return output;
}

static void describe_training(hr_graph *graph, const char *folder) {
    const hr_argument reading[] = {
        {"file_root", .strings = &folder, .count = 1},
        {"random_shuffle", (const double[]){1}, .count = 1},
    };
    hr_edge files = add(graph, "readers.file", HR_CPU, NULL, reading, COUNT(reading));
    hr_edge labels = {files.node, 1};
    hr_edge images = add(graph, "decoders.image_random_crop", HR_MIXED, &files, NULL, 0);

    const hr_argument size = {"size", (const double[]){224, 224}, .count = 2};
    images = add(graph, "resize", HR_FOLLOW_INPUTS, &images, &size, 1);

    const hr_argument normalizing[] = {
        {"mean", (const double[]){123.675, 116.28, 103.53}, .count = 3},
        {"std", (const double[]){58.395, 57.12, 57.375}, .count = 3},
        {"mirror", .per_sample = add(graph, "random.coin_flip", HR_CPU, NULL, NULL, 0)},
    };
    images = add(graph, "crop_mirror_normalize", HR_FOLLOW_INPUTS, &images, normalizing,
                 COUNT(normalizing));

    check(hr_graph_add_output(graph, images));
    check(hr_graph_add_output(graph, labels));
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: %s FOLDER [BATCHES]\n", argv[0]);
        return EXIT_FAILURE;
    }
    hr_graph *graph;
    check(hr_graph_create(&graph));
    describe_training(graph, argv[1]);

    hr_pipeline_options options = {sizeof options, .batch_size = 32, .gpu = HR_GPU_AUTO, .seed = 1};
    hr_pipeline *pipeline;
    check(hr_pipeline_create(graph, &options, &pipeline));
    hr_graph_destroy(graph);
    puts(hr_pipeline_explain(pipeline));

    for (long step = 0, steps = argc > 2 ? strtol(argv[2], NULL, 10) : 10; step < steps; step++) {
        hr_batch *outputs[2];
        check(hr_pipeline_run(pipeline, outputs));
        /* Work queued on this stream from here on sees finished images. They are one dense array.
         */
        check(hr_batch_use_on_stream(outputs[0], NULL));
        const hr_tensor *image = hr_batch_samples(outputs[0]);
        const int32_t *labels = hr_batch_samples(outputs[1])->data;
        printf("batch %ld: %d x %" PRId64 " x %" PRId64 " x %" PRId64
               " on the %s, first label %d\n",
               step, hr_batch_size(outputs[0]), image->shape[0], image->shape[1], image->shape[2],
               hr_batch_gpu(outputs[0]) < 0 ? "CPU" : "GPU", labels[0]);
        hr_batch_release(outputs[0]);
        hr_batch_release(outputs[1]);
    }
    hr_pipeline_destroy(pipeline);
    return EXIT_SUCCESS;
}
