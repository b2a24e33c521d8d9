#include "decoding/image.h"

#include "codecs/jpeg/cpu.h"

#include <stdlib.h>

void hr_decode_job_choose_decoder(hr_decode_job *job, bool on_gpu) {
    job->is_baseline = (on_gpu || hr_jpeg_baseline_is_available()) &&
                       job->header.codec == &hr_jpeg_codec && job->dtype == HR_UINT8 &&
                       hr_jpeg_describe_job(job->file, &job->jpeg);
}

void hr_decode_job_narrow(void *opaque, const hr_rect *part) {
    hr_decode_job *job = opaque;
    hr_rect window = job->window;
    hr_rect needed =
        part ? *part : (hr_rect){0, 0, window.bottom - window.top, window.right - window.left};
    if (needed.top == needed.bottom || needed.left == needed.right)
        needed = (hr_rect){0, 0, 1, 1}; /* a bad file is an error even so */
    job->jpeg.target = hr_decode_target_for(&job->header, job->colour, job->window, needed);
    if (job->is_baseline)
        hr_jpeg_job_plan(&job->jpeg);
}

static hr_error *decode_into(const void *opaque, void *output) {
    const hr_decode_job *job = opaque;
    if (job->header.codec == &hr_jpeg_codec && job->dtype == HR_UINT8 && !job->is_baseline &&
        hr_jpeg_progressive_decode(job->file, &job->jpeg.target, output))
        return NULL;
    if (job->allows_truncation)
        memset(output, 0, job->output_bytes);
    return hr_image_decode(&(hr_decoding){job->file, &job->header, &job->jpeg.target, output,
                                          job->dtype, job->keeps_indices, job->allows_truncation});
}

static size_t scratch_bytes(const void *opaque) {
    const hr_decode_job *job = opaque;
    return job->is_baseline ? hr_jpeg_baseline_scratch_bytes(&job->jpeg) : 0;
}

static hr_error *decode_on_cpu(const void *opaque) {
    const hr_decode_job *job = opaque;
    if (job->is_baseline && hr_jpeg_baseline_decode(&job->jpeg))
        return NULL;
    return decode_into(job, job->jpeg.base.output[0]);
}

hr_error *hr_decode_whole_image(hr_bytes file, const hr_image_header *header, hr_colour colour,
                                void *output) {
    hr_decode_job job = {.file = file, .header = *header, .colour = colour, .dtype = HR_UINT8};
    hr_upright_size(header, &job.window.bottom, &job.window.right);
    hr_decode_job_choose_decoder(&job, false);
    hr_decode_job_narrow(&job, NULL);
    hr_job *base = &job.jpeg.base;
    base->input[0] = file.data;
    base->output[0] = output;
    base->scratch_bytes = scratch_bytes(&job);
    base->scratch =
        aligned_alloc(HR_BLOCK_ALIGNMENT, hr_align(base->scratch_bytes + 1, HR_BLOCK_ALIGNMENT));
    hr_error *error = base->scratch ? decode_on_cpu(&job) : hr_out_of_memory();
    free(base->scratch);
    return error;
}

/* The samples of a batch that the CPU is to decode next. */
typedef struct fallback {
    const hr_batch_call *call;
    int *indices;
    int count;
} fallback;

static hr_error *decode_and_upload(void *context, int task, int worker) {
    const fallback *list = context;
    return hr_decode_and_upload(list->call, list->indices[task], decode_into);
}

static bool is_for_gpu(const hr_batch_call *call, int index) {
    return call->jobs[index] && ((const hr_decode_job *)call->jobs[index])->is_baseline;
}

/* The kernel reports straight into `decoded`, which is pinned. */
static hr_error *launch_jpeg_jobs(const hr_batch_call *call, uint32_t *decoded) {
    const void **files;
    hr_job **jobs;
    HR_TRY(hr_workspace_allocate(call->workspace, (size_t)call->count * sizeof(void *),
                                 (void **)&files));
    HR_TRY(hr_workspace_allocate(call->workspace, (size_t)call->count * sizeof(void *),
                                 (void **)&jobs));
    HR_TRY(hr_workspace_mirror(call->workspace, call->input, call->count, files));
    int count = 0;
    uint64_t pieces = 0;
    for (int i = 0; i < call->count; i++) {
        decoded[i] = 0;
        if (is_for_gpu(call, i)) {
            call->jobs[i]->input[0] = files[i];
            call->jobs[i]->output[1] = &decoded[i];
            jobs[count++] = call->jobs[i];
            pieces += ((const hr_jpeg_job *)call->jobs[i])->max_pieces;
        }
    }
    for (int i = 0; i < count; i++)
        hr_jpeg_job_spread((hr_jpeg_job *)jobs[i], pieces);
    return hr_workspace_launch(call->workspace, &hr_jpeg_kernel, jobs, count);
}

static hr_error *decode_on_gpu(const hr_batch_call *call) {
    hr_workspace *workspace = call->workspace;
    fallback list = {.call = call};
    uint32_t *decoded;
    HR_TRY(hr_workspace_allocate(workspace, (size_t)call->count * sizeof(int),
                                 (void **)&list.indices));
    HR_TRY(
        hr_workspace_allocate(workspace, (size_t)call->count * sizeof *decoded, (void **)&decoded));
    for (int i = 0; i < call->count; i++)
        if (call->jobs[i] && !is_for_gpu(call, i))
            list.indices[list.count++] = i;
    int attempted = 0;
    for (int i = 0; i < call->count; i++)
        attempted += is_for_gpu(call, i);
    atomic_fetch_add(&call->decoded->on_cpu, list.count);

    if (attempted)
        HR_TRY(launch_jpeg_jobs(call, decoded));
    HR_TRY(hr_workspace_parallel_for(workspace, list.count, decode_and_upload, &list));
    if (!attempted)
        return NULL;

    HR_TRY(hr_workspace_wait(workspace));
    list.count = 0;
    for (int i = 0; i < call->count; i++)
        if (is_for_gpu(call, i) && !decoded[i])
            list.indices[list.count++] = i;
    call->decoded->on_gpu += attempted - list.count;
    call->decoded->redone_on_cpu += list.count;
    return hr_workspace_parallel_for(workspace, list.count, decode_and_upload, &list);
}

const hr_decoder hr_image_decoder = {sizeof(hr_decode_job), scratch_bytes, decode_on_cpu,
                                     decode_on_gpu};
