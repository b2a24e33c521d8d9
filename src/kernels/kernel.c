#include "kernels/kernel.h"

void hr_pass_run_on_cpu(const hr_pass *pass, const void *job) {
    uint32_t blocks = pass->count_blocks(job);
    for (uint32_t block = 0; block < blocks; block++)
        pass->run_block_on_host(job, block);
}

void hr_kernel_run_passes(const hr_kernel *kernel, const void *job) {
    for (int i = 0; i < HR_MAX_PASSES && kernel->passes[i]; i++)
        hr_pass_run_on_cpu(kernel->passes[i], job);
}

void hr_kernel_run_on_cpu(const hr_kernel *kernel, const void *job) {
    if (kernel->run_on_cpu)
        kernel->run_on_cpu(job);
    else
        hr_kernel_run_passes(kernel, job);
}

size_t hr_kernel_scratch_bytes(const hr_kernel *kernel, const void *job) {
    return kernel->scratch_bytes ? hr_align(kernel->scratch_bytes(job), 256) : 0;
}
