#include "exec/iteration.h"

enum { MOST_STAND_INS = 32 };

/* A step's first output has its first input's source, or the one that a reader gave it. */
static const char *source_of(const hr_iteration *it, int sample) {
    const hr_step *step = it->seats[sample].failed_step;
    return step->node->output_count ? it->values[step->outputs[0]].samples[sample].source : NULL;
}

static hr_error *blame(const hr_iteration *it, int sample, hr_error *cause) {
    const hr_seat *seat = &it->seats[sample];
    const char *source = source_of(it, sample);
    if (!source)
        cause = hr_error_within(cause, "sample %d", seat->index);
    else if (!strstr(hr_error_message(cause), source))
        cause = hr_error_within(cause, "%s", source);
    if (seat->attempt == MOST_STAND_INS)
        cause = hr_error_within(
            cause, "most of the data set is bad, since %d stand-ins in a row were", MOST_STAND_INS);
    return hr_error_in_node(cause, seat->failed_step->node);
}

static bool is_skippable(const hr_iteration *it, int sample) {
    return it->plan->on_error != HR_RAISE && hr_error_is_skippable(it->faults[sample]) &&
           it->seats[sample].attempt < MOST_STAND_INS;
}

/* Moves the fault to the list of skips. If that fails, the failure is the new fault. */
static bool skip(hr_iteration *it, int sample) {
    hr_seat *seat = &it->seats[sample];
    pthread_mutex_lock(&it->workspace.lock);
    it->faults[sample] = hr_skips_add(&it->skips, seat->index, seat->attempt++,
                                      source_of(it, sample), it->faults[sample]);
    pthread_mutex_unlock(&it->workspace.lock);
    return !it->faults[sample];
}

bool hr_reseat(hr_iteration *it, int sample) {
    return it->stage == 0 && !it->plan->shrinks && is_skippable(it, sample) && skip(it, sample);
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
        if (!it->seats[i].attempt)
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
    if (it->skips.count == (size_t)it->first_count) {
        it->count = 0;
        return hr_fail(HR_ERROR_ALL_SKIPPED, "every sample of the batch was skipped: %s",
                       hr_error_message(it->skips.items->reason));
    }
    for (int i = 0; i < it->plan->step_count; i++)
        if (it->fed[i])
            HR_TRY(shrink_batch(it, &it->fed[i]));
    int count = 0;
    for (int i = 0; i < it->count; i++)
        if (!it->seats[i].attempt)
            it->seats[count++] = it->seats[i];
    it->count = count;
    return NULL;
}

hr_error *hr_judge_faults(hr_iteration *it, hr_error *error) {
    bool has_skipped = false;
    for (int i = 0; i < it->count; i++) {
        if (!it->faults[i])
            continue;
        if (!error && is_skippable(it, i) && skip(it, i))
            has_skipped = true;
        else if (!error)
            error = blame(it, i, it->faults[i]);
        else
            hr_error_free(it->faults[i]);
        it->faults[i] = NULL;
    }
    if (error || !has_skipped)
        return error;
    if (it->plan->shrinks)
        HR_TRY(leave_out_skipped(it));
    it->starts_again = true;
    return hr_fail(HR_ERROR_DATA, "the batch is to start again");
}
