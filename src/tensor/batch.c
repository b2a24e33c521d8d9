#include "tensor/batch.h"

#include "base/cpu.h"

hr_error *hr_batch_wrap(hr_block *block, const hr_tensor *samples, int count, hr_batch **result) {
    size_t bytes = sizeof(hr_batch) + (size_t)count * sizeof(hr_tensor);
    for (int i = 0; i < count; i++)
        bytes += samples[i].source ? strlen(samples[i].source) + 1 : 0;
    hr_block *header;
    HR_TRY(hr_pool_take(block->pool, HR_MEMORY_HOST, bytes, NULL, &header));

    hr_batch *batch = (hr_batch *)header->data;
    *batch = (hr_batch){header, hr_block_retain(block), 1, count};
    char *text = (char *)&batch->samples[count];
    for (int i = 0; i < count; i++) {
        batch->samples[i] = samples[i];
        if (samples[i].source) {
            batch->samples[i].source = text;
            text = stpcpy(text, samples[i].source) + 1;
        }
    }
    hr_samples_place(batch->samples, count, block->data);
    *result = batch;
    return NULL;
}

static hr_error *queue_copies(hr_block *block, const hr_tensor *samples, int count,
                              hr_stream stream) {
    hr_device *device = hr_pool_device(block->pool);
    int run = hr_samples_are_packed(samples, count) ? count : 1;
    char *next = block->data;
    for (int i = 0; i < count; i += run) {
        size_t bytes = hr_samples_bytes(&samples[i], run);
        if (bytes)
            HR_TRY(device->methods->copy(device, stream, next, samples[i].data, bytes));
        next += bytes;
    }
    return device->methods->record(device, stream, &block->ready);
}

static hr_error *copy_from_gpu(hr_block *block, const hr_tensor *samples, int count,
                               hr_stream stream) {
    hr_error *error = queue_copies(block, samples, count, stream);
    if (!error && block->kind == HR_MEMORY_GPU)
        block->may_be_unready = true;
    else if (!error)
        error = hr_device_await(hr_pool_device(block->pool), block->ready);
    if (error)
        block->is_exported = true; /* no event tells when the copies that were queued are done */
    return error;
}

typedef struct gathering {
    const hr_tensor *samples;
    int count, parts;
    char *to;
    hr_copier *copy;
} gathering;

static hr_error *gather_part(void *context, int part, int worker) {
    const gathering *g = context;
    int first = (int)((int64_t)g->count * part / g->parts);
    int past = (int)((int64_t)g->count * (part + 1) / g->parts);
    hr_samples_gather(g->samples + first, past - first, g->to + hr_samples_bytes(g->samples, first),
                      g->copy);
    return NULL;
}

hr_error *hr_gather_in_parallel(hr_workers *workers, const hr_tensor *samples, int count, void *to,
                                hr_memory_kind kind) {
    /* A part must be worth waking a thread for. */
    int parts = hr_clamp((int)(hr_samples_bytes(samples, count) >> 19), 1, hr_min(count, 12));
    gathering g = {samples, count, parts, to,
                   kind == HR_MEMORY_PINNED && parts > 1 ? hr_copy_past_cache : memcpy};
    return hr_workers_share(workers, 0, parts, gather_part, &g);
}

hr_error *hr_batch_copy_into(hr_block *block, hr_batch_origin origin, hr_workers *workers,
                             hr_batch **batch) {
    HR_TRY(origin.on_gpu ? copy_from_gpu(block, origin.samples, origin.count, origin.stream)
                         : hr_gather_in_parallel(workers, origin.samples, origin.count, block->data,
                                                 block->kind));
    return hr_batch_wrap(block, origin.samples, origin.count, batch);
}

hr_error *hr_batch_copy(hr_pool *pool, hr_memory_kind kind, hr_batch_origin origin,
                        hr_workers *workers, hr_batch **batch) {
    hr_block *block;
    size_t bytes = hr_samples_bytes(origin.samples, origin.count);
    HR_TRY(hr_pool_take(pool, kind, bytes, origin.stream, &block));
    hr_error *error = hr_batch_copy_into(block, origin, workers, batch);
    hr_block_release(block);
    return error;
}

hr_batch *hr_batch_retain(hr_batch *batch) {
    atomic_fetch_add(&batch->references, 1);
    return batch;
}

void hr_batch_release(hr_batch *batch) {
    if (!batch || atomic_fetch_sub(&batch->references, 1) > 1)
        return;
    hr_block_release(batch->block);
    hr_block_release(batch->header);
}

int hr_batch_size(const hr_batch *batch) {
    return batch->count;
}

const hr_tensor *hr_batch_samples(const hr_batch *batch) {
    return batch->samples;
}

bool hr_batch_is_uniform(const hr_batch *batch) {
    for (int i = 1; i < batch->count; i++)
        if (!hr_tensor_same_shape(&batch->samples[0], &batch->samples[i]))
            return false;
    return true;
}

static hr_device *gpu_of(const hr_batch *batch) {
    return batch->block->kind == HR_MEMORY_GPU ? hr_pool_device(batch->block->pool) : NULL;
}

int hr_batch_gpu(const hr_batch *batch) {
    return gpu_of(batch) ? gpu_of(batch)->index : -1;
}

bool hr_batch_is_ready(hr_batch *batch) {
    hr_device *device = gpu_of(batch);
    return !device || device->methods->has_passed(device, batch->block->ready);
}

static hr_error *order_after_writer(hr_batch *batch, hr_stream stream) {
    if (hr_batch_is_ready(batch))
        return NULL;
    hr_device *device = gpu_of(batch);
    return device->methods->make_stream_wait(device, stream, batch->block->ready);
}

hr_error *hr_batch_use_on_stream(hr_batch *batch, hr_stream stream) {
    batch->block->is_exported = true;
    return order_after_writer(batch, stream);
}

hr_error *hr_batch_wait(hr_batch *batch) {
    return gpu_of(batch) ? hr_device_await(gpu_of(batch), batch->block->ready) : NULL;
}

/* Copies `count` samples from `first` on, and waits for the copy to finish. */
static hr_error *copy_part(hr_batch *batch, int first, int count, hr_memory_kind kind,
                           hr_batch **result) {
    if (first < 0 || count < 1 || count > batch->count - first)
        return hr_fail(HR_ERROR_ARGUMENT, "a batch of %d has no %d sample(s) from %d on",
                       batch->count, count, first);
    /* Waits for the batch on this thread, so that the shared copy stream is never held up. */
    HR_TRY(hr_batch_wait(batch));
    hr_pool *pool = batch->block->pool;
    hr_batch_origin origin = {batch->samples + first, count, gpu_of(batch),
                              hr_pool_copy_stream(pool)};
    HR_TRY(hr_batch_copy(pool, kind, origin, NULL, result));
    hr_error *error = hr_batch_wait(*result);
    if (error)
        hr_batch_release(*result);
    return error;
}

hr_error *hr_batch_clone(hr_batch *batch, int first, int count, hr_batch **clone) {
    return copy_part(batch, first, count, gpu_of(batch) ? HR_MEMORY_GPU : HR_MEMORY_HOST, clone);
}

hr_error *hr_batch_part_to_host(hr_batch *batch, int first, int count, hr_batch **host) {
    if (gpu_of(batch) || first || count != batch->count)
        return copy_part(batch, first, count, gpu_of(batch) ? HR_MEMORY_PINNED : HR_MEMORY_HOST,
                         host);
    *host = hr_batch_retain(batch);
    return NULL;
}

hr_error *hr_batch_to_host(hr_batch *batch, hr_batch **host) {
    return hr_batch_part_to_host(batch, 0, batch->count, host);
}

hr_error *hr_batch_read(hr_batch *batch, const void *from, size_t bytes, void *to, hr_stream stream,
                        bool wait) {
    size_t offset = (uintptr_t)from - (uintptr_t)batch->block->data;
    size_t total = hr_samples_bytes(batch->samples, batch->count);
    if (offset > total || bytes > total - offset)
        return hr_fail(HR_ERROR_ARGUMENT, "the range to read is not inside the batch");
    hr_device *device = gpu_of(batch);
    if (!device || !bytes) {
        memmove(to, from, bytes);
        return NULL;
    }
    HR_TRY((wait ? order_after_writer : hr_batch_use_on_stream)(batch, stream));
    HR_TRY(device->methods->copy(device, stream, to, from, bytes));
    return wait ? hr_device_finish(device, stream) : NULL;
}
