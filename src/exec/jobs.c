/* Running a sample's jobs on the CPU. */
#include "exec/iteration.h"

hr_job *hr_bind_job(hr_iteration *it, const hr_step *step, int sample, int index) {
    static const hr_job_offsets none;
    const hr_job_list *list = hr_jobs_at(it, step, sample);
    const hr_job_offsets *offsets = list->offsets ? &list->offsets[index] : &none;
    hr_job *job = hr_job_in(list, index);
    const int *operands = step->operands + job->first_operand;
    int count = step->operand_count - job->first_operand;
    if (step->node->op->flags & HR_OP_LISTS_INPUTS)
        for (int i = 0; i < count; i++)
            ((const void **)job->constants)[i] = hr_tensor_at(it, operands[i], sample)->data;
    else
        for (int i = 0; i < hr_min(count, HR_JOB_INPUTS); i++)
            job->input[i] =
                hr_advance(hr_tensor_at(it, operands[i], sample)->data, offsets->input[i]);
    for (int i = 0; i < hr_min(step->node->output_count - job->first_output, HR_JOB_OUTPUTS); i++)
        job->output[i] =
            hr_advance(hr_tensor_at(it, step->outputs[job->first_output + i], sample)->data,
                       offsets->output[i]);
    return job;
}

size_t hr_measure_scratch(const hr_iteration *it, const hr_step *step, int sample) {
    const hr_operator *op = step->node->op;
    const hr_job_list *list = hr_jobs_at(it, step, sample);
    size_t most = 0;
    for (int i = 0; i < list->count; i++) {
        hr_job *job = hr_job_in(list, i);
        if (!op->decoder)
            job->scratch_bytes = hr_kernel_scratch_bytes(list->kernel, job);
        else if (op->decoder->scratch_bytes)
            job->scratch_bytes = op->decoder->scratch_bytes(job);
        most = job->scratch_bytes > most ? job->scratch_bytes : most;
    }
    return most;
}

hr_error *hr_take_scratch(hr_iteration *it, int worker, size_t bytes, char **memory) {
    return hr_runtime_scratch(it->shared->runtime, worker, &it->own_scratch, bytes, memory);
}

typedef struct sample_jobs {
    hr_iteration *iteration;
    const hr_step *step;
    int sample;
    char *scratch; /* of the thread that has the sample */
} sample_jobs;

/* A worker that comes to help has no sample of its own, so its scratch memory is free. */
static hr_error *run_job(void *context, int index, int worker) {
    const sample_jobs *jobs = context;
    const hr_operator *op = jobs->step->node->op;
    hr_job *job = hr_bind_job(jobs->iteration, jobs->step, jobs->sample, index);
    job->scratch = jobs->scratch;
    if (worker != HR_CALLING_THREAD)
        HR_TRY(hr_take_scratch(jobs->iteration, worker, job->scratch_bytes, &job->scratch));
    if (op->decoder)
        return op->decoder->run_on_cpu(job);
    hr_kernel_run_on_cpu(hr_jobs_at(jobs->iteration, jobs->step, jobs->sample)->kernel, job);
    return NULL;
}

hr_error *hr_run_jobs(hr_iteration *it, const hr_step *step, int sample, char *scratch) {
    int count = hr_jobs_at(it, step, sample)->count;
    sample_jobs jobs = {it, step, sample, scratch};
    if (count == 1)
        return run_job(&jobs, 0, HR_CALLING_THREAD);
    return hr_workers_share(it->workspace.workers, it->workspace.batch_number, count, run_job,
                            &jobs);
}

/* Gives the sample's local values their places from `memory` on, if that is not NULL. Returns the
 * bytes that they take. A buffer is as large as the largest value that it holds. */
static size_t place_local_values(hr_iteration *it, int sample, char *memory) {
    const hr_plan *plan = it->plan;
    size_t used = 0;
    for (int i = 0; i < plan->buffer_count; i++) {
        size_t largest = 0;
        for (int id = plan->buffers[i].first_value; id != HR_NONE;
             id = plan->values[id].next_in_buffer) {
            if (plan->steps[plan->values[id].producer].stage != it->stage)
                continue;
            hr_tensor *tensor = hr_tensor_at(it, id, sample);
            size_t bytes = hr_tensor_bytes(tensor);
            tensor->data = memory ? memory + used : NULL;
            largest = bytes > largest ? bytes : largest;
        }
        used += hr_align(largest, HR_BLOCK_ALIGNMENT);
    }
    return used;
}

static bool runs_now(const hr_iteration *it, const hr_step *step) {
    return step->stage == it->stage && step->schedule == HR_RUNS_PER_SAMPLE;
}

hr_error *hr_run_sample(void *iteration, int sample, int worker) {
    hr_iteration *it = iteration;
    const hr_step *steps = it->plan->steps, *end = steps + it->plan->step_count;
    size_t local_bytes = place_local_values(it, sample, NULL), most_scratch = 0;
    for (const hr_step *step = steps; step < end; step++) {
        size_t bytes = runs_now(it, step) ? hr_measure_scratch(it, step, sample) : 0;
        most_scratch = bytes > most_scratch ? bytes : most_scratch;
    }
    char *memory;
    HR_TRY(hr_take_scratch(it, worker, local_bytes + most_scratch, &memory));
    place_local_values(it, sample, memory);
    int64_t since = hr_meter_now(&it->meter);
    for (const hr_step *step = steps; step < end; step++) {
        if (!runs_now(it, step))
            continue;
        hr_range_begin(step->label);
        hr_error *error = hr_run_jobs(it, step, sample, memory + local_bytes);
        hr_range_end();
        if (hr_note_fault(it, step, sample, error))
            break;
        hr_meter_charge(&it->meter, step, &since, 1);
    }
    return NULL;
}
