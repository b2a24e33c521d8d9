#include "exec/iteration.h"

static void extend_image_jobs(hr_iteration *it, const hr_step *step, int sample) {
    const hr_fusion *fusion = step->node->op->fusion;
    const hr_job_list *list = hr_jobs_at(it, step, sample);
    if (step->absorbs != HR_NONE) {
        /* Both steps see the same frames, so they have equally many jobs. */
        const hr_job_list *earlier = hr_jobs_at(it, &it->plan->steps[step->absorbs], sample);
        for (int i = 0; i < list->count; i++) {
            fusion->absorb(hr_job_in(list, i), hr_job_in(earlier, i));
            if (list->offsets)
                list->offsets[i].input[0] = earlier->offsets[i].input[0];
        }
    }
}

/* A step that does not run on a sample may have a decoder that does. */
static void narrow_decoder(hr_iteration *it, const hr_step *step, int sample) {
    const hr_step *decoder = &it->plan->steps[step->narrows];
    const hr_job_list *own = hr_jobs_at(it, step, sample),
                      *decoding = hr_jobs_at(it, decoder, sample);
    hr_rect needed = own->count ? step->node->op->fusion->footprint(own->jobs) : (hr_rect){0};
    if (decoding->count)
        decoder->node->op->fusion->narrow(decoding->jobs, own->count ? &needed : NULL);
}

static void link_program(hr_iteration *it, const hr_step *last, int sample) {
    const hr_step *steps = it->plan->steps;
    const hr_tensor *inputs[HR_JOB_INPUTS];
    hr_program program; /* not zeroed, which would take longer than the rest */
    program.length = 1;
    for (int s = last->absorbs; s != HR_NONE; s = steps[s].absorbs)
        program.length++;
    for (int s = (int)(last - steps), i = program.length; i-- > 0; s = steps[s].absorbs) {
        program.jobs[i] = hr_jobs_at(it, &steps[s], sample)->jobs;
        program.sources[i] = steps[s].sources;
    }
    for (int i = 0; i < last->operand_count; i++)
        inputs[i] = hr_tensor_at(it, last->operands[i], sample);
    program.inputs = inputs;
    program.input_count = last->operand_count;
    program.output = hr_tensor_at(it, last->outputs[0], sample);
    last->node->op->fusion->link(hr_jobs_at(it, last, sample)->jobs, &program);
}

void hr_apply_fusion(hr_iteration *it, const hr_step *step, int sample) {
    if (hr_step_is_image(step))
        extend_image_jobs(it, step, sample);
    else if (hr_step_is_map(step) && !step->is_absorbed && hr_jobs_at(it, step, sample)->count)
        link_program(it, step, sample);
    if (step->narrows != HR_NONE)
        narrow_decoder(it, step, sample);
}
