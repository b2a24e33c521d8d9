/* A pipeline with `experimental.inputs.video`. That is saved as a source for the file, a source for
 * the frames at which sequences start, and a decoder. A request sends only the file. */
#include "backend.h"

static const char *source_name(const json_t *nodes, const json_t *edge) {
    size_t number = (size_t)json_integer_value(json_array_get(edge, 0));
    return text_in(json_array_get(nodes, number - 1), "name");
}

triton_error *find_video_input(model *m) {
    const char *text;
    TRY(converted(hr_graph_save(m->graph, &m->options, &text)));
    if (!strstr(text, "_video_sequences"))
        return NULL;
    if (!(m->video.document = json_loads(text, 0, NULL)))
        return out_of_memory();
    const json_t *nodes = json_object_get(m->video.document, "nodes");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i), *given = json_object_get(node, "arguments");
        if (strcmp(text_in(node, "op"), "_video_sequences") != 0)
            continue;
        m->video.file = source_name(nodes, json_array_get(json_object_get(node, "inputs"), 0));
        m->video.starts =
            source_name(nodes, json_object_get(json_object_get(given, "start_frame"), "edge"));
        m->video.length =
            (int)json_number_value(json_array_get(json_object_get(given, "sequence_length"), 0));
        if (m->video.length < 1 ||
            hr_graph_input(m->graph, 2, &(hr_port_info){sizeof(hr_port_info)}))
            return fail(TRITON_INVALID_ARGUMENT, "a video input must be the pipeline's only input");
    }
    return NULL;
}

triton_error *settle_decoupling(const model *m, bool completes) {
    static const char key[] = "model_transaction_policy";
    if (!m->video.file ||
        json_is_true(json_object_get(json_object_get(m->config, key), "decoupled")))
        return NULL;
    if (!completes)
        return fail(TRITON_INVALID_ARGUMENT, "a video input needs %s { decoupled: true }", key);
    return json_object_set_new(m->config, key, json_pack("{sb}", "decoupled", true))
               ? out_of_memory()
               : NULL;
}

static hr_error *define_counter(hr_graph *graph) {
    hr_edge file, facts;
    hr_error *error = hr_graph_add_node(
        graph, &(hr_node_spec){sizeof(hr_node_spec), "external_source", "file"}, &file);
    if (!error)
        error = hr_graph_add_node(
            graph, &(hr_node_spec){sizeof(hr_node_spec), "_inspect_video", .input_count = 1, &file},
            &facts);
    return error ? error : hr_graph_add_output(graph, facts);
}

triton_error *create_frame_counter(instance *self) {
    const hr_pipeline_options options = {sizeof options, 1, 1, HR_GPU_NONE, .prefetch_depth = 1};
    hr_graph *graph;
    TRY(converted(hr_graph_create(&graph)));
    hr_error *error = define_counter(graph);
    error = error ? error : hr_pipeline_create(graph, &options, &self->frame_counter);
    hr_graph_destroy(graph);
    return converted(error);
}

static triton_error *count_frames(const instance *self, const hr_tensor *file, int *frames) {
    hr_batch *facts;
    TRY(converted(hr_pipeline_feed(self->frame_counter, "file", file, 1, HR_CPU, NULL)));
    TRY(converted(hr_pipeline_run(self->frame_counter, &facts)));
    *frames = (int)*(const double *)hr_batch_samples(facts)->data;
    hr_batch_release(facts);
    return NULL;
}

triton_error *begin_video(const instance *self, triton_request *request, video_progress *video) {
    hr_batch *sent;
    TRY(gather_input(self, self->model->video.file, &request, 1, 1, &sent));
    hr_error *error = hr_batch_to_host(sent, &video->sent);
    hr_batch_release(sent);
    TRY(converted(error));
    return count_frames(self, hr_batch_samples(video->sent), &video->frames_left);
}

/* The decoder takes the file from a batch's first sample, and the others are empty. */
static triton_error *feed_sources(const instance *self, video_progress *video, hr_tensor *samples,
                                  int32_t *starts, int count) {
    const video_input *input = &self->model->video;
    if (!video->files || hr_batch_size(video->files) != count) {
        hr_batch_release(video->files);
        video->files = NULL;
        for (int i = 0; i < count; i++) {
            samples[i] = *hr_batch_samples(video->sent);
            samples[i].shape[0] *= !i;
        }
        TRY(converted(
            hr_batch_create(self->pipeline, samples, count, HR_CPU, NULL, &video->files)));
    }
    for (int i = 0; i < count; i++) {
        starts[i] = video->next_frame + i * input->length;
        samples[i] = (hr_tensor){&starts[i], NULL, HR_INT32};
    }
    TRY(converted(hr_pipeline_feed_batch(self->pipeline, input->file, video->files)));
    return converted(hr_pipeline_feed(self->pipeline, input->starts, samples, count, HR_CPU, NULL));
}

/* The samples of a response have one shape, so a short last sequence is a batch by itself. */
triton_error *feed_sequences(const instance *self, video_progress *video, int *count) {
    int length = self->model->video.length, most = self->model->options.batch_size;
    int whole = video->frames_left / length;
    *count = whole > most ? most : whole ? whole : 1;
    hr_tensor *samples = calloc((size_t)*count, sizeof *samples);
    int32_t *starts = calloc((size_t)*count, sizeof *starts);
    triton_error *error =
        samples && starts ? feed_sources(self, video, samples, starts, *count) : out_of_memory();
    free(samples);
    free(starts);
    video->next_frame += *count * length;
    video->frames_left -= *count * length;
    return error;
}

void end_video(video_progress *video) {
    hr_batch_release(video->sent);
    hr_batch_release(video->files);
}
