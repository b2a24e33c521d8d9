#include "exec/iteration.h"

#include "kernels/image/image.h"

static void extend_image_job(hr_iteration *it, const hr_step *step, int sample) {
    hr_image_job *job = (hr_image_job *)hr_job_at(it, step, sample);
    if (step->absorbs != HR_NONE) {
        hr_image_job *earlier =
            (hr_image_job *)hr_job_at(it, &it->plan->steps[step->absorbs], sample);
        hr_image_job_append(earlier, job);
        *job = *earlier;
    }
    if (step->narrows != HR_NONE) {
        const hr_step *decoder = &it->plan->steps[step->narrows];
        decoder->node->op->narrow(hr_job_at(it, decoder, sample), hr_image_job_footprint(job));
    }
}

static void link_map_job(hr_iteration *it, const hr_step *last, int sample) {
    const hr_step *steps = it->plan->steps;
    hr_map_job *job = (hr_map_job *)hr_job_at(it, last, sample);
    job->length = 1;
    for (int s = last->absorbs; s != HR_NONE; s = steps[s].absorbs)
        job->length++;
    for (int s = (int)(last - steps), i = job->length; i-- > 0; s = steps[s].absorbs) {
        const hr_map_job *own = (hr_map_job *)hr_job_at(it, &steps[s], sample);
        job->instructions[i] = own->instructions[0];
        memcpy(job->instructions[i].operands, steps[s].sources, sizeof steps[s].sources);
        if (steps[s].form == HR_FUSION_TABLE) {
            job->base.constants = own->base.constants;
            job->base.constant_bytes = own->base.constant_bytes;
        }
    }
    const hr_tensor *inputs[HR_JOB_INPUTS];
    for (int i = 0; i < last->operand_count; i++)
        inputs[i] = hr_tensor_at(it, last->operands[i], sample);
    hr_map_job_finish(job, inputs, last->operand_count, hr_tensor_at(it, last->outputs[0], sample));
}

void hr_apply_fusion(hr_iteration *it, const hr_step *step, int sample) {
    if (step->form >= HR_FUSION_RESAMPLE)
        extend_image_job(it, step, sample);
    else if (hr_step_is_map(step) && !step->is_absorbed)
        link_map_job(it, step, sample);
}
