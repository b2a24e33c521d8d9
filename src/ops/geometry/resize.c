#include "ops/geometry/random_window.h"
#include "ops/geometry/resampling.h"

static const hr_parameter save_attrs =
    HR_PARAMETER(BOOL, "save_attrs",
                 "Adds a second output: the input's height and width, after a volume's depth.",
                 .initial = HR_NUMBERS(0), .adds_outputs = 1);
static const hr_parameter crop_size =
    HR_PARAMETER(INT, "size", "The output's height and width, or one number for both.", HR_REQUIRED,
                 .max_count = 2, .min = 1, .max = HR_IMAGE_MAX_EXTENT);

static hr_error *prepare_resize(const hr_call *call, void *opaque) {
    hr_image_job *job = opaque;
    HR_TRY(hr_begin_image_job(call, job));
    hr_depth depth = hr_depth_of(call->inputs[0]);
    HR_TRY(hr_set_resize(call, job, &depth));
    job->gives_size = hr_flag(call, &save_attrs);
    if (job->gives_size)
        *call->outputs[1] =
            (hr_tensor){.dtype = HR_INT32, .ndim = 1, .shape = {2 + depth.is_spatial}};
    return hr_finish_image_job(call, job, &depth, NULL);
}

const hr_operator hr_op_resize = {
    .name = "resize",
    .help = "Resamples each image or volume, or a region of it, to a new size.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .inputs = HR_INPUTS(HR_IMAGE_OR_VOLUME),
    .parameters = HR_PARAMETERS(HR_RESIZE_PARAMETERS, &save_attrs),
    .check = hr_check_resize,
    .prepare = prepare_resize,
    .kernel = &hr_image_kernel,
    .fusion = &hr_resample_fusion,
};

static const hr_layouts flat_layouts = {"an image (HWC, CHW or HW)",
                                        (const char *const[]){"HWC", "CHW", "HW", "CFHW", NULL}};

static hr_error *prepare_random_crop(const hr_call *call, void *opaque) {
    hr_image_job *job = opaque;
    HR_TRY(hr_begin_image_job(call, job));
    hr_rect window =
        hr_draw_random_window(call, hr_max(job->input.height, 1), hr_max(job->input.width, 1));
    hr_stretch rows = {(float)window.top, (float)window.bottom,
                       (int)hr_number_at(call, &crop_size, 0)};
    hr_stretch columns = {(float)window.left, (float)window.right,
                          (int)hr_number_at(call, &crop_size, 1)};
    HR_TRY(hr_set_resampling(call, job, rows, columns));
    const hr_depth frames = hr_depth_of(call->inputs[0]);
    return hr_finish_image_job(call, job, &frames, NULL);
}

const hr_operator hr_op_random_resized_crop = {
    .name = "random_resized_crop",
    .help = "Resamples a window of random area, shape and place to a fixed size.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .flags = HR_OP_RANDOM,
    .inputs = HR_INPUTS({HR_DATA, &flat_layouts, .takes_frames = true}),
    .parameters = HR_PARAMETERS(&crop_size, HR_RANDOM_WINDOW_PARAMETERS, HR_FILTER_PARAMETERS),
    .check = hr_check_random_window,
    .prepare = prepare_random_crop,
    .kernel = &hr_image_kernel,
    .fusion = &hr_resample_fusion,
};
