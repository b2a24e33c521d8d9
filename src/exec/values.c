#include "exec/iteration.h"

static hr_error *refuse_mixture(const hr_iteration *it, int value, const hr_tensor *first,
                                const hr_tensor *second) {
    hr_error *error = hr_fail(
        HR_ERROR_DATA,
        "it gives both %d-D %s%s%s and %d-D %s%s%s in one batch; do the branches of a "
        "condition, and the files, agree?%s%s",
        first->ndim, hr_dtype_name(first->dtype), *first->layout ? " " : "", first->layout,
        second->ndim, hr_dtype_name(second->dtype), *second->layout ? " " : "", second->layout,
        second->source ? " The second is from " : "", second->source ? second->source : "");
    return hr_error_in_node(error, it->plan->steps[it->plan->values[value].producer].node);
}

/* A batch has one type, rank and layout; a sample without a layout agrees with any. Only a merge of
 * two branches, or arrays from files, can fail this. Gives a sample that stands for them all. */
static hr_error *check_agreement(const hr_iteration *it, int value, const hr_tensor **typical) {
    const hr_tensor *samples = it->lists[value].samples, *first = NULL;
    for (const hr_tensor *sample = samples; sample < samples + it->count; sample++) {
        if (hr_is_absent(sample))
            continue;
        first = first ? first : sample;
        if (sample->dtype != first->dtype || sample->ndim != first->ndim ||
            (*sample->layout && *first->layout && !hr_same_layout(sample->layout, first->layout)))
            return refuse_mixture(it, value, first, sample);
        first = *first->layout ? first : sample;
    }
    *typical = first;
    return NULL;
}

/* Gives a block over the memory that hr_op_run's caller has for the value, or NULL if there is
 * none. */
static hr_error *borrow_memory(hr_iteration *it, int value, size_t bytes, hr_block **block) {
    *block = NULL;
    for (int i = 0; it->call && it->call->memory && i < it->plan->output_count; i++) {
        hr_buffer memory = it->call->memory[i];
        if (it->plan->outputs[i] != value || !memory.data)
            continue;
        if (memory.bytes < bytes)
            return hr_fail(HR_ERROR_ARGUMENT, "output %d needs %zu bytes, but was given %zu", i,
                           bytes, memory.bytes);
        hr_memory_kind kind = it->plan->values[value].on_gpu ? HR_MEMORY_GPU : HR_MEMORY_HOST;
        HR_TRY(hr_pool_borrow(it->workspace.pool, kind, memory.data, memory.bytes, block));
        hr_error *error = hr_workspace_hold(&it->workspace, *block);
        hr_block_release(*block);
        return error;
    }
    return NULL;
}

hr_error *hr_pack_value(hr_iteration *it, int value) {
    hr_tensor_list *list = &it->lists[value];
    size_t bytes = hr_samples_bytes(list->samples, it->count);
    HR_TRY(check_agreement(it, value, &(const hr_tensor *){NULL}));
    HR_TRY(borrow_memory(it, value, bytes, &list->block));
    if (!list->block)
        HR_TRY(hr_workspace_take_for_value(&it->workspace, it->plan->values[value].memory, bytes,
                                           &list->block));
    hr_samples_place(list->samples, it->count, list->block->data);
    return NULL;
}

/* Pinned memory is left out, since the host would write it while a copy from it is still queued. */
void hr_retire_values(hr_iteration *it, const hr_step *step) {
    for (int id = step->first_retired; id != HR_NONE; id = it->plan->values[id].next_retired) {
        const hr_value *value = &it->plan->values[id];
        if (value->storage == HR_STORAGE_PACKED && !value->escapes &&
            value->memory != HR_MEMORY_PINNED)
            hr_workspace_spare(&it->workspace, it->lists[id].block);
    }
}

static hr_error *move_to_gpu(hr_iteration *it, int value, const hr_batch *batch) {
    hr_workspace *workspace = &it->workspace;
    hr_device *device = workspace->device;
    if (batch->block->kind == HR_MEMORY_GPU)
        return device->methods->make_stream_wait(device, workspace->stream, batch->block->ready);
    HR_TRY(hr_pack_value(it, value));
    hr_block *block = it->lists[value].block;
    HR_TRY(hr_workspace_copy(workspace, block->data, batch->block->data,
                             hr_samples_bytes(batch->samples, batch->count)));
    return device->methods->record(device, workspace->stream, &block->ready);
}

/* The batch is in host memory, or on the value's GPU. */
static hr_error *fill_from_reachable(hr_iteration *it, int value, hr_batch *batch,
                                     const bool *present) {
    hr_tensor_list *list = &it->lists[value];
    HR_TRY(hr_workspace_hold(&it->workspace, batch->header));
    HR_TRY(hr_workspace_hold(&it->workspace, batch->block));
    for (int i = 0, taken = 0; i < it->count; i++)
        list->samples[i] = !present || present[i] ? batch->samples[taken++] : HR_ABSENT_TENSOR;
    list->block = batch->block;
    hr_samples_place(list->samples, it->count, list->block->data);
    return it->plan->values[value].on_gpu ? move_to_gpu(it, value, batch) : NULL;
}

hr_error *hr_fill_value(hr_iteration *it, int value, hr_batch *batch, const bool *present) {
    if (!batch) {
        for (int i = 0; i < it->count; i++)
            it->lists[value].samples[i] = HR_ABSENT_TENSOR;
        return NULL;
    }
    int wanted = 0;
    for (int i = 0; i < it->count; i++)
        wanted += !present || present[i];
    if (batch->count != wanted)
        return hr_fail(HR_ERROR_DATA, "it gave %d sample(s), but the batch has %d", batch->count,
                       wanted);
    if (it->plan->values[value].on_gpu && hr_batch_gpu(batch) == it->workspace.device->index)
        return fill_from_reachable(it, value, batch, present);
    hr_batch *host;
    HR_TRY(hr_batch_to_host(batch, &host));
    hr_error *error = fill_from_reachable(it, value, host, present);
    hr_batch_release(host);
    return error;
}

/* Gives the chosen samples as one array, which is the value's own if that is all of them. */
static hr_error *choose_samples(hr_iteration *it, int value, const bool *selected,
                                hr_tensor **chosen, int *count) {
    hr_tensor *samples = *chosen = it->lists[value].samples;
    *count = 0;
    for (int i = 0; i < it->count; i++)
        *count += !hr_is_absent(&samples[i]) && (!selected || selected[i]);
    if (*count == it->count)
        return NULL;
    if (!*count)
        return hr_fail(HR_ERROR_DATA,
                       "an output was computed for no sample, because of its condition");
    HR_TRY(
        hr_workspace_allocate(&it->workspace, (size_t)*count * sizeof(hr_tensor), (void **)chosen));
    for (int i = 0, taken = 0; i < it->count; i++)
        if (!hr_is_absent(&samples[i]) && (!selected || selected[i]))
            (*chosen)[taken++] = samples[i];
    return NULL;
}

hr_error *hr_publish_value(hr_iteration *it, int value, const bool *selected, hr_batch **batch) {
    hr_workspace *workspace = &it->workspace;
    const hr_value *planned = &it->plan->values[value];
    hr_block *block = it->lists[value].block;
    hr_tensor *samples;
    const hr_tensor *typical = NULL;
    int count;
    HR_TRY(check_agreement(it, value, &typical));
    HR_TRY(choose_samples(it, value, selected, &samples, &count));
    for (int i = 0; typical && *typical->layout && i < count; i++)
        if (!*samples[i].layout)
            memcpy(samples[i].layout, typical->layout, sizeof typical->layout);
    hr_batch_origin origin = {samples, count, planned->on_gpu, workspace->stream};
    hr_block *wanted;
    HR_TRY(borrow_memory(it, value, hr_samples_bytes(samples, count), &wanted));
    if (wanted && (!block || wanted->data != block->data))
        return hr_batch_copy_into(wanted, origin, NULL, batch);
    if (!block || samples->data != block->data || !hr_samples_are_packed(samples, count)) {
        hr_memory_kind on_host = it->plan->pins_outputs ? HR_MEMORY_PINNED : HR_MEMORY_HOST;
        return hr_batch_copy(workspace->pool, planned->on_gpu ? HR_MEMORY_GPU : on_host, origin,
                             NULL, batch);
    }
    if (planned->on_gpu && planned->storage == HR_STORAGE_PACKED)
        HR_TRY(workspace->device->methods->record(workspace->device, workspace->stream,
                                                  &block->ready));
    return hr_batch_wrap(block, samples, count, batch);
}
