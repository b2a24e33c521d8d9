/* The video readers from C, on good and damaged files. These run under the sanitizers too. */
#include "scenario.h"
#include "video_file.h"

#include "codecs/video/engine_cut.h"

enum { FRAMES = 9, HEIGHT = 37, WIDTH = 51, BATCH = 4 };

static hr_bytes video;

static void save(const char *path, hr_bytes bytes) {
    FILE *file = fopen(path, "wb");
    assert_int_equal(fwrite(bytes.data, 1, bytes.size, file), bytes.size);
    fclose(file);
}

static int make_videos(void **state) {
    int status = make_files(state);
    hr_bytes jpegs[FRAMES];
    for (int i = 0; i < FRAMES; i++)
        jpegs[i] = make_jpeg((jpeg_recipe){HEIGHT, WIDTH, 3, 2, 2, 50 + 5 * i});
    video = make_video(jpegs, FRAMES, HEIGHT, WIDTH);
    for (int i = 0; i < FRAMES; i++)
        free((void *)jpegs[i].data);
    return status;
}

static int remove_videos(void **state) {
    free((void *)video.data);
    return remove_files(state);
}

/* Windows of 3 frames, of which the last are padded, with a part of each resized. */
static hr_error *read_clips(hr_placement placement, bool fuses, uint32_t *checksum) {
    const hr_argument arguments[] = {TEXT("filenames", "a.mkv"), NUMBER("sequence_length", 3),
                                     NUMBER("stride", 2),        NUMBER("step", 2),
                                     NUMBER("pad_sequences", 1), NUMBER("size", 8),
                                     NUMBER("roi_start", 11),    NUMBER("roi_end", 30)};
    const hr_node_spec spec = {sizeof spec, "readers.video_resize", .placement = placement,
                               .argument_count = HR_COUNT_OF(arguments), .arguments = arguments};
    const hr_pipeline_options options = {sizeof options, BATCH, 2, .disable_fusion = !fuses};
    hr_graph *graph;
    hr_pipeline *pipeline = NULL;
    hr_edge clips;
    assert_ok(hr_graph_create(&graph));
    assert_ok(hr_graph_add_node(graph, &spec, &clips));
    assert_ok(hr_graph_add_output(graph, clips));
    hr_error *error = hr_pipeline_create(graph, &options, &pipeline);
    error = error ? error : take_batch(pipeline, checksum);
    hr_pipeline_destroy(pipeline);
    hr_graph_destroy(graph);
    return error;
}

static void the_clips_do_not_depend_on_the_device_or_fusion(void **state) {
    uint32_t plain = 0, fused = 1, on_gpu = 2;
    save("a.mkv", video);
    if (!has_media_module()) {
        assert_fails(read_clips(HR_CPU, true, &fused), HR_ERROR_ARGUMENT, "headrace[media]");
        return;
    }
    assert_ok(read_clips(HR_CPU, false, &plain));
    assert_ok(read_clips(HR_CPU, true, &fused));
    assert_ok(read_clips(HR_GPU, true, &on_gpu));
    assert_int_equal(plain, fused);
    assert_int_equal(plain, on_gpu);
}

static void a_damaged_file_is_bad_data_or_gives_clips(void **state) {
    if (!has_media_module())
        skip();
    uint8_t *copy = malloc(video.size);
    int failures = 0;
    for (int i = 0; i < 30; i++) {
        memcpy(copy, video.data, video.size);
        copy[draw(0, i % 2 ? 250 : (int)video.size - 1)] = (uint8_t)draw(0, 255);
        save("a.mkv", (hr_bytes){copy, i % 5 ? video.size : (size_t)draw(0, (int)video.size)});
        hr_error *error = read_clips(i % 3 ? HR_CPU : HR_GPU, true, &(uint32_t){0});
        failures += error != NULL;
        if (error)
            assert_fails(error, HR_ERROR_DATA, "");
    }
    free(copy);
    assert_in_range(failures, 3, 27);
}

static void an_engine_gets_start_codes_and_no_picture_that_nothing_needs(void **state) {
    static const char bytes[] = "\1\x64\0\x1E\xFD\xE1\0\2\x67S\1\0\2\x68P" /* lengths of 2 bytes */
                                "\0\2\x68Q\0\2\x65I" /* only for its parameters */
                                "\0\2\x65J"
                                "\0\2\x01X" /* no picture refers to this one */
                                "\0\2\x41Y"
                                "\0\2\x01Z";
    const hr_cut_packet packets[] = {{8, 0, .starts_run = true, .may_skip = true},
                                     {4, 7, .starts_run = true, .may_skip = true},
                                     {4, 8, .may_skip = true},
                                     {4, 10, .may_skip = true},
                                     {4, 9, .is_wanted = true}};
    hr_video_cut *cut = malloc(sizeof *cut + sizeof packets + sizeof bytes);
    *cut = (hr_video_cut){{"h264", .header_bytes = 15}, .packet_count = HR_COUNT_OF(packets)};
    memcpy(mempcpy(cut->packets, packets, sizeof packets), bytes, sizeof bytes);
    hr_engine_cut made;
    assert_true(hr_make_engine_cut(cut, &made));
    const hr_engine_packet *given = made.stream.packets;
    assert_int_equal(made.stream.packet_count, 3);
    assert_int_equal(given[0].parameter_bytes, 15);
    assert_memory_equal(made.stream.parameters, "\0\0\1\x67S\0\0\1\x68P\0\0\1\x68Q", 15);
    for (int i = 0; i < 3; i++) {
        static const char *const expected[] = {"\0\0\1\x65J", "\0\0\1\x41Y", "\0\0\1\x01Z"};
        assert_int_equal(given[i].bytes.size, 5);
        assert_memory_equal(given[i].bytes.data, expected[i], 5);
        assert_int_equal(given[i].frame, i == 2 ? 9 : -1);
        assert_int_equal(given[i].starts_run, i == 0);
    }
    free(made.memory);
    free(cut);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_clips_do_not_depend_on_the_device_or_fusion),
        cmocka_unit_test(an_engine_gets_start_codes_and_no_picture_that_nothing_needs),
        cmocka_unit_test(a_damaged_file_is_bad_data_or_gives_clips)};
    return cmocka_run_group_tests(tests, make_videos, remove_videos);
}
