/* All chains advance together, in rounds. A step runs in the round after its inputs, and each round
 * launches each kernel once, for all the steps that wait on it. */
#include "replay/plan.h"

/* The results of one round lie in one block. */
typedef struct replay_round {
    int first, count; /* in the order of steps */
    int last_reader;
    size_t bytes;
    hr_block *block;
} replay_round;

typedef struct schedule {
    hr_planned_step **order;
    hr_job **jobs; /* room for those of one launch */
    replay_round *rounds;
    int round_count;
} schedule;

static hr_error *plan_chain(void *context, int chain, int worker) {
    const hr_replay *replay = context;
    hr_planned_step *first = replay->steps + replay->chain_starts[chain];
    HR_TRY(hr_plan_chain(replay, chain));
    for (hr_planned_step *step = first; step < replay->steps + replay->chain_starts[chain + 1];
         step++) {
        step->is_absorbed |= first->is_unreadable;
        for (int i = 0; i < 2; i++)
            if (step->inputs[i])
                step->round = hr_max(step->round, step->inputs[i]->round + 1);
    }
    return NULL;
}

static hr_error *allocate(const hr_replay *replay, int count, size_t size, void *items) {
    HR_TRY(hr_workspace_allocate(replay->workspace, (size_t)count * size, items));
    memset(*(void **)items, 0, (size_t)count * size);
    return NULL;
}

static hr_error *make_schedule(const hr_replay *replay, schedule *s) {
    const int count = replay->recording->step_count;
    hr_planned_step *const steps = replay->steps, *const end = steps + count;
    for (const hr_planned_step *step = steps; step < end; step++)
        s->round_count = hr_max(s->round_count, step->round + 1);
    HR_TRY(allocate(replay, count, sizeof(hr_planned_step *), &s->order));
    HR_TRY(allocate(replay, count, sizeof(hr_job *), &s->jobs));
    HR_TRY(allocate(replay, s->round_count + 1, sizeof(replay_round), &s->rounds));
    for (hr_planned_step *step = steps; step < end; step++) {
        replay_round *own = &s->rounds[step->round];
        if (step->is_absorbed)
            continue;
        own[1].first++;
        step->place = own->bytes;
        own->bytes += hr_align(step->bytes, HR_BLOCK_ALIGNMENT);
        for (int i = 0; i < 2 && step->inputs[i]; i++) {
            replay_round *read = &s->rounds[step->inputs[i]->round];
            read->last_reader = hr_max(read->last_reader, step->round);
        }
    }
    for (int i = 0; i < s->round_count; i++)
        s->rounds[i + 1].first += s->rounds[i].first;
    for (hr_planned_step *step = steps; step < end; step++) {
        replay_round *own = &s->rounds[step->round];
        if (!step->is_absorbed)
            s->order[own->first + own->count++] = step;
    }
    return NULL;
}

static hr_error *decode(const hr_replay *replay, hr_job **jobs, int count) {
    hr_tensor_list files = {0}, images = {0};
    hr_error **faults;
    HR_TRY(allocate(replay, count, sizeof(hr_tensor), &files.samples));
    HR_TRY(allocate(replay, count, sizeof(hr_tensor), &images.samples));
    HR_TRY(allocate(replay, count, sizeof(hr_error *), &faults));
    for (int i = 0; i < count; i++) {
        const hr_decode_job *job = (const hr_decode_job *)jobs[i];
        files.samples[i] =
            (hr_tensor){(void *)job->file.data, NULL, HR_UINT8, 1, {(int64_t)job->file.size}};
        images.samples[i] =
            (hr_tensor){jobs[i]->output[0], NULL, HR_UINT8, 1, {(int64_t)job->output_bytes}};
    }
    hr_error *error = hr_image_decoder.run_on_gpu(&(hr_batch_call){
        replay->workspace, count, jobs, &files, &images, faults, &(hr_decoder_counts){0}});
    for (int i = 0; i < count; i++) {
        hr_planned_step *step = (void *)((char *)jobs[i] - offsetof(hr_planned_step, job));
        /* A decoder that turns its image has absorbed the chain's first step. */
        if (step->recorded->kind == HR_REPLAY_ORIENT)
            step = &replay->steps[step->recorded->inputs[0]];
        hr_error *fault = hr_note_decoding(step, faults[i]);
        if (error)
            hr_error_free(fault);
        else
            error = fault;
    }
    return error;
}

/* Takes the steps that share the first one's kernel out of `steps`, and queues them. */
static hr_error *launch_like_first(const hr_replay *replay, hr_job **jobs, hr_planned_step **steps,
                                   int *count) {
    const hr_kernel *kernel = steps[0]->kernel;
    int taken = 0, left = 0;
    for (int i = 0; i < *count; i++) {
        if (steps[i]->kernel == kernel)
            jobs[taken++] = &steps[i]->job.base;
        else
            steps[left++] = steps[i];
    }
    *count = left;
    return kernel ? hr_workspace_launch(replay->workspace, kernel, jobs, taken)
                  : decode(replay, jobs, taken);
}

static hr_error *run_round(const hr_replay *replay, const schedule *s, int index) {
    replay_round *own = &s->rounds[index];
    hr_planned_step **steps = s->order + own->first;
    if (own->bytes)
        HR_TRY(
            hr_workspace_take_for_value(replay->workspace, HR_MEMORY_GPU, own->bytes, &own->block));
    for (int i = 0; i < own->count; i++) {
        hr_bind_replay_job(steps[i]);
        if (steps[i]->bytes)
            steps[i]->job.base.output[0] = own->block->data + steps[i]->place;
    }
    for (int waiting = own->count; waiting;)
        HR_TRY(launch_like_first(replay, s->jobs, steps, &waiting));
    for (const replay_round *earlier = s->rounds; earlier < own; earlier++)
        if (earlier->block && earlier->last_reader == index)
            hr_workspace_spare(replay->workspace, earlier->block);
    return NULL;
}

hr_error *hr_replay_on_gpu(hr_replay *replay) {
    schedule s = {0};
    HR_TRY(hr_workspace_parallel_for(replay->workspace, replay->chain_count, plan_chain, replay));
    HR_TRY(make_schedule(replay, &s));
    for (int i = 0; i < s.round_count; i++)
        HR_TRY(run_round(replay, &s, i));
    return NULL;
}
