#include "exec/iteration.h"

enum { MOST_REPLACEMENTS = 32 };

bool hr_note_fault(hr_iteration *it, const hr_step *step, int sample, hr_error *error) {
    if (error) {
        it->faults[sample] = error;
        it->slots[sample].failed_step = step;
    }
    return error;
}

/* A step's first output has its first input's source, or the one that a reader gave it. */
static const char *source_of(const hr_iteration *it, int sample) {
    const hr_step *step = it->slots[sample].failed_step;
    return step->node->output_count ? it->lists[step->outputs[0]].samples[sample].source : NULL;
}

/* The sample that another's data came from, at the output of `step`. */
static int trace_through(const hr_iteration *it, const hr_step *step, int sample) {
    if (!hr_operator_prepares_batches(step->node->op) || !hr_jobs_at(it, step, sample)->count)
        return sample;
    const hr_prepared_batch *batch = &it->batches[step - it->plan->steps];
    int place = batch->view.taken[batch->places[sample]];
    /* Samples that a condition leaves out have the place of the next that it keeps. */
    for (sample = it->count - 1; batch->places[sample] > place;)
        sample--;
    return sample;
}

/* The sample to skip for a fault. It is another one if a step has moved data across the batch. */
static int find_culprit(const hr_iteration *it, int sample) {
    const hr_step *step = it->slots[sample].failed_step;
    for (bool is_prepared = false; step->node->input_count; is_prepared = true) {
        int input = 0;
        const hr_job_list *jobs = hr_jobs_at(it, step, sample);
        if (is_prepared && jobs->count && step->node->op->flags & HR_OP_MERGES)
            input = hr_job_in(jobs, 0)->first_operand;
        sample = trace_through(it, step, sample);
        step = &it->plan->steps[it->plan->values[step->edges[input]].producer];
    }
    return sample;
}

static hr_error *blame(const hr_iteration *it, int sample, const hr_slot *culprit,
                       hr_error *cause) {
    const char *source = source_of(it, sample);
    if (!source)
        cause = hr_error_within(cause, "sample %d", culprit->index);
    else if (!strstr(hr_error_message(cause), source))
        cause = hr_error_within(cause, "%s", source);
    if (culprit->attempt == MOST_REPLACEMENTS)
        cause = hr_error_within(cause,
                                "most of the data set is bad, since %d replacements in a row were",
                                MOST_REPLACEMENTS);
    return hr_error_in_node(cause, it->slots[sample].failed_step->node);
}

static bool is_skippable(const hr_iteration *it, int sample, const hr_slot *culprit) {
    return it->plan->on_error != HR_RAISE && hr_error_is_skippable(it->faults[sample]) &&
           culprit->attempt < MOST_REPLACEMENTS;
}

/* Moves the fault to the list of skips. If that fails, the failure is the new fault. */
static bool skip(hr_iteration *it, int sample, hr_slot *culprit) {
    pthread_mutex_lock(&it->workspace.lock);
    it->faults[sample] = hr_skips_add(&it->skips, culprit->index, culprit->attempt++,
                                      source_of(it, sample), it->faults[sample]);
    pthread_mutex_unlock(&it->workspace.lock);
    return !it->faults[sample];
}

uint64_t hr_draw_replacement(const hr_iteration *it, int sample) {
    const hr_slot *slot = &it->slots[sample];
    uint64_t position = it->workspace.batch_number * (uint64_t)it->plan->batch_size;
    /* From the pipeline's seed, so that all its readers choose alike. */
    hr_random random = {~it->plan->seed, position + (uint64_t)slot->index};
    return hr_random_bits(random, (uint64_t)slot->attempt) | 1ULL << 63;
}

bool hr_replace_at_once(hr_iteration *it, int sample) {
    hr_slot *slot = &it->slots[sample];
    return it->stage == 0 && it->plan->recovery == HR_RECOVER_BY_DRAWING &&
           is_skippable(it, sample, slot) && skip(it, sample, slot);
}

static hr_error *fail_with_nothing_left(const hr_iteration *it) {
    return hr_fail(HR_ERROR_ALL_SKIPPED, "every sample of the batch was skipped: %s",
                   hr_error_message(it->skips.items->reason));
}

/* Each goes round the batch from a random place to a sample that is not known to be bad. So it ends
 * at the same one in whatever order the bad ones come to light. */
static hr_error *choose_lenders(hr_iteration *it) {
    for (int i = 0; i < it->count; i++) {
        hr_slot *slot = &it->slots[i];
        if (!slot->is_condemned)
            continue;
        if (slot->attempt == 1)
            slot->lender = (int)(hr_draw_replacement(it, i) % (uint64_t)it->count);
        int tried = 0;
        do {
            if (tried++ == it->count)
                return fail_with_nothing_left(it);
            slot->lender = (slot->lender + 1) % it->count;
        } while (it->slots[slot->lender].attempt);
    }
    return NULL;
}

/* Through the host, which is simple, and rare enough. */
static hr_error *shrink_batch(hr_iteration *it, hr_batch **batch) {
    hr_batch *host, *kept;
    hr_tensor *samples;
    int count = 0;
    HR_TRY(hr_workspace_allocate(&it->workspace, (size_t)it->count * sizeof *samples,
                                 (void **)&samples));
    HR_TRY(hr_batch_to_host(*batch, &host));
    for (int i = 0; i < it->count; i++)
        if (!it->slots[i].attempt)
            samples[count++] = host->samples[i];
    hr_error *error =
        hr_batch_copy(it->workspace.pool, it->plan->device ? HR_MEMORY_PINNED : HR_MEMORY_HOST,
                      (hr_batch_origin){samples, count}, NULL, &kept);
    hr_batch_release(host);
    if (!error) {
        hr_batch_release(*batch);
        *batch = kept;
    }
    return error;
}

static hr_error *leave_out_skipped(hr_iteration *it) {
    if (it->skips.count == (size_t)it->first_count)
        return fail_with_nothing_left(it);
    for (int i = 0; i < it->plan->step_count; i++)
        if (it->fed[i])
            HR_TRY(shrink_batch(it, &it->fed[i]));
    int count = 0;
    for (int i = 0; i < it->count; i++)
        if (!it->slots[i].attempt)
            it->slots[count++] = it->slots[i];
    it->count = count;
    return NULL;
}

/* Consumes the sample's fault. Gives it back with its context unless it is skipped. */
static hr_error *judge_fault(hr_iteration *it, int sample) {
    hr_slot *culprit = &it->slots[find_culprit(it, sample)];
    if (culprit->is_condemned && hr_error_is_skippable(it->faults[sample])) {
        hr_error_free(it->faults[sample]); /* the batch had that data twice */
        return NULL;
    }
    culprit->is_condemned = is_skippable(it, sample, culprit) && skip(it, sample, culprit);
    return culprit->is_condemned ? NULL : blame(it, sample, culprit, it->faults[sample]);
}

hr_error *hr_judge_faults(hr_iteration *it, hr_error *error) {
    bool has_faults = false;
    for (int i = 0; i < it->count; i++) {
        if (!it->faults[i])
            continue;
        has_faults = true;
        if (error)
            hr_error_free(it->faults[i]);
        else
            error = judge_fault(it, i);
        it->faults[i] = NULL;
    }
    if (error || !has_faults)
        return error;
    if (it->plan->recovery == HR_RECOVER_BY_SHRINKING)
        HR_TRY(leave_out_skipped(it));
    if (it->plan->recovery == HR_RECOVER_BY_BORROWING)
        HR_TRY(choose_lenders(it));
    for (int i = 0; i < it->count; i++)
        it->slots[i].is_condemned = false;
    it->starts_again = true;
    return hr_fail(HR_ERROR_DATA, "the batch is to start again");
}
