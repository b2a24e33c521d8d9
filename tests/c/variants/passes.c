/* The wide passes. Their jobs come from real operators or recordings, and their memory from the
 * pools. */
#include "variants/trial.h"

#include "kernels/kernel.h"
#include "recordings.h"
#include "scenario.h"
#include "tensor/tensor.h"
#include "variants/planes.h"

typedef struct pass_check {
    const char *pass, *op;
    hr_placement placement; /* some passes run on the host only for the emulated GPU */
    enum { IMAGE, TWO_IMAGES, JPEG_FILE, MOSAIC, VOLUME, SIGNAL, SPECTROGRAM } input;
    hr_argument arguments[3];
    hr_replay_kind recorded; /* without an operator */
    void (*run)(trial *t);   /* in place of either */
} pass_check;

#define NUMBERS(name, ...)                                                                         \
    { name, (const double[]){__VA_ARGS__}, .count = HR_COUNT_OF(((double[]){__VA_ARGS__})) }

#define TILES                                                                                      \
    { NUMBER("tiles_x", 3), NUMBER("tiles_y", 2), NUMBER("clip_limit", 2) }

static const pass_check checks[] = {
    {"blend", .recorded = HR_REPLAY_BLEND},
    {"box_sweep_0", .recorded = HR_REPLAY_BOX_BLUR},
    {"box_sweep_1", .recorded = HR_REPLAY_BOX_BLUR},
    {"box_sweep_2", .recorded = HR_REPLAY_BOX_BLUR},
    {"box_sweep_3", .recorded = HR_REPLAY_BOX_BLUR},
    {"box_sweep_4", .recorded = HR_REPLAY_BOX_BLUR},
    {"box_sweep_5", .recorded = HR_REPLAY_BOX_BLUR},
    {"clahe", "clahe", HR_CPU, IMAGE, TILES},
    {"clahe_lab", "clahe", HR_CPU, IMAGE, TILES},
    {"colour_space",
     "color_space_conversion",
     HR_CPU,
     IMAGE,
     {NUMBER("image_type", HR_COLOUR_RGB), NUMBER("output_type", HR_COLOUR_YCBCR)}},
    {"debayer", "debayer", HR_CPU, MOSAIC, {NUMBERS("blue_position", 0, 1)}},
    {"displace", "sphere", HR_CPU, IMAGE, {NUMBER("interp_type", 1)}},
    {"distort_blocks", "jpeg_compression_distortion", HR_CPU},
    {"distort_merge", "jpeg_compression_distortion", HR_CPU},
    {"distort_split", "jpeg_compression_distortion", HR_CPU},
    {"extend",
     "slice",
     HR_CPU,
     IMAGE,
     {NUMBERS("start", -9, -5),
      NUMBERS("shape", 400, 99),
      {"out_of_bounds_policy", .strings = (const char *const[]){"wrap"}, .count = 1}}},
    {"filter", "gaussian_blur", HR_GPU, IMAGE, {NUMBER("sigma", 1.5)}},
    {"filter_bank", "mel_filter_bank", HR_CPU, SPECTROGRAM, {NUMBER("nfilter", 20)}},
    {"filter_lines", "gaussian_blur", HR_CPU, IMAGE, {NUMBER("sigma", 1.5)}},
    {"filter_rows", "gaussian_blur", HR_GPU, IMAGE, {NUMBER("sigma", 1.5)}},
    {"gather", "transpose", HR_CPU, IMAGE, {NUMBERS("perm", 2, 0, 1)}},
    {"gaussian_noise", "noise.gaussian", HR_CPU, IMAGE, {NUMBER("stddev", 20)}},
    {"grid", "grid_mask", HR_CPU, IMAGE, {NUMBER("tile", 9), NUMBER("angle", 0.4)}},
    {"group_tiles", "reductions.mean", HR_CPU, IMAGE, {NUMBERS("axes", 0, 1)}},
    {"image_bands", "resize", HR_GPU, IMAGE, {NUMBER("size", 45)}},
    {"image_lines", "resize", HR_CPU, VOLUME, {NUMBER("size", 7)}},
    {"image_slices", "resize", HR_CPU, VOLUME, {NUMBER("size", 7)}},
    {"image_taps", "resize", HR_CPU, IMAGE, {NUMBER("size", 45)}},
    {"image_window", "flip", HR_GPU},
    {"jitter", .recorded = HR_REPLAY_ADJUST},
    {"jitter_sum", "_vision_jitter", HR_CPU, IMAGE, {NUMBER("contrast", 1.4), NUMBER("hue", 0.1)}},
    {"join", "cat", HR_CPU, TWO_IMAGES, {NUMBER("axis", 1)}},
    {"jpeg_blocks", "decoders.image", HR_MIXED, JPEG_FILE},
    {"linear", "hsv", HR_CPU, IMAGE, {NUMBER("hue", 40)}},
    {"logarithm", "to_decibels", HR_CPU, SPECTROGRAM},
    {"map_scale", "brightness", HR_CPU, IMAGE, {NUMBER("brightness", 1.3)}},
    {"map_strips", "cast", HR_CPU, IMAGE, {NUMBER("dtype", HR_INT8)}},
    {"normalize", "normalize", HR_CPU, IMAGE, {NUMBERS("axes", 0, 1)}},
    {"paste", "paste", HR_CPU, IMAGE, {NUMBER("ratio", 1.5), NUMBER("fill_value", 7)}},
    {"pick", .recorded = HR_REPLAY_PICK},
    {"pillow_columns", "_vision_resize", HR_GPU, IMAGE, {NUMBER("size", 45), NUMBER("exact", 1)}},
    {"pillow_filter", .recorded = HR_REPLAY_FILTER},
    {"pillow_warp", .recorded = HR_REPLAY_AFFINE},
    {"planes", .run = run_planes},
    {"polyphase", "audio_resample", HR_CPU, SIGNAL, {NUMBER("scale", 0.37)}},
    {"preemphasis", "preemphasis_filter", HR_CPU, SIGNAL},
    {"rank", "median_blur", HR_CPU},
    {"rank_columns", "erode", HR_CPU},
    {"rank_keys", "dilate", HR_CPU},
    {"separable_margins", "laplacian", HR_CPU},
    {"separable_x", "laplacian", HR_CPU},
    {"separable_y", "laplacian", HR_CPU},
    {"separable_z", "laplacian", HR_CPU, VOLUME},
    {"speckle", "noise.salt_and_pepper", HR_CPU},
    {"spectra", "spectrogram", HR_CPU, SIGNAL, {NUMBER("window_length", 240)}},
    {"spread_channels", "audio_resample", HR_CPU, SIGNAL, {NUMBER("scale", 0.37)}},
    {"standardize", "_standardize_bins", HR_CPU, SPECTROGRAM},
    {"volume_warp", "rotate", HR_CPU, VOLUME, {NUMBER("angle", 25), NUMBERS("axis", 1, 2, 3)}},
    {"warp", "rotate", HR_CPU, IMAGE, {NUMBER("angle", 25)}},
};

static const pass_check *find_check(const hr_cpu_table *table) {
    for (size_t i = 0; i < HR_COUNT_OF(checks); i++) {
        char name[64];
        snprintf(name, sizeof name, "hr_%s_pass_dispatch", checks[i].pass);
        if (strcmp(name, table->name) == 0)
            return &checks[i];
    }
    return NULL;
}

bool has_pass_check(const hr_cpu_table *table) {
    return find_check(table);
}

/* `observe` takes the pass's place in its table, to time it and to show that it has run. */
static struct {
    hr_block_function *variant;
    trial *trial;
    int blocks;
} observed;

static void observe(const void *job, uint32_t block, void *shared) {
    int64_t start = hr_now();
    observed.variant(job, block, shared);
    observed.trial->nanoseconds += hr_now() - start;
    observed.blocks++;
}

static float *draw_floats(trial *t, size_t count) {
    float *values = trial_buffer(t, count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)draw(-9999, 9999) / 9999;
    return values;
}

static hr_tensor draw_input(trial *t, const pass_check *check) {
    int height = draw(40, 90), width = draw(40, 300);
    const int count = height * width;
    if (check->input == SIGNAL)
        return (hr_tensor){draw_floats(t, (size_t)count), NULL, HR_FLOAT32, 1, {count}};
    if (check->input == SPECTROGRAM)
        return (hr_tensor){
            draw_floats(t, (size_t)count), NULL, HR_FLOAT32, 2, {height, width}, "ft"};
    if (check->input != JPEG_FILE) {
        void *data = trial_buffer(t, 3 * (size_t)height * (size_t)width);
        if (check->input == MOSAIC)
            return (hr_tensor){data, NULL, HR_UINT8, 2, {height, width}, "HW"};
        if (check->input == VOLUME)
            return (hr_tensor){data, NULL, HR_UINT8, 3, {3, height, width}, "DHW"};
        return (hr_tensor){data, NULL, HR_UINT8, 3, {height, width, 3}, "HWC"};
    }
    hr_bytes file = make_jpeg((jpeg_recipe){height, width, 3, 2, 2, 90});
    void *copy = memcpy(trial_buffer(t, file.size), file.data, file.size);
    free((void *)file.data);
    return (hr_tensor){copy, NULL, HR_UINT8, 1, {(int64_t)file.size}};
}

static hr_pipeline *make_pipeline(const pass_check *check) {
    hr_graph *graph;
    hr_edge source, output;
    assert_ok(hr_graph_create(&graph));
    assert_ok(hr_graph_add_node(
        graph, &(hr_node_spec){sizeof(hr_node_spec), "external_source", "input"}, &source));
    const hr_node_spec spec = {
        .size = sizeof spec,
        .op = check->op,
        .placement = check->placement,
        .input_count = check->input == TWO_IMAGES ? 2 : 1,
        .inputs = (hr_edge[]){source, source},
        .argument_count =
            !!check->arguments[0].name + !!check->arguments[1].name + !!check->arguments[2].name,
        .arguments = check->arguments,
    };
    assert_ok(hr_graph_add_node(graph, &spec, &output));
    assert_ok(hr_graph_add_output(graph, output));
    hr_pipeline *pipeline;
    const hr_pipeline_options options = {sizeof options, 1, 1, .prefetch_depth = 1};
    assert_ok(hr_pipeline_create(graph, &options, &pipeline));
    hr_graph_destroy(graph);
    return pipeline;
}

static void run_operator(trial *t, const pass_check *check) {
    hr_tensor input = draw_input(t, check);
    hr_pipeline *pipeline = make_pipeline(check);
    for (int i = 0; i < t->repeats; i++) {
        hr_batch *batch, *host;
        assert_ok(hr_pipeline_feed(pipeline, "input", &input, 1, HR_CPU, NULL));
        assert_ok(hr_pipeline_run(pipeline, &batch));
        assert_ok(hr_batch_to_host(batch, &host));
        trial_record(t, hr_batch_samples(host)->data, hr_tensor_bytes(hr_batch_samples(host)));
        hr_batch_release(host);
        hr_batch_release(batch);
    }
    hr_pipeline_destroy(pipeline);
}

/* It is one chain, so that one thread runs it. */
static void run_recording(trial *t, const pass_check *check) {
    notes n = {0};
    const int source = add_step(&n, HR_REPLAY_PIXELS, -1);
    for (int i = 0; i < 8; i++)
        add_step(&n, HR_REPLAY_STORE, add_step(&n, check->recorded, source));
    hr_replayer *replayer = make_replayer(HR_CPU, 1);
    for (int i = 0; i < t->repeats; i++) {
        hr_bytes outputs;
        assert_ok(replay_notes(replayer, &n, (bool[MOST_STEPS]){0}, &outputs));
        trial_record(t, outputs.data, outputs.size);
        free((void *)outputs.data);
    }
    hr_replayer_destroy(replayer);
    free(n.data);
}

void run_pass_check(trial *t, const hr_cpu_table *table) {
    const pass_check *check = find_check(table);
    hr_block_function **entry = table->entries;
    observed.variant = *entry;
    observed.trial = t;
    observed.blocks = 0;
    *entry = observe;
    if (check->run)
        check->run(t);
    else
        (check->op ? run_operator : run_recording)(t, check);
    *entry = observed.variant;
    if (!observed.blocks)
        fail_msg("the check of the pass %s did not run it", check->pass);
}
