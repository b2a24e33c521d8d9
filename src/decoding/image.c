#include "decoding/image.h"

#include "codecs/jpeg/cpu.h"
#include "decoding/gpu.h"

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

hr_error *hr_decode_on_host(const void *opaque, void *output) {
    const hr_decode_job *job = opaque;
    if (job->header.codec == &hr_jpeg_codec && job->dtype == HR_UINT8 && !job->is_baseline &&
        hr_jpeg_progressive_decode(job->file, &job->jpeg.target, output))
        return NULL;
    const hr_decoding decoding = hr_decoding_of(job, output);
    if (job->allows_truncation)
        memset(output, 0, job->output_bytes);
    return hr_image_decode(&decoding);
}

static size_t scratch_bytes(const void *opaque) {
    const hr_decode_job *job = opaque;
    return job->is_baseline ? hr_jpeg_baseline_scratch_bytes(&job->jpeg) : 0;
}

static hr_error *decode_on_cpu(const void *opaque) {
    const hr_decode_job *job = opaque;
    if (job->is_baseline && hr_jpeg_baseline_decode(&job->jpeg))
        return NULL;
    return hr_decode_on_host(job, job->jpeg.base.output[0]);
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

const hr_decoder hr_image_decoder = {sizeof(hr_decode_job), scratch_bytes, decode_on_cpu,
                                     hr_decode_batch_on_gpu};
