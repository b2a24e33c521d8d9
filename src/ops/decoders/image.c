#include "ops/decoders/decoding.h"
#include "ops/geometry/crop_window.h"
#include "ops/geometry/random_window.h"
#include "ops/tensor/slicing.h"

#define DECODER(most_inputs)                                                                       \
    .devices = HR_ON_CPU | HR_ON_MIXED, .min_inputs = 1, .max_inputs = (most_inputs),              \
    .outputs = 1, .kind = HR_KIND_DECODER, .decoder = &hr_image_decoder,                           \
    .fusion = &hr_decoder_fusion

static hr_error *prepare_whole(const hr_call *call, void *opaque) {
    hr_decode_job *job = opaque;
    HR_TRY(hr_begin_decode_job(call, job));
    return hr_finish_decode_job(call, job, (hr_rect){0, 0, job->height, job->width});
}

const hr_operator hr_op_decoders_image = {
    .name = "decoders.image",
    .help = "Decodes image files to HWC. `mixed` gives the same bytes, on the GPU.",
    .parameters = HR_PARAMETERS(HR_DECODER_PARAMETERS),
    .check = hr_check_decoder,
    .prepare = prepare_whole,
    DECODER(1),
};

static hr_error *check_random_crop(const hr_call *call) {
    HR_TRY(hr_check_decoder(call));
    return hr_check_random_window(call);
}

static hr_error *prepare_random_crop(const hr_call *call, void *opaque) {
    hr_decode_job *job = opaque;
    HR_TRY(hr_begin_decode_job(call, job));
    return hr_finish_decode_job(call, job, hr_draw_random_window(call, job->height, job->width));
}

const hr_operator hr_op_decoders_image_random_crop = {
    .name = "decoders.image_random_crop",
    .help = "Decodes only a window of random area, shape and place from each image.",
    .flags = HR_OP_RANDOM,
    .parameters = HR_PARAMETERS(HR_RANDOM_WINDOW_PARAMETERS, HR_DECODER_PARAMETERS),
    .check = check_random_crop,
    .prepare = prepare_random_crop,
    DECODER(1),
};

static hr_error *check_crop(const hr_call *call) {
    HR_TRY(hr_check_decoder(call));
    return hr_check_crop(call);
}

static hr_error *prepare_crop(const hr_call *call, void *opaque) {
    hr_decode_job *job = opaque;
    HR_TRY(hr_begin_decode_job(call, job));
    hr_image_job crop = {0};
    hr_image_job_init(&crop, (hr_image_view){HR_UINT8, job->height, job->width, 1});
    HR_TRY(hr_set_crop(call, &crop, false, false));
    return hr_finish_decode_job(call, job, hr_image_job_footprint(&crop));
}

const hr_operator hr_op_decoders_image_crop = {
    .name = "decoders.image_crop",
    .help = "Decodes only the window of each image that `crop` would take.",
    .parameters = HR_PARAMETERS(HR_CROP_PARAMETERS, HR_DECODER_PARAMETERS),
    .check = check_crop,
    .prepare = prepare_crop,
    DECODER(1),
};

static hr_error *check_slice(const hr_call *call) {
    HR_TRY(hr_check_decoder(call));
    return hr_check_slice(call);
}

static hr_error *prepare_slice(const hr_call *call, void *opaque) {
    hr_decode_job *job = opaque;
    HR_TRY(hr_begin_decode_job(call, job));
    int channels = hr_colour_channels(job->colour, &job->header);
    hr_tensor image = {.ndim = 3, .shape = {job->height, job->width, channels}, .layout = "HWC"};
    hr_box box;
    HR_TRY(hr_read_slice(call, &image, &box));
    HR_TRY(hr_fit_box(&box, &image, HR_BOUNDS_ERROR));
    if (box.begin[0] == box.end[0] || box.begin[1] == box.end[1] ||
        box.end[2] - box.begin[2] != channels)
        return hr_fail(HR_ERROR_DATA, "the slice must have pixels, with all their channels");
    return hr_finish_decode_job(
        call, job,
        (hr_rect){(int)box.begin[0], (int)box.begin[1], (int)box.end[0], (int)box.end[1]});
}

const hr_operator hr_op_decoders_image_slice = {
    .name = "decoders.image_slice",
    .help = "Decodes only a box of each image, given by arguments or by two more inputs: its start "
            "and its shape. The width comes first.",
    .parameters = HR_PARAMETERS(HR_SLICE_PARAMETERS, HR_DECODER_PARAMETERS),
    .check = check_slice,
    .prepare = prepare_slice,
    DECODER(3),
};
