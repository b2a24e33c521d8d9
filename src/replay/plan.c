#include "replay/plan.h"

static bool is_plain_window(const hr_planned_step *step) {
    const hr_image_job *job = &step->job.image;
    return step->kernel == &hr_image_kernel && !job->resamples && job->y.step > 0 &&
           job->x.step > 0;
}

/* A contrast step needs the mean of its own input, so it stays first in its job. */
static bool append_adjustment(hr_jitter_job *job, const hr_jitter_job *earlier) {
    if (job->contrast_step >= 0 || job->formulas != earlier->formulas ||
        earlier->step_count == HR_MAX_JITTER_STEPS || earlier->input.channels != 3 ||
        earlier->output.channels != 3)
        return false;
    hr_jitter_job merged = *earlier;
    merged.steps[merged.step_count++] = job->steps[0];
    merged.output = job->output;
    *job = merged;
    return true;
}

/* Makes a step's job do the work of its input too, if one job can. */
static bool absorb(hr_planned_step *step, const hr_planned_step *input) {
    const hr_replay_step *s = step->recorded;
    if (s->kind == HR_REPLAY_WINDOW && input->kernel == &hr_image_kernel) {
        const hr_image_job window = step->job.image;
        step->job.image = input->job.image;
        hr_image_job_append(&step->job.image, &window);
        return true;
    }
    if (s->kind == HR_REPLAY_RESIZE && is_plain_window(input)) {
        const hr_image_job *window = &input->job.image;
        /* The step has passed these checks once, on a window of the same size. */
        hr_error_free(hr_make_resize_job(step, window->input, hr_image_job_footprint(window)));
        return true;
    }
    if (s->kind == HR_REPLAY_ORIENT && input->recorded->kind == HR_REPLAY_DECODE) {
        step->kernel = NULL;
        step->job.decode = input->job.decode;
        step->job.decode.header.orientation = (int)s->numbers[0];
        step->job.decode.window = (hr_rect){0, 0, s->height, s->width};
        return true;
    }
    return s->kind == HR_REPLAY_ADJUST && input->kernel == &hr_jitter_kernel &&
           append_adjustment(&step->job.jitter, &input->job.jitter);
}

static void find_index_range(const int32_t *indices, int count, int *low, int *high) {
    *low = INT32_MAX;
    *high = 0;
    for (int i = 0; i < count; i++) {
        *low = indices[i] < 0 ? *low : hr_min(*low, indices[i]);
        *high = hr_max(*high, indices[i] + 1);
    }
    *low = hr_min(*low, *high);
}

static hr_rect footprint_of(const hr_planned_step *step, hr_rect whole) {
    const hr_pick_job *pick = &step->job.pick;
    if (step->kernel == &hr_image_kernel)
        return hr_image_job_footprint(&step->job.image);
    if (step->kernel == &hr_pick_kernel && pick->method == HR_PICK_INDEXED) {
        const int32_t *rows = pick->base.constants, *columns = rows + pick->output.height;
        find_index_range(rows, pick->output.height, &whole.top, &whole.bottom);
        find_index_range(columns, pick->output.width, &whole.left, &whole.right);
    }
    return whole;
}

static void narrow_decoder(hr_planned_step *decoder) {
    const hr_rect whole = decoder->job.decode.window;
    hr_rect needed = {whole.bottom, whole.right, 0, 0};
    for (const hr_planned_step *step = decoder; decoder->last_user && step <= decoder->last_user;
         step++) {
        if (step->is_absorbed || (step->inputs[0] != decoder && step->inputs[1] != decoder))
            continue;
        const hr_rect read = footprint_of(step, whole);
        needed = (hr_rect){hr_min(needed.top, read.top), hr_min(needed.left, read.left),
                           hr_max(needed.bottom, read.bottom), hr_max(needed.right, read.right)};
    }
    hr_decode_job_narrow(&decoder->job.decode, decoder->last_user ? &needed : NULL);
}

static hr_error *link_step(const hr_replay *replay, int first, int index) {
    hr_planned_step *step = memset(&replay->steps[index], 0, offsetof(hr_planned_step, job));
    step->recorded = &replay->recording->steps[index];
    for (int i = 0; i < 2; i++) {
        const int input = step->recorded->inputs[i];
        if (input == -1)
            continue;
        if (input < first || input >= index)
            return hr_fail(HR_ERROR_ARGUMENT, "its input is not an earlier step of its chain");
        step->inputs[i] = &replay->steps[input];
        step->inputs[i]->users++;
    }
    return hr_make_replay_job(replay, step);
}

hr_error *hr_plan_chain(const hr_replay *replay, int chain) {
    const int first = replay->chain_starts[chain], end = replay->chain_starts[chain + 1];
    for (int i = first; i < end; i++) {
        hr_error *error = link_step(replay, first, i);
        if (error)
            return hr_error_within(error, "recorded step %d", i);
    }
    if (replay->steps[first].is_unreadable)
        return NULL;
    for (hr_planned_step *step = replay->steps + first; step < replay->steps + end; step++) {
        hr_planned_step *input = step->inputs[0];
        if (input && input->users == 1 && absorb(step, input)) {
            input->is_absorbed = true;
            step->inputs[0] = input->inputs[0];
        }
        for (int i = 0; i < 2; i++)
            if (step->inputs[i])
                step->inputs[i]->last_user = step;
    }
    for (hr_planned_step *step = replay->steps + first; step < replay->steps + end; step++)
        if (!step->kernel && !step->is_absorbed)
            narrow_decoder(step);
    return NULL;
}

hr_error *hr_note_decoding(hr_planned_step *first_of_chain, hr_error *error) {
    if (!error || hr_error_kind_of(error) != HR_ERROR_DATA)
        return error;
    first_of_chain->is_unreadable = true;
    hr_error_free(error);
    return NULL;
}

void hr_bind_replay_job(hr_planned_step *step) {
    for (int i = 0; i < 2; i++)
        if (step->inputs[i])
            step->job.base.input[i] = step->inputs[i]->job.base.output[0];
}
