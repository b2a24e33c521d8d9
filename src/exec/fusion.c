#include "exec/iteration.h"

/* The job whose part of the output begins at `offset`. Jobs are in the order of their parts. */
static int find_writer(const hr_job_list *list, size_t offset) {
    int low = 0;
    for (int high = list->count - 1; low < high;) {
        int middle = (low + high) / 2;
        if (list->offsets[middle].output[0] < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void extend_image_jobs(hr_iteration *it, const hr_step *step, int sample) {
    const hr_fusion *fusion = step->node->op->fusion;
    const hr_job_list *list = hr_jobs_at(it, step, sample);
    for (int i = 0; step->absorbs != HR_NONE && i < list->count; i++) {
        const hr_job_list *earlier = hr_jobs_at(it, &it->plan->steps[step->absorbs], sample);
        int writer = list->offsets ? find_writer(earlier, list->offsets[i].input[0]) : 0;
        fusion->absorb(hr_job_in(list, i), hr_job_in(earlier, writer));
        if (list->offsets)
            list->offsets[i].input[0] = earlier->offsets[writer].input[0];
    }
}

/* A step that does not run on a sample may have a decoder that does. */
static void narrow_decoder(hr_iteration *it, const hr_step *step, int sample) {
    const hr_step *decoder = &it->plan->steps[step->narrows];
    const hr_job_list *own = hr_jobs_at(it, step, sample),
                      *decoding = hr_jobs_at(it, decoder, sample);
    hr_rect needed = own->count ? step->node->op->fusion->footprint(own->jobs) : (hr_rect){0};
    for (int i = 1; i < own->count; i++) { /* a clip's frames may each have their own window */
        hr_rect more = step->node->op->fusion->footprint(hr_job_in(own, i));
        needed = (hr_rect){hr_min(needed.top, more.top), hr_min(needed.left, more.left),
                           hr_max(needed.bottom, more.bottom), hr_max(needed.right, more.right)};
    }
    if (decoding->count)
        decoder->node->op->fusion->narrow(decoding->jobs, own->count ? &needed : NULL);
}

/* Some step has a job for each frame, so the program is run on one frame at a time. `lists` are
 * the steps' jobs, of which the last is replaced. */
static hr_error *link_frames(const hr_call *call, const hr_fusion *fusion, hr_program whole,
                             const hr_job_list *lists, int frames) {
    hr_tensor slices[HR_JOB_INPUTS], output = hr_tensor_frame(whole.output, 0);
    const hr_tensor *inputs[HR_JOB_INPUTS];
    hr_program program = whole;
    program.inputs = inputs;
    program.output = &output;
    HR_TRY(hr_split_into_jobs(call, frames));
    for (int frame = 0; frame < frames; frame++) {
        hr_job_offsets *offsets = &call->jobs->offsets[frame];
        for (int i = 0; i < whole.length; i++)
            program.jobs[i] = hr_job_in(&lists[i], lists[i].count > 1 ? frame : 0);
        for (int i = 0; i < whole.input_count; i++) {
            const hr_tensor *input = whole.inputs[i];
            slices[i] = input->ndim == whole.output->ndim ? hr_tensor_frame(input, 0) : *input;
            inputs[i] = &slices[i];
            if (input->ndim == whole.output->ndim && input->shape[0] > 1)
                offsets->input[i] = (size_t)frame * hr_tensor_bytes(&slices[i]);
        }
        offsets->output[0] = (size_t)frame * hr_tensor_bytes(&output);
        fusion->link(memcpy(hr_job_in(call->jobs, frame), program.jobs[whole.length - 1],
                            call->jobs->job_size),
                     &program);
    }
    return NULL;
}

static hr_error *link_program(hr_iteration *it, const hr_step *last, int sample,
                              const hr_call *call) {
    const hr_step *steps = it->plan->steps;
    const hr_tensor *inputs[HR_JOB_INPUTS];
    hr_job_list lists[HR_MAX_PROGRAM_STEPS];
    hr_program program; /* not zeroed, which would take longer than the rest */
    program.length = 1;
    program.output = hr_tensor_at(it, last->outputs[0], sample);
    int frames = 1;
    for (int s = last->absorbs; s != HR_NONE; s = steps[s].absorbs)
        program.length++;
    for (int s = (int)(last - steps), i = program.length; i-- > 0; s = steps[s].absorbs) {
        lists[i] = *hr_jobs_at(it, &steps[s], sample);
        program.jobs[i] = lists[i].jobs;
        program.sources[i] = steps[s].sources;
        frames = hr_max(frames, lists[i].count);
        if (lists[i].count > 1 &&
            hr_tensor_at(it, steps[s].outputs[0], sample)->ndim != program.output->ndim)
            return hr_fail(HR_ERROR_DATA, "a clip that was adjusted frame by frame cannot be "
                                          "broadcast to more dimensions; `copy` it first");
    }
    for (int i = 0; i < last->operand_count; i++)
        inputs[i] = hr_tensor_at(it, last->operands[i], sample);
    program.inputs = inputs;
    program.input_count = last->operand_count;
    if (frames > 1)
        return link_frames(call, last->node->op->fusion, program, lists, frames);
    last->node->op->fusion->link(call->jobs->jobs, &program);
    return NULL;
}

hr_error *hr_apply_fusion(hr_iteration *it, const hr_step *step, int sample, const hr_call *call) {
    if (hr_step_is_image(step))
        extend_image_jobs(it, step, sample);
    else if (hr_step_is_map(step) && !step->is_absorbed && call->jobs->count)
        HR_TRY(link_program(it, step, sample, call));
    else if (hr_step_follows_transform(step) && step->absorbs != HR_NONE && call->jobs->count)
        HR_TRY(step->node->op->fusion->extend(
            call, hr_jobs_at(it, &it->plan->steps[step->absorbs], sample)->jobs));
    if (step->narrows != HR_NONE)
        narrow_decoder(it, step, sample);
    return NULL;
}
