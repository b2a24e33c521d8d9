/* Headrace as a backend of Triton Inference Server. It uses only the public C API. */
#pragma once

#include "triton.h"

#include <headrace/headrace.h>
#include <jansson.h>

#include <stdlib.h>
#include <string.h>

#define ENTRY_POINT __attribute__((visibility("default"))) triton_error *

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        triton_error *try_error = (call);                                                          \
        if (try_error)                                                                             \
            return try_error;                                                                      \
    } while (0)

/* See video.c. `file` is NULL for a pipeline without one. */
typedef struct video_input {
    json_t *document;          /* the saved pipeline, which holds the names */
    const char *file, *starts; /* the sources */
    int length;                /* of a sequence */
} video_input;

typedef struct model {
    hr_graph *graph;
    hr_pipeline_options options;
    json_t *config; /* the completed configuration, whose outputs are the graph's, in order */
    video_input video;
} model;

typedef struct instance {
    const model *model;
    triton_instance *handle;
    hr_pipeline *pipeline;
    hr_stream stream; /* for inputs that are on the pipeline's GPU */
    int input_count;
    hr_pipeline *frame_counter; /* for a video input */
} instance;

/* support.c */

__attribute__((format(printf, 2, 3), returns_nonnull)) triton_error *fail(triton_code code,
                                                                          const char *format, ...);
__attribute__((returns_nonnull)) triton_error *out_of_memory(void);
/* Consumes `error`, which may be NULL. */
triton_error *converted(hr_error *error);
/* Logs and frees an error that cannot be returned to anyone. */
void log_error(triton_error *error);

typedef struct element_type {
    hr_dtype ours;
    triton_dtype theirs;
    const char *name; /* in a configuration */
    size_t size;
} element_type;

/* These return NULL for a type that only one of Headrace and Triton has. */
const element_type *type_by_ours(int dtype);
const element_type *type_by_theirs(triton_dtype dtype);

/* source.c: finds and loads the model's pipeline. */
triton_error *load_pipeline(triton_model *handle, model *m);

/* config.c: completes the configuration if the server asks for that, and checks it. */
triton_error *read_config(triton_model *handle, json_t **config);
triton_error *settle_config(triton_model *handle, model *m);
const char *text_in(const json_t *object, const char *key);
/* Whether an output's samples are split along their outer axis. */
bool is_split(const json_t *config, const char *name);

/* tensors.c: converts requests to batches, and batches to responses. */

/* How many samples each of the request's inputs has. */
triton_error *count_samples(const instance *self, triton_request *request, int *samples);
/* Joins the input called `name` of several requests into one batch. */
triton_error *gather_input(const instance *self, const char *name, triton_request **requests,
                           int count, int samples, hr_batch **batch);
/* Adds the outputs that the request asks for, from samples [first, first + count). */
triton_error *scatter_outputs(const instance *self, hr_batch **outputs, int first, int count,
                              triton_request *request, triton_response *response);

/* video.c: a request that is one video, and is answered a batch of sequences at a time. */

triton_error *find_video_input(model *m);
triton_error *settle_decoupling(const model *m, bool completes);
triton_error *create_frame_counter(instance *self);

/* Starts zeroed, and must be ended even after a failure. */
typedef struct video_progress {
    hr_batch *sent, *files;
    int next_frame, frames_left;
} video_progress;

triton_error *begin_video(const instance *self, triton_request *request, video_progress *video);
/* Feeds the next `count` sequences. */
triton_error *feed_sequences(const instance *self, video_progress *video, int *count);
void end_video(video_progress *video);
