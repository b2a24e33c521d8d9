/* Running requests. They go through the pipeline together. If that fails, each half is run alone,
 * so an error ends up with only the requests that cause it. */
#include "backend.h"

#include <time.h>

/* Nanoseconds on the server's clock. */
typedef struct timing {
    uint64_t start, compute_start, compute_end;
} timing;

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Answers a request with `outputs`, or with `error` if `outputs` is NULL. Consumes `error`. */
static void answer(const instance *self, triton_request *request, hr_batch **outputs, int first,
                   int count, triton_error *error, timing t) {
    triton_response *response = NULL;
    log_error(TRITONBACKEND_ResponseNew(&response, request));
    if (response && outputs)
        error = scatter_outputs(self, outputs, first, count, request, response);
    log_error(TRITONBACKEND_ModelInstanceReportStatistics(
        self->handle, request, response && !error, t.start, t.compute_start, t.compute_end, now()));
    if (response)
        log_error(TRITONBACKEND_ResponseSend(response, TRITON_FINAL_RESPONSE, error));
    if (error)
        TRITONSERVER_ErrorDelete(error);
    log_error(TRITONBACKEND_RequestRelease(request, TRITON_RELEASE_ALL));
}

static triton_error *run(const instance *self, int samples, hr_batch **outputs, timing *t) {
    t->compute_start = now();
    TRY(converted(hr_pipeline_run(self->pipeline, outputs)));
    for (int i = 0; i < hr_pipeline_output_count(self->pipeline); i++) {
        TRY(converted(hr_batch_wait(outputs[i])));
        if (hr_batch_size(outputs[i]) != samples)
            return fail(TRITON_INVALID_ARGUMENT,
                        "output %d lacks some samples, because of a condition", i);
    }
    t->compute_end = now();
    return NULL;
}

static triton_error *feed_and_run(const instance *self, triton_request **requests, int count,
                                  int samples, hr_batch **outputs, timing *t) {
    for (int i = 0; i < self->input_count; i++) {
        const char *name = hr_pipeline_input_name(self->pipeline, i);
        hr_batch *batch = NULL;
        TRY(gather_input(self, name, requests, count, samples, &batch));
        hr_error *error = hr_batch_wait(batch); /* before the requests' memory can be released */
        if (!error)
            error = hr_pipeline_feed_batch(self->pipeline, name, batch);
        hr_batch_release(batch);
        TRY(converted(error));
    }
    return run(self, samples, outputs, t);
}

/* Throws away the inputs that were fed before a failure. */
static void forget_inputs(const instance *self) {
    uint64_t batch;
    int64_t sample;
    hr_pipeline_position(self->pipeline, &batch, &sample);
    log_error(converted(hr_pipeline_seek(self->pipeline, batch, sample)));
}

static void release_outputs(const instance *self, hr_batch **outputs) {
    for (int i = 0; outputs && i < hr_pipeline_output_count(self->pipeline); i++) {
        hr_batch_release(outputs[i]);
        outputs[i] = NULL;
    }
}

static void serve(const instance *self, triton_request **requests, const int *sizes, int count,
                  uint64_t start) {
    int samples = 0, output_count = hr_pipeline_output_count(self->pipeline);
    for (int r = 0; r < count; r++)
        samples += sizes[r];
    hr_batch **outputs = calloc((size_t)output_count, sizeof(hr_batch *));
    timing t = {start, start, start};
    triton_error *error =
        outputs ? feed_and_run(self, requests, count, samples, outputs, &t) : out_of_memory();
    for (int r = 0, first = 0; !error && r < count; first += sizes[r++])
        answer(self, requests[r], outputs, first, sizes[r], NULL, t);
    release_outputs(self, outputs);
    free(outputs);
    if (!error) {
        log_error(TRITONBACKEND_ModelInstanceReportBatchStatistics(
            self->handle, (uint64_t)samples, t.start, t.compute_start, t.compute_end, now()));
        return;
    }
    forget_inputs(self);
    if (count == 1) {
        answer(self, requests[0], NULL, 0, 0, error, t);
        return;
    }
    TRITONSERVER_ErrorDelete(error);
    serve(self, requests, sizes, count / 2, start);
    serve(self, requests + count / 2, sizes + count / 2, count - count / 2, start);
}

/* Sends a response that is not the request's last. */
static triton_error *send_part(const instance *self, triton_request *request, hr_batch **outputs,
                               int count) {
    triton_response *response;
    TRY(TRITONBACKEND_ResponseNew(&response, request));
    triton_error *error = scatter_outputs(self, outputs, 0, count, request, response);
    if (!error)
        return TRITONBACKEND_ResponseSend(response, 0, NULL);
    log_error(TRITONBACKEND_ResponseDelete(response));
    return error;
}

/* Sends all of a video's batches but the last, which it leaves in `outputs`. */
static triton_error *run_video(const instance *self, triton_request *request, video_progress *video,
                               hr_batch **outputs, int *count, timing *t) {
    TRY(begin_video(self, request, video));
    for (;;) {
        TRY(feed_sequences(self, video, count));
        TRY(run(self, *count, outputs, t));
        if (video->frames_left <= 0)
            return NULL;
        TRY(send_part(self, request, outputs, *count));
        release_outputs(self, outputs);
    }
}

static void serve_video(const instance *self, triton_request *request, uint64_t start) {
    hr_batch **outputs =
        calloc((size_t)hr_pipeline_output_count(self->pipeline), sizeof(hr_batch *));
    video_progress video = {0};
    timing t = {start, start, start};
    int count = 0;
    triton_error *error =
        outputs ? run_video(self, request, &video, outputs, &count, &t) : out_of_memory();
    t.compute_start = start;
    if (error)
        forget_inputs(self);
    answer(self, request, error ? NULL : outputs, 0, count, error, t);
    release_outputs(self, outputs);
    free(outputs);
    end_video(&video);
}

/* If this function succeeds, the backend must answer and release every request. */
ENTRY_POINT TRITONBACKEND_ModelInstanceExecute(triton_instance *handle, triton_request **requests,
                                               uint32_t count) {
    instance *self;
    uint64_t start = now();
    TRY(TRITONBACKEND_ModelInstanceState(handle, (void **)&self));
    triton_request **valid = calloc(count, sizeof(triton_request *));
    int *sizes = calloc(count, sizeof *sizes), kept = 0;
    bool has_memory = valid && sizes;
    for (uint32_t r = 0; has_memory && r < count; r++) {
        triton_error *error = count_samples(self, requests[r], &sizes[kept]);
        if (error)
            answer(self, requests[r], NULL, 0, 0, error, (timing){start, start, start});
        else if (self->model->video.file)
            serve_video(self, requests[r], start);
        else
            valid[kept++] = requests[r];
    }
    if (kept)
        serve(self, valid, sizes, kept, start);
    free(valid);
    free(sizes);
    return has_memory ? NULL : out_of_memory();
}
