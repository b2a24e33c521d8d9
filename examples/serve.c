/* Runs a saved pipeline, whose one input is a file's bytes, on some files.
 *
 *     cc serve.c $(pkg-config --cflags --libs headrace) -o serve
 *     ./serve model.json a.jpg b.jpg
 */
#include <headrace/headrace.h>

#include <stdio.h>
#include <stdlib.h>

enum { MOST_FILES = 64, MOST_OUTPUTS = 8 };

static void check(hr_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", hr_error_message(error));
        exit(1);
    }
}

static hr_tensor read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    void *data = size >= 0 ? malloc((size_t)size + 1) : NULL;
    if (!data || fseek(file, 0, SEEK_SET) != 0 ||
        fread(data, 1, (size_t)size, file) != (size_t)size) {
        perror(path);
        exit(1);
    }
    fclose(file);
    return (hr_tensor){data, path, HR_UINT8, 1, {size}};
}

int main(int argc, char **argv) {
    int count = argc - 2;
    if (count < 1 || count > MOST_FILES) {
        fprintf(stderr, "usage: %s MODEL FILE...\n", argv[0]);
        return 2;
    }
    hr_graph *graph;
    hr_pipeline *pipeline;
    hr_pipeline_options options = {sizeof options};
    hr_port_info input = {sizeof input};
    check(hr_graph_load_file(argv[1], &graph, &options));
    if (!hr_graph_input(graph, 0, &input) ||
        hr_graph_output(graph, MOST_OUTPUTS, &(hr_port_info){0}))
        check(hr_error_create(HR_ERROR_ARGUMENT, "the model has no input, or too many outputs"));
    options.gpu = HR_GPU_AUTO;
    options.batch_size = count;
    check(hr_pipeline_create(graph, &options, &pipeline));

    hr_tensor files[MOST_FILES];
    hr_batch *outputs[MOST_OUTPUTS];
    for (int i = 0; i < count; i++)
        files[i] = read_file(argv[2 + i]);
    check(hr_pipeline_feed(pipeline, input.name, files, count, HR_CPU, NULL));
    check(hr_pipeline_run(pipeline, outputs));
    for (int output = 0; output < hr_pipeline_output_count(pipeline); output++) {
        /* The samples' data is the pipeline's own memory. A GPU model would read it there, after
         * hr_batch_use_on_stream. */
        const hr_tensor *samples = hr_batch_samples(outputs[output]);
        for (const hr_tensor *sample = samples; sample < samples + hr_batch_size(outputs[output]);
             sample++) {
            printf("output %d of %s:", output, sample->source ? sample->source : "a sample");
            for (int d = 0; d < sample->ndim; d++)
                printf(" %lld", (long long)sample->shape[d]);
            printf(" on the %s\n", hr_batch_gpu(outputs[output]) < 0 ? "CPU" : "GPU");
        }
        hr_batch_release(outputs[output]);
    }
    for (int i = 0; i < count; i++)
        free(files[i].data);
    hr_pipeline_destroy(pipeline);
    hr_graph_destroy(graph);
    return 0;
}
