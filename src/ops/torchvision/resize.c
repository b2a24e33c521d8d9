/* torchvision's Resize and RandomResizedCrop. */
#include "ops/geometry/random_window.h"
#include "ops/geometry/resampling.h"

static const hr_parameter size =
    HR_PARAMETER(INT, "size", "The height and width, or the shorter side.", .max_count = 2,
                 .min = 1, .max = HR_IMAGE_MAX_EXTENT);
static const hr_parameter max_size =
    HR_PARAMETER(INT, "max_size", "The most that the longer side may become.", .min = 1,
                 .max = HR_IMAGE_MAX_EXTENT);
static const hr_parameter exact = HR_PARAMETER(
    BOOL, "exact",
    "Gives Pillow's very bytes. Without it, a linear filter is faster and within 1 level.",
    .initial = HR_NUMBERS(0));

static hr_error *check(const hr_call *call) {
    if (!hr_count(call, &size) && !hr_given(call, &max_size))
        return hr_fail(HR_ERROR_ARGUMENT, "give `size` or `max_size`");
    return hr_check_random_window(call);
}

/* When no random window fits, takes the middle of the image, cut to an allowed aspect ratio. */
static hr_rect choose_window(const hr_call *call, int height, int width) {
    hr_rect window = {0, 0, height, width};
    if (!hr_given(call, &hr_random_area) || hr_try_random_window(call, height, width, &window))
        return window;
    int rows = (int)fmin(height, rint(width / hr_number_at(call, &hr_random_aspect_ratio, 0)));
    int columns = (int)fmin(width, rint(height * hr_number_at(call, &hr_random_aspect_ratio, 1)));
    window = (hr_rect){(height - rows) / 2, (width - columns) / 2};
    return (hr_rect){window.top, window.left, window.top + hr_max(rows, 1),
                     window.left + hr_max(columns, 1)};
}

/* The longer side is rounded down. */
static hr_error *choose_size(const hr_call *call, double height, double width, int sides[2]) {
    double shorter = fmin(height, width), longer = fmax(height, width),
           most = hr_number(call, &max_size);
    double new_shorter = hr_number(call, &size), new_longer = floor(new_shorter * longer / shorter);
    if (most && (!new_shorter || new_longer > most)) {
        new_shorter =
            floor(new_shorter ? most * new_shorter / new_longer : most * shorter / longer);
        new_longer = most;
    }
    double rows = width <= height ? new_longer : new_shorter;
    double columns = width <= height ? new_shorter : new_longer;
    if (hr_count(call, &size) == 2) {
        rows = hr_number_at(call, &size, 0);
        columns = hr_number_at(call, &size, 1);
    }
    if (!(fmin(rows, columns) >= 1 && fmax(rows, columns) <= HR_IMAGE_MAX_EXTENT))
        return hr_fail(HR_ERROR_DATA, "the image cannot become %.0f x %.0f", columns, rows);
    sides[0] = (int)rows;
    sides[1] = (int)columns;
    return NULL;
}

static hr_error *prepare(const hr_call *call, void *opaque) {
    hr_image_job *job = opaque;
    HR_TRY(hr_begin_image_job(call, job));
    int height = hr_max(job->input.height, 1), width = hr_max(job->input.width, 1), sides[2] = {0};
    HR_TRY(choose_size(call, height, width, sides));
    hr_rect window = choose_window(call, height, width);
    HR_TRY(hr_set_resampling(call, job,
                             (hr_stretch){(float)window.top, (float)window.bottom, sides[0]},
                             (hr_stretch){(float)window.left, (float)window.right, sides[1]}));
    job->is_pillows = hr_flag(call, &exact) && hr_flag(call, &hr_antialias) &&
                      job->resampled_dtype == HR_UINT8 && job->y.filter >= HR_FILTER_TRIANGLE &&
                      job->y.filter <= HR_FILTER_LANCZOS3;
    job->y.kept_begin = window.top;
    job->y.kept_end = window.bottom;
    job->x.kept_begin = window.left;
    job->x.kept_end = window.right;
    if (job->is_pillows) {
        hr_image_axis_set_pillow_resampling(&job->y, height, 0, (float)(window.bottom - window.top),
                                            sides[0], job->y.filter);
        hr_image_axis_set_pillow_resampling(&job->x, width, 0, (float)(window.right - window.left),
                                            sides[1], job->x.filter);
    }
    return hr_shape_image(call, &job->output, NULL);
}

const hr_operator hr_op_vision_resize = {
    .name = "_vision_resize",
    .help =
        "Resizes each image or, with `random_area`, a random window of it, as torchvision does.",
    .devices = HR_ON_BOTH,
    HR_ONE_TO_ONE,
    .flags = HR_OP_RANDOM,
    .inputs = HR_INPUTS(HR_IMAGE),
    .parameters = HR_PARAMETERS(&size, &max_size, &exact, HR_RANDOM_WINDOW_PARAMETERS,
                                &hr_interp_type, &hr_antialias, &hr_resampled_dtype),
    .check = check,
    .prepare = prepare,
    .kernel = &hr_image_kernel,
    .fusion = &hr_resample_fusion,
};
