/* Getting the caller's data into a pipeline. */
#include "api/pipeline.h"

static hr_error *check_count(const hr_plan *plan, int count) {
    if (count >= 1 && count <= plan->batch_size)
        return NULL;
    return hr_fail(HR_ERROR_DATA, "it has %d samples, but a batch has from 1 to %d", count,
                   plan->batch_size);
}

static hr_error *check_samples(const hr_tensor *samples, int count) {
    for (int i = 0; i < count; i++) {
        const hr_tensor *sample = &samples[i];
        HR_TRY(hr_tensor_check_frames(sample));
        if (!sample->data && hr_tensor_elements(sample))
            return hr_fail(HR_ERROR_DATA, "sample %d has no data", i);
        if (sample->dtype != samples->dtype || sample->ndim != samples->ndim ||
            strcmp(sample->layout, samples->layout) != 0)
            return hr_fail(HR_ERROR_DATA,
                           "sample %d is %d-D %s \"%s\", but the first is %d-D %s \"%s\"", i,
                           sample->ndim, hr_dtype_name(sample->dtype), sample->layout,
                           samples->ndim, hr_dtype_name(samples->dtype), samples->layout);
    }
    return NULL;
}

/* A copy between GPUs would not be ordered after the work that writes its source. */
static hr_error *check_gpu(hr_device *device, const hr_tensor *samples, int count) {
    if (!device)
        return hr_fail(HR_ERROR_DATA, "the data is on the GPU, but the pipeline uses none");
    int pieces = hr_samples_are_packed(samples, count) ? 1 : count;
    for (int i = 0; i < pieces; i++) {
        int gpu = device->methods->locate(device, samples[i].data);
        if (gpu != device->index)
            return hr_fail(HR_ERROR_DATA, "sample %d is on GPU %d, but the pipeline uses GPU %d", i,
                           gpu, device->index);
    }
    return NULL;
}

hr_error *hr_batch_create(hr_pipeline *pipeline, const hr_tensor *samples, int count,
                          hr_placement where, hr_stream stream, hr_batch **batch) {
    HR_TRY(hr_pipeline_check_process(pipeline));
    HR_TRY(check_count(pipeline->plan, count));
    HR_TRY(check_samples(samples, count));
    bool on_gpu = where == HR_GPU, has_gpu = pipeline->plan->device;
    HR_TRY(on_gpu ? check_gpu(pipeline->plan->device, samples, count) : NULL);
    hr_memory_kind memory = on_gpu ? HR_MEMORY_GPU : has_gpu ? HR_MEMORY_PINNED : HR_MEMORY_HOST;
    return hr_batch_copy(pipeline->pool, memory, (hr_batch_origin){samples, count, on_gpu, stream},
                         pipeline->runtime->workers, batch);
}

static hr_error *find_source(const hr_pipeline *pipeline, const char *name, const hr_step **found) {
    HR_TRY(hr_pipeline_check_process(pipeline));
    const hr_plan *plan = pipeline->plan;
    for (*found = plan->steps; *found < plan->steps + plan->step_count; ++*found)
        if ((*found)->node->op->kind == HR_KIND_SOURCE && strcmp((*found)->node->name, name) == 0)
            return NULL;
    return hr_fail(HR_ERROR_ARGUMENT, "no output depends on an external source named \"%s\"", name);
}

hr_error *hr_pipeline_feed_batch(hr_pipeline *pipeline, const char *name, hr_batch *batch) {
    const hr_step *source;
    HR_TRY(find_source(pipeline, name, &source));
    hr_error *error = check_count(pipeline->plan, batch->count);
    if (error)
        return hr_error_in_node(error, source->node);
    return hr_executor_feed(pipeline->executor, (int)(source - pipeline->plan->steps), batch);
}

hr_error *hr_pipeline_feed(hr_pipeline *pipeline, const char *name, const hr_tensor *samples,
                           int count, hr_placement where, hr_stream stream) {
    const hr_step *source;
    hr_batch *batch;
    HR_TRY(find_source(pipeline, name, &source));
    hr_error *error = hr_batch_create(pipeline, samples, count, where, stream, &batch);
    if (error)
        return hr_error_in_node(error, source->node);
    error = hr_pipeline_feed_batch(pipeline, name, batch);
    hr_batch_release(batch);
    return error;
}
