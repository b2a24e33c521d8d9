#include "backend.h"

typedef struct input {
    triton_input *handle;
    const element_type *type;
    const int64_t *shape;
    uint32_t ndim, buffers;
    uint64_t bytes;
} input;

/* `gpu` is -1 for host memory. */
typedef struct buffer {
    void *data;
    uint64_t bytes;
    int gpu;
} buffer;

static size_t bytes_of(const hr_tensor *sample) {
    size_t bytes = type_by_ours((int)sample->dtype)->size;
    for (int d = 0; d < sample->ndim; d++)
        bytes *= (size_t)sample->shape[d];
    return bytes;
}

static triton_error *find_input(triton_request *request, const char *name, input *in) {
    triton_dtype dtype;
    TRY(TRITONBACKEND_RequestInput(request, name, &in->handle));
    TRY(TRITONBACKEND_InputProperties(in->handle, NULL, &dtype, &in->shape, &in->ndim, &in->bytes,
                                      &in->buffers));
    if (!(in->type = type_by_theirs(dtype)))
        return fail(TRITON_UNSUPPORTED, "%s must be numbers; send a file as TYPE_UINT8", name);
    uint64_t bytes = in->type->size;
    bool overflows = false;
    for (uint32_t d = 0; d < in->ndim; d++)
        overflows |= __builtin_mul_overflow(bytes, in->shape[d], &bytes);
    if (!in->ndim || in->ndim > HR_MAX_DIMENSIONS + 1 || overflows || bytes != in->bytes)
        return fail(
            TRITON_INVALID_ARGUMENT,
            "%s must have a batch dimension, at most %d others, and the bytes for its shape", name,
            HR_MAX_DIMENSIONS);
    return NULL;
}

triton_error *count_samples(const instance *self, triton_request *request, int *samples) {
    const char *video = self->model->video.file;
    if (video) {
        input in;
        TRY(find_input(request, video, &in));
        *samples = 1;
        return in.shape[0] == 1 ? NULL
                                : fail(TRITON_INVALID_ARGUMENT, "%s must be one video", video);
    }
    for (int i = 0; i < self->input_count; i++) {
        const char *name = hr_pipeline_input_name(self->pipeline, i);
        input in;
        TRY(find_input(request, name, &in));
        if (in.shape[0] < 1 || in.shape[0] > self->model->options.batch_size ||
            (i && in.shape[0] != *samples))
            return fail(TRITON_INVALID_ARGUMENT,
                        "%s must have from 1 to %d samples, and as many as the other inputs", name,
                        self->model->options.batch_size);
        *samples = (int)in.shape[0];
    }
    return NULL;
}

static triton_error *find_buffer(const input *in, uint32_t index, buffer *b) {
    triton_memory memory = TRITON_HOST_MEMORY;
    int64_t gpu = 0;
    TRY(TRITONBACKEND_InputBuffer(in->handle, index, (const void **)&b->data, &b->bytes, &memory,
                                  &gpu));
    b->gpu = memory == TRITON_GPU_MEMORY ? (int)gpu : -1;
    return NULL;
}

/* Never on the default stream, where a copy would wait for the other models' work. */
static triton_error *copy_with_gpu(void *to, const void *from, size_t bytes, int gpu) {
    hr_stream stream;
    TRY(converted(hr_gpu_stream(gpu, &stream)));
    return converted(hr_copy_memory_on_stream(to, from, bytes, gpu, stream));
}

static triton_error *join_on_host(const input *in, char **joined) {
    if (!(*joined = malloc(in->bytes + 1)))
        return out_of_memory();
    uint64_t done = 0;
    for (uint32_t i = 0; i < in->buffers; i++) {
        buffer b;
        TRY(find_buffer(in, i, &b));
        if (b.bytes > in->bytes - done)
            return fail(TRITON_INTERNAL, "an input's buffers are larger than it is");
        if (b.gpu >= 0)
            TRY(copy_with_gpu(*joined + done, b.data, b.bytes, b.gpu));
        else
            memcpy(*joined + done, b.data, b.bytes);
        done += b.bytes;
    }
    return NULL;
}

typedef struct gathering {
    const char *name;
    triton_request **requests;
    int count;
    hr_tensor *samples;
    char **copies; /* a host copy for each request whose data could not be read in place */
} gathering;

/* Data stays on the GPU only if all of it is on the pipeline's GPU. Otherwise `gpu` becomes -1. */
static triton_error *choose_gpu(const gathering *g, int *gpu) {
    for (int r = 0; *gpu >= 0 && r < g->count; r++) {
        input in;
        buffer b = {.gpu = -1};
        TRY(find_input(g->requests[r], g->name, &in));
        if (in.buffers == 1)
            TRY(find_buffer(&in, 0, &b));
        *gpu = b.gpu == *gpu ? *gpu : -1;
    }
    return NULL;
}

static triton_error *describe_samples(const gathering *g, int gpu) {
    hr_tensor *next = g->samples;
    for (int r = 0; r < g->count; r++) {
        input in;
        buffer b = {0};
        TRY(find_input(g->requests[r], g->name, &in));
        if (in.buffers == 1)
            TRY(find_buffer(&in, 0, &b));
        if (in.buffers != 1 || b.gpu != gpu) {
            TRY(join_on_host(&in, &g->copies[r]));
            b.data = g->copies[r];
        }
        for (int64_t i = 0; i < in.shape[0]; i++, next++) {
            *next = (hr_tensor){(char *)b.data + in.bytes / in.shape[0] * i, NULL, in.type->ours,
                                (int)in.ndim - 1};
            memcpy(next->shape, in.shape + 1, (size_t)next->ndim * sizeof *in.shape);
        }
    }
    return NULL;
}

triton_error *gather_input(const instance *self, const char *name, triton_request **requests,
                           int count, int samples, hr_batch **batch) {
    gathering g = {name, requests, count, calloc((size_t)samples, sizeof(hr_tensor)),
                   calloc((size_t)count, sizeof(char *))};
    int gpu = hr_pipeline_gpu(self->pipeline);
    if (!g.samples || !g.copies) {
        free(g.copies);
        free(g.samples);
        return out_of_memory();
    }
    triton_error *error = choose_gpu(&g, &gpu);
    if (!error && !(error = describe_samples(&g, gpu)))
        error = converted(hr_batch_create(self->pipeline, g.samples, samples,
                                          gpu >= 0 ? HR_GPU : HR_CPU, self->stream, batch));
    for (int r = 0; r < count; r++)
        free(g.copies[r]);
    free(g.copies);
    free(g.samples);
    return error;
}

/* Finds the shape of the samples as one array. With `splits`, they are joined along their outer
 * axis. */
static triton_error *join_shapes(const char *name, const hr_tensor *samples, int count, bool splits,
                                 int64_t shape[HR_MAX_DIMENSIONS + 1], uint32_t *ndim) {
    if (splits && !samples->ndim)
        return fail(TRITON_INVALID_ARGUMENT, "%s has no outer axis to split", name);
    size_t shared_bytes = (size_t)(samples->ndim - splits) * sizeof *shape;
    *ndim = (uint32_t)(samples->ndim - splits + 1);
    shape[0] = 0;
    memcpy(shape + 1, samples->shape + splits, shared_bytes);
    for (int i = 0; i < count; i++) {
        if (memcmp(shape + 1, samples[i].shape + splits, shared_bytes) != 0)
            return fail(TRITON_INVALID_ARGUMENT,
                        "the samples of %s differ in shape, so they need a request each", name);
        shape[0] += splits ? samples[i].shape[0] : 1;
    }
    return NULL;
}

static triton_error *add_output(const json_t *config, const json_t *entry, hr_batch *batch,
                                int first, int count, triton_response *response) {
    const char *name = text_in(entry, "name");
    const hr_tensor *samples = hr_batch_samples(batch) + first;
    const element_type *type = type_by_ours((int)samples->dtype);
    if (strcmp(type->name, text_in(entry, "data_type")) != 0)
        return fail(TRITON_INVALID_ARGUMENT, "%s is %s, but the configuration says %s", name,
                    type->name, text_in(entry, "data_type"));
    int64_t shape[HR_MAX_DIMENSIONS + 1], gpu = hr_batch_gpu(batch) >= 0 ? hr_batch_gpu(batch) : 0;
    uint32_t ndim = 0;
    TRY(join_shapes(name, samples, count, is_split(config, name), shape, &ndim));
    size_t bytes = (size_t)((char *)samples[count - 1].data - (char *)samples->data) +
                   bytes_of(&samples[count - 1]);
    triton_memory memory = hr_batch_gpu(batch) >= 0 ? TRITON_GPU_MEMORY : TRITON_HOST_MEMORY;
    triton_output *output;
    void *data;
    TRY(TRITONBACKEND_ResponseOutput(response, &output, name, type->theirs, shape, ndim));
    TRY(TRITONBACKEND_OutputBuffer(output, &data, bytes, &memory, &gpu));
    if (!bytes)
        return NULL;
    /* The batch is ready, and is held until the copy is done. */
    if (hr_batch_gpu(batch) >= 0)
        return copy_with_gpu(data, samples->data, bytes, hr_batch_gpu(batch));
    if (memory == TRITON_GPU_MEMORY)
        return copy_with_gpu(data, samples->data, bytes, (int)gpu);
    memcpy(data, samples->data, bytes);
    return NULL;
}

triton_error *scatter_outputs(const instance *self, hr_batch **outputs, int first, int count,
                              triton_request *request, triton_response *response) {
    const json_t *config = self->model->config, *entries = json_object_get(config, "output");
    uint32_t wanted;
    TRY(TRITONBACKEND_RequestOutputCount(request, &wanted));
    for (size_t i = 0; i < json_array_size(entries); i++) {
        for (uint32_t w = 0; w < wanted; w++) {
            const char *name;
            TRY(TRITONBACKEND_RequestOutputName(request, w, &name));
            if (strcmp(name, text_in(json_array_get(entries, i), "name")) == 0)
                TRY(add_output(config, json_array_get(entries, i), outputs[i], first, count,
                               response));
        }
    }
    return NULL;
}
