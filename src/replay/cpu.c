/* One worker takes a chain from its file to its tensors, while the pixels are in its cache. */
#include "replay/plan.h"

/* Results that are not needed at the same time take turns in these. Any more get room of their
 * own. */
enum { SHARED_BUFFERS = 8 };

typedef struct buffer {
    size_t at, bytes;
    const hr_planned_step *last_user;
} buffer;

/* Gives each result its place in the scratch memory, and returns the bytes that they take. */
static size_t place_results(hr_planned_step *first, const hr_planned_step *end) {
    buffer buffers[SHARED_BUFFERS];
    int count = 0;
    size_t total = 0;
    for (hr_planned_step *step = first; step < end; step++) {
        if (step->is_absorbed || !step->bytes)
            continue;
        buffer *chosen = NULL, own;
        for (buffer *b = buffers; b < buffers + count; b++)
            if (b->last_user < step && b->bytes >= step->bytes &&
                (!chosen || b->bytes < chosen->bytes))
                chosen = b;
        if (!chosen) {
            chosen = count < SHARED_BUFFERS ? &buffers[count++] : &own;
            *chosen = (buffer){total, hr_align(step->bytes, HR_BLOCK_ALIGNMENT)};
            total += chosen->bytes;
        }
        chosen->last_user = step->last_user ? step->last_user : step;
        step->place = chosen->at;
    }
    return total;
}

static size_t measure_scratch(hr_planned_step *first, const hr_planned_step *end) {
    size_t most = 0;
    for (hr_planned_step *step = first; step < end; step++) {
        if (step->is_absorbed)
            continue;
        size_t bytes = step->kernel ? hr_kernel_scratch_bytes(step->kernel, &step->job)
                                    : hr_image_decoder.scratch_bytes(&step->job);
        step->job.base.scratch_bytes = bytes;
        most = bytes > most ? bytes : most;
    }
    return most;
}

static hr_error *run_chain(void *context, int chain, int worker) {
    const hr_replay *replay = context;
    hr_planned_step *first = replay->steps + replay->chain_starts[chain];
    const hr_planned_step *end = replay->steps + replay->chain_starts[chain + 1];
    HR_TRY(hr_plan_chain(replay, chain));
    if (first->is_unreadable)
        return NULL;
    const size_t results = place_results(first, end);
    char *memory;
    HR_TRY(hr_runtime_scratch(replay->runtime, worker, replay->own_scratch,
                              results + measure_scratch(first, end), &memory));
    for (hr_planned_step *step = first; step < end && !first->is_unreadable; step++) {
        if (step->is_absorbed)
            continue;
        hr_bind_replay_job(step);
        step->job.base.scratch = memory + results;
        if (step->bytes)
            step->job.base.output[0] = memory + step->place;
        if (step->kernel)
            hr_kernel_run_on_cpu(step->kernel, &step->job);
        else
            HR_TRY(hr_note_decoding(first, hr_image_decoder.run_on_cpu(&step->job)));
    }
    return NULL;
}

hr_error *hr_replay_on_cpu(hr_replay *replay) {
    return hr_workspace_parallel_for(replay->workspace, replay->chain_count, run_chain, replay);
}
