/* Getting data and jobs to the GPU. */
#include "op/workspace.h"

#include "kernels/upload.h"

enum { BULK_BYTES = 1 << 20, MOST_KERNEL_UPLOAD = 256 << 10 };

hr_error *hr_workspace_copy(hr_workspace *workspace, void *to, const void *from, size_t bytes) {
    hr_device *device = workspace->device;
    workspace->copies += bytes > 0;
    workspace->copied_bytes += bytes;
    return bytes ? device->methods->copy(device, workspace->stream, to, from, bytes) : NULL;
}

/* If this batch has copied much, so do those around it, and a copy would wait behind theirs. */
hr_error *hr_workspace_upload(hr_workspace *workspace, void *to, const void *from, size_t bytes) {
    bool suits_kernel =
        bytes && bytes <= MOST_KERNEL_UPLOAD && ((uintptr_t)to | (uintptr_t)from) % 16 == 0;
    if (workspace->copied_bytes < BULK_BYTES || !suits_kernel)
        return hr_workspace_copy(workspace, to, from, bytes);
    hr_upload_job *job;
    HR_TRY(hr_workspace_allocate(workspace, sizeof *job, (void **)&job));
    *job = (hr_upload_job){to, from, (uint32_t)bytes};
    job->first_block[1] = hr_upload_pass.count_blocks(job);
    hr_launch launch = {(const char *)job, job->first_block, sizeof *job, 1};
    workspace->copies++;
    return workspace->device->methods->launch(workspace->device, workspace->stream, &hr_upload_pass,
                                              job->first_block[1], launch);
}

static bool lies_in(const hr_tensor *sample, const hr_block *block) {
    return (uintptr_t)sample->data - (uintptr_t)block->data < block->capacity;
}

bool hr_workspace_has_pinned(const hr_workspace *workspace, const hr_tensor *samples, int count) {
    for (const hr_tensor *sample = samples; sample < samples + count; sample++) {
        bool is_pinned = !hr_tensor_bytes(sample);
        for (size_t b = 0; !is_pinned && b < workspace->held_count; b++)
            is_pinned =
                workspace->held[b]->kind == HR_MEMORY_PINNED && lies_in(sample, workspace->held[b]);
        if (!is_pinned)
            return false;
    }
    return true;
}

/* The part of a block that holds samples, from an aligned start. */
static size_t find_used_range(const hr_block *block, const hr_tensor *samples, int count,
                              size_t *begin) {
    size_t end = 0;
    *begin = block->capacity;
    for (int i = 0; i < count; i++) {
        if (!lies_in(&samples[i], block))
            continue;
        size_t offset = (size_t)((char *)samples[i].data - block->data);
        size_t past = offset + hr_tensor_bytes(&samples[i]);
        *begin = offset < *begin ? offset & ~(size_t)63 : *begin;
        end = past > end ? past : end;
    }
    return end ? hr_align(end - *begin, 64) : 0;
}

hr_error *hr_workspace_mirror(hr_workspace *workspace, const hr_tensor_list *list, int count,
                              const void **addresses) {
    size_t blocks = list->block ? 1 : workspace->held_count, total = 0, begin;
    for (size_t b = 0; b < blocks; b++)
        total += find_used_range(list->block ? list->block : workspace->held[b], list->samples,
                                 count, &begin);
    hr_block *mirror;
    HR_TRY(hr_workspace_take_temporary(workspace, total, &mirror));
    char *next = mirror->data;
    for (size_t b = 0; b < blocks; b++) {
        const hr_block *block = list->block ? list->block : workspace->held[b];
        size_t bytes = find_used_range(block, list->samples, count, &begin);
        HR_TRY(hr_workspace_copy(workspace, next, block->data + begin, bytes));
        for (int i = 0; bytes && i < count; i++)
            if (lies_in(&list->samples[i], block))
                addresses[i] = next + ((char *)list->samples[i].data - (block->data + begin));
        next += bytes;
    }
    return NULL;
}

/* One piece of memory holds the jobs, each pass's block numbers, the jobs' constants, and last
 * their scratch memory, which is not uploaded. */
typedef struct package {
    char *host, *target; /* where it is written, and where the kernel finds it */
    size_t numbers_at, constants_at, uploaded_bytes, total_bytes;
    int passes;
} package;

static size_t own_constant_bytes(hr_job *const *jobs, size_t index) {
    bool is_shared = index && jobs[index]->constants == jobs[index - 1]->constants &&
                     jobs[index]->constant_bytes <= jobs[index - 1]->constant_bytes;
    return is_shared ? 0 : jobs[index]->constant_bytes;
}

static package measure_package(const hr_kernel *kernel, hr_job *const *jobs, size_t count) {
    package p = {.numbers_at = count * kernel->job_size};
    while (p.passes < HR_MAX_PASSES && kernel->passes[p.passes])
        p.passes++;
    p.constants_at = hr_align(p.numbers_at + (size_t)p.passes * (count + 1) * sizeof(uint32_t), 16);
    p.uploaded_bytes = p.constants_at;
    for (size_t i = 0; i < count; i++) {
        p.uploaded_bytes += hr_align(own_constant_bytes(jobs, i), 16);
        p.total_bytes += jobs[i]->scratch_bytes = hr_kernel_scratch_bytes(kernel, jobs[i]);
    }
    p.total_bytes += hr_align(p.uploaded_bytes, HR_BLOCK_ALIGNMENT);
    return p;
}

static void pack_jobs(const package *p, const hr_kernel *kernel, hr_job *const *jobs,
                      size_t count) {
    const char *constants = NULL;
    size_t constants_at = p->constants_at;
    size_t scratch_at = hr_align(p->uploaded_bytes, HR_BLOCK_ALIGNMENT);
    for (size_t i = 0; i < count; i++) {
        hr_job *job = memcpy(p->host + i * kernel->job_size, jobs[i], kernel->job_size);
        if (own_constant_bytes(jobs, i)) {
            memcpy(p->host + constants_at, job->constants, job->constant_bytes);
            constants = p->target + constants_at;
            constants_at += hr_align(job->constant_bytes, 16);
        }
        job->constants = constants;
        job->batch = p->target;
        job->batch_size = (uint32_t)count;
        job->scratch = p->target + scratch_at;
        scratch_at += job->scratch_bytes;
    }
}

/* Each pass has a row of `numbers`. A job is taken through all the passes while it is in the cache.
 */
static hr_error *number_blocks(uint32_t *numbers, const hr_kernel *kernel, int passes,
                               hr_job *const *jobs, size_t count) {
    uint64_t totals[HR_MAX_PASSES] = {0};
    for (size_t i = 0; i <= count; i++) {
        for (size_t pass = 0; pass < (size_t)passes; pass++) {
            if (totals[pass] > INT32_MAX)
                return hr_fail(HR_ERROR_DATA, "the batch is too large for one launch");
            numbers[pass * (count + 1) + i] = (uint32_t)totals[pass];
            totals[pass] += i < count ? kernel->passes[pass]->count_blocks(jobs[i]) : 0;
        }
    }
    return NULL;
}

hr_error *hr_workspace_launch(hr_workspace *workspace, const hr_kernel *kernel, hr_job *const *jobs,
                              int job_count) {
    size_t count = (size_t)job_count;
    package p = measure_package(kernel, jobs, count);
    hr_block *block;
    HR_TRY(hr_workspace_take_temporary(workspace, p.total_bytes, &block));
    HR_TRY(hr_workspace_allocate(workspace, p.uploaded_bytes, (void **)&p.host));
    p.target = block->data;
    pack_jobs(&p, kernel, jobs, count);
    uint32_t *numbers = (uint32_t *)(p.host + p.numbers_at);
    HR_TRY(number_blocks(numbers, kernel, p.passes, jobs, count));
    HR_TRY(hr_workspace_upload(workspace, p.target, p.host, p.uploaded_bytes));

    hr_device *device = workspace->device;
    for (size_t i = 0; i < (size_t)p.passes; i++) {
        uint32_t blocks = numbers[i * (count + 1) + count];
        hr_launch launch = {p.target, (const uint32_t *)(p.target + p.numbers_at) + i * (count + 1),
                            (uint32_t)kernel->job_size, (uint32_t)count};
        workspace->launches += blocks > 0;
        if (blocks)
            HR_TRY(device->methods->launch(device, workspace->stream, kernel->passes[i], blocks,
                                           launch));
    }
    hr_workspace_spare(workspace, block);
    return NULL;
}

typedef struct host_launch {
    const hr_pass *pass;
    const char *jobs;
    size_t job_size;
} host_launch;

static hr_error *run_job_on_host(void *context, int index, int worker) {
    const host_launch *launch = context;
    hr_pass_run_on_cpu(launch->pass, launch->jobs + (size_t)index * launch->job_size);
    return NULL;
}

hr_error *hr_workspace_run_in_step(hr_workspace *workspace, const hr_kernel *kernel,
                                   hr_job *const *jobs, int count) {
    package p = measure_package(kernel, jobs, (size_t)count);
    hr_block *block;
    HR_TRY(hr_workspace_take(workspace, HR_MEMORY_HOST, p.total_bytes, &block));
    p.host = p.target = block->data;
    pack_jobs(&p, kernel, jobs, (size_t)count);
    for (int i = 0; i < p.passes; i++) {
        host_launch launch = {kernel->passes[i], p.host, kernel->job_size};
        HR_TRY(hr_workspace_parallel_for(workspace, count, run_job_on_host, &launch));
    }
    return NULL;
}
