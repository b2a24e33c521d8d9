/* The copy between host and GPU, behind .gpu() and .cpu(). */
#include "op/operator.h"

static hr_error *prepare(const hr_call *call, void *job) {
    hr_shape_like(call->outputs[0], call->inputs[0]);
    return NULL;
}

/* From this size on, one more copy to the GPU takes less time than gathering a sample does. */
enum { LEAST_BYTES_COPIED_APART = 64 << 10 };

static hr_error *upload_each(const hr_batch_call *call) {
    for (int i = 0; i < call->count; i++) {
        const hr_tensor *sample = &call->input->samples[i];
        HR_TRY(hr_workspace_copy(call->workspace, call->output->samples[i].data, sample->data,
                                 hr_tensor_bytes(sample)));
    }
    return NULL;
}

hr_error *hr_run_transfer(const hr_batch_call *call) {
    const hr_tensor_list *input = call->input;
    size_t bytes = hr_samples_bytes(input->samples, call->count);
    void *packed = input->samples[0].data;
    if (!input->block && bytes / (size_t)call->count >= LEAST_BYTES_COPIED_APART &&
        hr_workspace_has_pinned(call->workspace, input->samples, call->count))
        return upload_each(call);
    if (!input->block || input->block->kind == HR_MEMORY_HOST) {
        HR_TRY(hr_workspace_allocate(call->workspace, bytes, &packed));
        HR_TRY(hr_gather_in_parallel(call->workspace->workers, input->samples, call->count, packed,
                                     HR_MEMORY_PINNED));
    }
    const hr_block *target = call->output->block;
    return (target->kind == HR_MEMORY_GPU ? hr_workspace_upload : hr_workspace_copy)(
        call->workspace, target->data, packed, bytes);
}

hr_error *hr_decode_and_upload(const hr_batch_call *call, int index,
                               hr_error *(*decode)(const void *job, void *output)) {
    const hr_tensor *output = &call->output->samples[index];
    void *staging;
    HR_TRY(hr_workspace_allocate(call->workspace, hr_tensor_bytes(output), &staging));
    if ((call->faults[index] = decode(call->jobs[index], staging)))
        return NULL;
    return hr_workspace_copy(call->workspace, output->data, staging, hr_tensor_bytes(output));
}

const hr_operator hr_transfer_operator = {
    .name = "transfer",
    .help = "Copies a batch between the host and the GPU.",
    .devices = HR_ON_CPU | HR_ON_GPU,
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .prepare = prepare,
    .kind = HR_KIND_TRANSFER,
};
