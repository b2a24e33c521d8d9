#include "scenario.h"

#include "base/checksum.h"
#include "tensor/tensor.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[] = "/tmp/headrace-XXXXXX";
hr_bytes jpeg;

static void write_file(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_int_equal(fwrite(data, 1, size, file), size);
    fclose(file);
}

static void write_text(const char *path, const char *text) {
    write_file(path, text, strlen(text));
}

/* One file is bad in its header, and one only in its scan. */
int make_files(void **state) {
    assert_int_equal(chdir(mkdtemp(folder)) | mkdir("images", 0700) | mkdir("images/a", 0700), 0);
    jpeg = make_jpeg((jpeg_recipe){40, 50, 3, 2, 2, 90});
    write_file("images/a/0.jpg", jpeg.data, jpeg.size);
    write_file("images/a/1.jpg", jpeg.data, jpeg.size - 200);
    write_text("images/a/2.jpg", "<html>");
    for (char name[] = "images/a/3.pgm"; name[9] <= '9'; name[9]++)
        write_text(name, "P2 2 2 9 1 2 3 4");
    write_text("images/notes.txt", "left out");
    write_file("list.txt", "\xFF\xFEi\0m\0a\0g\0e\0s\0/\0a\0/\0000\0.\0j\0p\0g\0 \0001\0", 34);
    write_text(
        "coco.json",
        "{\"images\": [{\"id\": 1, \"file_name\": \"0.jpg\", \"height\": 4, \"width\": 5}],"
        "\"categories\": [{\"id\": 3}], \"annotations\": [{\"image_id\": 1, \"category_id\": 3,"
        "\"bbox\": [0, 0, 2, 2], \"segmentation\": [[0, 0, 3, 0, 3, 3]]}]}");
    return system("tar --format=pax -cf images.tar images");
}

int remove_files(void **state) {
    char command[64];
    snprintf(command, sizeof command, "rm -r %s", folder);
    free((void *)jpeg.data);
    return system(command);
}

hr_error *define(hr_graph *graph, const scenario *s) {
    hr_edge files, images, resized;
    int count = 0;
    while (count < (int)HR_COUNT_OF(s->arguments) && s->arguments[count].name)
        count++;
    HR_TRY(hr_graph_add_node(graph,
                             &(hr_node_spec){sizeof(hr_node_spec), s->source, "source", "here",
                                             .argument_count = count, .arguments = s->arguments},
                             &files));
    HR_TRY(hr_graph_add_node(
        graph,
        &(hr_node_spec){sizeof(hr_node_spec), "decoders.image", .placement = s->decoder, 1, &files},
        &images));
    HR_TRY(hr_graph_add_node(graph,
                             &(hr_node_spec){sizeof(hr_node_spec), "resize", .input_count = 1,
                                             &images, 1, &(hr_argument)NUMBER("size", 8)},
                             &resized));
    return hr_graph_add_output(graph, resized);
}

hr_error *take_batch(hr_pipeline *pipeline, uint32_t *checksum) {
    hr_batch *batch, *host = NULL;
    HR_TRY(hr_pipeline_run(pipeline, &batch));
    hr_error *error = hr_batch_to_host(batch, &host);
    if (!error) {
        const hr_tensor *samples = hr_batch_samples(host);
        *checksum =
            hr_crc32c((hr_bytes){samples->data, hr_samples_bytes(samples, hr_batch_size(host))});
    }
    hr_batch_release(host);
    hr_batch_release(batch);
    return error;
}
