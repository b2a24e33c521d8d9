/* Loading and unloading the backend, its models and their instances. */
#include "backend.h"

#include <malloc.h>
#include <stdio.h>

ENTRY_POINT TRITONBACKEND_Initialize(triton_backend *backend) {
    uint32_t major, minor;
    TRY(TRITONBACKEND_ApiVersion(&major, &minor));
    if (major == TRITON_API_MAJOR && minor >= TRITON_LEAST_API_MINOR)
        return NULL;
    return fail(TRITON_UNSUPPORTED, "Headrace needs backend API %d.%d or later, not %u.%u",
                TRITON_API_MAJOR, TRITON_LEAST_API_MINOR, major, minor);
}

/* The server finalises a model or an instance even if it could not be initialised. */
ENTRY_POINT TRITONBACKEND_ModelInitialize(triton_model *handle) {
    model *m = calloc(1, sizeof *m);
    if (!m)
        return out_of_memory();
    log_error(TRITONBACKEND_ModelSetState(handle, m));
    TRY(read_config(handle, &m->config));
    TRY(load_pipeline(handle, m));
    TRY(find_video_input(m));
    return settle_config(handle, m);
}

ENTRY_POINT TRITONBACKEND_ModelFinalize(triton_model *handle) {
    model *m;
    TRY(TRITONBACKEND_ModelState(handle, (void **)&m));
    if (m) {
        hr_graph_destroy(m->graph);
        json_decref(m->config);
        json_decref(m->video.document);
    }
    free(m);
    malloc_trim(0);
    return NULL;
}

static triton_error *log_plan(const instance *self) {
    const char *name;
    char message[8192];
    TRY(TRITONBACKEND_ModelInstanceName(self->handle, &name));
    snprintf(message, sizeof message, "the plan of %s:\n%s", name,
             hr_pipeline_explain(self->pipeline));
    return TRITONSERVER_LogMessage(TRITON_LOG_INFO, "headrace", 0, message);
}

ENTRY_POINT TRITONBACKEND_ModelInstanceInitialize(triton_instance *handle) {
    instance *self = calloc(1, sizeof *self);
    if (!self)
        return out_of_memory();
    log_error(TRITONBACKEND_ModelInstanceSetState(handle, self));
    triton_model *owner;
    triton_kind kind;
    int32_t gpu;
    self->handle = handle;
    TRY(TRITONBACKEND_ModelInstanceModel(handle, &owner));
    TRY(TRITONBACKEND_ModelState(owner, (void **)&self->model));
    TRY(TRITONBACKEND_ModelInstanceKind(handle, &kind));
    TRY(TRITONBACKEND_ModelInstanceDeviceId(handle, &gpu));
    hr_pipeline_options options = self->model->options;
    if (options.gpu != HR_GPU_NONE)
        options.gpu = kind == TRITON_GPU_INSTANCE   ? gpu
                      : kind == TRITON_CPU_INSTANCE ? HR_GPU_NONE
                                                    : HR_GPU_AUTO;
    options.prefetch_depth = 1;
    options.on_error = HR_RAISE;
    if (options.is_unseeded) /* so that no two instances repeat each other */
        TRY(converted(hr_draw_seed(&options.seed)));
    TRY(converted(hr_pipeline_create(self->model->graph, &options, &self->pipeline)));
    if (hr_pipeline_gpu(self->pipeline) >= 0)
        TRY(converted(hr_gpu_stream(hr_pipeline_gpu(self->pipeline), &self->stream)));
    if (self->model->video.file)
        TRY(create_frame_counter(self));
    while (hr_pipeline_input_name(self->pipeline, self->input_count))
        self->input_count++;
    return self->input_count ? log_plan(self)
                             : fail(TRITON_INVALID_ARGUMENT, "no output depends on an input");
}

ENTRY_POINT TRITONBACKEND_ModelInstanceFinalize(triton_instance *handle) {
    instance *self;
    TRY(TRITONBACKEND_ModelInstanceState(handle, (void **)&self));
    if (self) {
        hr_pipeline_destroy(self->pipeline);
        hr_pipeline_destroy(self->frame_counter);
    }
    free(self);
    return NULL;
}
