#include "ops/common/decoding.h"
#include "ops/common/random_window.h"

#define DECODER                                                                                    \
    .devices = HR_ON_CPU | HR_ON_MIXED, .min_inputs = 1, .max_inputs = 1, .outputs = 1,            \
    .peeks_at_inputs = true, .job_size = sizeof(hr_decode_job),                                    \
    .scratch_bytes = hr_decode_scratch_bytes, .run_sample = hr_decode_on_cpu,                      \
    .run_batch = hr_decode_on_gpu, .form = hr_decoder_form, .narrow = hr_narrow_decode_job

static hr_error *prepare_whole(const hr_call *call, void *opaque) {
    hr_decode_job *job = opaque;
    HR_TRY(hr_begin_decode_job(call, job));
    hr_finish_decode_job(call, job, (hr_rect){0, 0, job->height, job->width});
    return NULL;
}

const hr_operator hr_op_decoders_image = {
    .name = "decoders.image",
    .help = "Decodes JPEG and PNG files to HWC uint8. `mixed` gives the same bytes, on the GPU.",
    .parameters = HR_PARAMETERS(HR_DECODER_PARAMETERS),
    .prepare = prepare_whole,
    DECODER,
};

static hr_error *prepare_random_crop(const hr_call *call, void *opaque) {
    hr_decode_job *job = opaque;
    HR_TRY(hr_begin_decode_job(call, job));
    hr_finish_decode_job(call, job, hr_draw_random_window(call, job->height, job->width));
    return NULL;
}

const hr_operator hr_op_decoders_image_random_crop = {
    .name = "decoders.image_random_crop",
    .help = "Decodes only a window of random area, shape and place from each image.",
    .parameters = HR_PARAMETERS(HR_RANDOM_WINDOW_PARAMETERS, HR_DECODER_PARAMETERS),
    .is_random = true,
    .check = hr_check_random_window,
    .prepare = prepare_random_crop,
    DECODER,
};
