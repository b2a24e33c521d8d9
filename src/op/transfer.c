/* The copy between host and GPU, behind .gpu() and .cpu(). */
#include "op/operator.h"

static hr_error *prepare(const hr_call *call, void *job) {
    hr_shape_like(call->outputs[0], call->inputs[0]);
    return NULL;
}

hr_error *hr_run_transfer(const hr_batch_call *call) {
    const hr_tensor_list *input = call->input;
    size_t bytes = hr_samples_bytes(input->samples, call->count);
    void *packed = input->samples[0].data;
    if (!input->block || input->block->kind == HR_MEMORY_HOST) {
        HR_TRY(hr_workspace_allocate(call->workspace, bytes, &packed));
        hr_samples_gather(input->samples, call->count, packed, memcpy);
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
