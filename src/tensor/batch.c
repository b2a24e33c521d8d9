#include "tensor/batch.h"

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

static hr_error *copy_from_gpu(hr_block *block, const hr_tensor *samples, int count,
                               hr_stream stream) {
    hr_device *device = hr_pool_device(block->pool);
    int run = hr_samples_are_packed(samples, count) ? count : 1;
    char *next = block->data;
    hr_block_add_user(block, stream);
    for (int i = 0; i < count; i += run) {
        size_t bytes = hr_samples_bytes(&samples[i], run);
        if (bytes)
            HR_TRY(device->methods->copy(device, stream, next, samples[i].data, bytes));
        next += bytes;
    }
    HR_TRY(device->methods->record(device, stream, &block->ready));
    return block->kind == HR_MEMORY_GPU ? NULL : device->methods->wait(device, block->ready);
}

hr_error *hr_batch_copy(hr_pool *pool, hr_memory_kind kind, const hr_tensor *samples, int count,
                        bool from_gpu, hr_stream stream, hr_batch **batch) {
    hr_block *block;
    HR_TRY(hr_pool_take(pool, kind, hr_samples_bytes(samples, count), stream, &block));
    hr_error *error = NULL;
    if (from_gpu)
        error = copy_from_gpu(block, samples, count, stream);
    else
        hr_samples_gather(samples, count, block->data);
    if (!error)
        error = hr_batch_wrap(block, samples, count, batch);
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

hr_error *hr_batch_use_on_stream(hr_batch *batch, hr_stream stream) {
    hr_device *device = gpu_of(batch);
    hr_block_add_user(batch->block, stream);
    hr_block_add_user(batch->block, NULL); /* prefetchers take on one stream and use on this */
    return device ? device->methods->make_stream_wait(device, stream, batch->block->ready) : NULL;
}

hr_error *hr_batch_wait(hr_batch *batch) {
    hr_device *device = gpu_of(batch);
    return device ? device->methods->wait(device, batch->block->ready) : NULL;
}

hr_error *hr_batch_to_host(hr_batch *batch, hr_batch **host) {
    if (!gpu_of(batch)) {
        *host = hr_batch_retain(batch);
        return NULL;
    }
    HR_TRY(hr_batch_use_on_stream(batch, NULL));
    return hr_batch_copy(batch->block->pool, HR_MEMORY_PINNED, batch->samples, batch->count, true,
                         NULL, host);
}
