#include "api/sized.h"
#include "base/system/process.h"
#include "replay/plan.h"

#include <stdlib.h>

struct hr_replayer {
    hr_runtime *runtime;
    hr_workspace workspace;
    hr_memory_kind output_kind;
    hr_block *own_scratch;
    unsigned process;
};

static hr_error *start(hr_replayer *replayer, hr_replayer_options options) {
    if (!options.runtime || (options.placement != HR_CPU && options.placement != HR_GPU))
        return hr_fail(HR_ERROR_ARGUMENT, "a replayer needs a runtime, and HR_CPU or HR_GPU");
    replayer->output_kind = options.placement == HR_GPU ? HR_MEMORY_GPU
                            : options.pins_outputs      ? HR_MEMORY_PINNED
                                                        : HR_MEMORY_HOST;
    hr_device *device = NULL;
    hr_pool *pool;
    if (replayer->output_kind != HR_MEMORY_HOST)
        HR_TRY(hr_device_open(options.gpu, &device));
    HR_TRY(hr_runtime_retain(options.runtime));
    replayer->runtime = options.runtime;
    HR_TRY(hr_runtime_pool(options.runtime, device, &pool));
    return hr_workspace_init(&replayer->workspace, pool, options.runtime->workers, NULL);
}

hr_error *hr_replayer_create(const hr_replayer_options *given, hr_replayer **result) {
    hr_replayer_options options;
    hr_read_sized(&options, sizeof options, given);
    hr_replayer *replayer = calloc(1, sizeof *replayer);
    if (!replayer)
        return hr_out_of_memory();
    replayer->process = hr_process_generation();
    hr_error *error = start(replayer, options);
    if (error)
        hr_replayer_destroy(replayer);
    else
        *result = replayer;
    return error;
}

void hr_replayer_destroy(hr_replayer *replayer) {
    if (replayer && replayer->process == hr_process_generation()) {
        if (replayer->workspace.pool)
            hr_workspace_destroy(&replayer->workspace);
        hr_block_release(replayer->own_scratch);
        hr_runtime_release(replayer->runtime);
    }
    free(replayer);
}

/* The plan is only for the host, so it does not take the workspace's pinned memory. */
static hr_error *take_memory(hr_replay *replay, hr_memory_kind output_kind) {
    const size_t steps = (size_t)replay->recording->step_count;
    const size_t outputs = (size_t)replay->recording->output_count;
    hr_block *block;
    HR_TRY(hr_workspace_take(replay->workspace, HR_MEMORY_HOST,
                             steps * sizeof(hr_planned_step) + outputs * sizeof(hr_block *) +
                                 (steps + 1) * sizeof(int),
                             &block));
    replay->steps = (hr_planned_step *)block->data;
    replay->outputs = (hr_block **)(replay->steps + steps);
    replay->chain_starts = (int *)(replay->outputs + outputs);
    for (size_t i = 0; i < outputs; i++) {
        if (replay->recording->output_bytes[i] > HR_MAX_CLIP_ELEMENTS)
            return hr_fail(HR_ERROR_ARGUMENT, "output %zu is over the limit of 2^40 bytes", i);
        HR_TRY(hr_workspace_take(replay->workspace, output_kind, replay->recording->output_bytes[i],
                                 &replay->outputs[i]));
    }
    return NULL;
}

static void find_chains(hr_replay *replay) {
    for (int i = 0; i < replay->recording->step_count; i++)
        if (!i || replay->recording->steps[i].inputs[0] == -1)
            replay->chain_starts[replay->chain_count++] = i;
    replay->chain_starts[replay->chain_count] = replay->recording->step_count;
}

static hr_error *publish(const hr_replay *replay, hr_batch **outputs) {
    hr_workspace *workspace = replay->workspace;
    for (int i = 0; i < replay->recording->output_count; i++) {
        hr_block *block = replay->outputs[i];
        const hr_tensor bytes = {
            NULL, NULL, HR_UINT8, 1, {(int64_t)replay->recording->output_bytes[i]}};
        if (replay->on_gpu)
            HR_TRY(workspace->device->methods->record(workspace->device, workspace->stream,
                                                      &block->ready));
        HR_TRY(hr_batch_wrap(block, &bytes, 1, &outputs[i]));
    }
    return replay->on_gpu ? hr_workspace_wait(workspace) : NULL;
}

static hr_error *run(hr_replayer *replayer, const hr_recording *recording, hr_batch **outputs,
                     bool *undecodable) {
    hr_replay replay = {recording, replayer->runtime, &replayer->workspace,
                        replayer->output_kind == HR_MEMORY_GPU,
                        .own_scratch = &replayer->own_scratch};
    HR_TRY(take_memory(&replay, replayer->output_kind));
    find_chains(&replay);
    HR_TRY(replay.on_gpu ? hr_replay_on_gpu(&replay) : hr_replay_on_cpu(&replay));
    int count = 0;
    for (int i = 0; i < recording->step_count; i++)
        count += undecodable[i] = replay.steps[i].is_unreadable;
    return count ? hr_fail(HR_ERROR_DATA, "%d of the recorded files cannot be decoded", count)
                 : publish(&replay, outputs);
}

hr_error *hr_replayer_run(hr_replayer *replayer, const hr_recording *given, hr_batch **outputs,
                          bool *undecodable) {
    static _Atomic uint64_t runs; /* so that the workers serve the oldest run first */
    hr_recording recording;
    hr_read_sized(&recording, sizeof recording, given);
    if (replayer->process != hr_process_generation())
        return hr_fail(HR_ERROR_ARGUMENT,
                       "this replayer was made before a fork; make one in the child");
    if (recording.step_count < 0 || recording.output_count < 0 || (uintptr_t)recording.data % 8)
        return hr_fail(HR_ERROR_ARGUMENT, "the recording has a negative count, or unaligned data");
    hr_workspace *workspace = &replayer->workspace;
    workspace->batch_number = ++runs;
    hr_runtime_tick(replayer->runtime, workspace->pool, workspace->batch_number);
    for (int i = 0; i < recording.output_count; i++)
        outputs[i] = NULL;
    for (int i = 0; i < recording.step_count; i++)
        undecodable[i] = false;
    hr_error *error = run(replayer, &recording, outputs, undecodable);
    if (error)
        hr_error_free(hr_workspace_finish(workspace));
    hr_workspace_clear(workspace);
    for (int i = 0; error && i < recording.output_count; i++) {
        hr_batch_release(outputs[i]);
        outputs[i] = NULL;
    }
    return error;
}

bool hr_screen_image(const void *data, size_t bytes, hr_image_info *result) {
    const hr_bytes file = {data, bytes};
    hr_image_header header;
    hr_error *error = hr_image_read_header(file, &header);
    hr_error_free(error);
    if (error || header.dtype != HR_UINT8 || (header.codec->verify && !header.codec->verify(file)))
        return false;
    const hr_image_info info = {sizeof info,
                                header.height,
                                header.width,
                                header.channels,
                                header.orientation,
                                header.has_palette,
                                header.codec->verify != NULL};
    hr_write_sized(result, &info, sizeof info);
    return true;
}
