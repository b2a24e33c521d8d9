/* Dilation, erosion and the median. Their pairs of numbers are x and then y, as in OpenCV. */
#include "kernels/filter/rank.h"
#include "ops/geometry/image.h"

enum { MAX_MASK = 4096, MAX_MEDIAN_WINDOW = 255 };

#define RANKER                                                                                     \
    .devices = HR_ON_BOTH, HR_ONE_TO_ONE, .inputs = HR_INPUTS(HR_IMAGE_OR_CLIP),                   \
    .kernel = &hr_rank_kernel

static const hr_parameter mask_size =
    HR_PARAMETER(INT, "mask_size", "The window's width and height.", HR_PER_SAMPLE, .max_count = 2,
                 .min = 1, .max = MAX_MASK, .initial = HR_NUMBERS(3, 3));
static const hr_parameter anchor = HR_PARAMETER(
    INT, "anchor", "The window's column and row that lie over the output pixel. -1 is the middle.",
    HR_PER_SAMPLE, .max_count = 2, .min = -1, .max = MAX_MASK, .initial = HR_NUMBERS(-1, -1));
static const hr_parameter iterations =
    HR_PARAMETER(INT, "iterations", "Grows the window to what so many rounds would reach.",
                 .min = 1, .max = MAX_MASK, .initial = HR_NUMBERS(1));
static const hr_parameter border_mode =
    HR_BORDER_MODE("What lies outside the image. With `constant` it is left out.");
static const hr_parameter window_size =
    HR_PARAMETER(INT, "window_size", "The window's odd width and height.", HR_PER_SAMPLE,
                 .max_count = 2, .min = 1, .max = MAX_MEDIAN_WINDOW, .initial = HR_NUMBERS(3, 3));

/* The job has its windows. */
static hr_error *set_image(const hr_call *call, hr_rank_job *job) {
    hr_image_view view;
    HR_TRY(hr_view_image(call->inputs[0], &view));
    job->dtype = view.dtype;
    if (view.dtype != HR_UINT8 && view.dtype != HR_UINT16 && view.dtype != HR_INT16 &&
        view.dtype != HR_FLOAT32)
        return hr_fail(HR_ERROR_DATA, "expected uint8, uint16, int16 or float32, not %s",
                       hr_dtype_name(view.dtype));
    job->planes = hr_image_layout(call->inputs[0])[0] == 'C' ? view.channels : 1;
    job->height = view.height;
    job->width = view.width;
    job->channels = view.pixel_stride;
    if ((double)(view.height + job->y_window) * (view.width + job->x_window) * view.channels >
        HR_MAX_ELEMENTS)
        return hr_fail(HR_ERROR_DATA,
                       "the image and the window's reach are over the limit of %d elements",
                       HR_MAX_ELEMENTS);
    hr_shape_like_image(call);
    return NULL;
}

static hr_error *read_mask(const hr_call *call, int axis, int *window, int *place) {
    int size = (int)hr_number_at(call, &mask_size, axis),
        given = (int)hr_number_at(call, &anchor, axis);
    if (size < 1)
        return hr_fail(HR_ERROR_ARGUMENT, "`mask_size` is empty");
    int rounds = hr_integer(call, &iterations);
    *window = (size - 1) * rounds + 1;
    *place = (given < 0 ? size / 2 : given) * rounds;
    if (*window > MAX_MASK)
        return hr_fail(HR_ERROR_DATA, "with its `iterations`, `mask_size` is over the limit of %d",
                       MAX_MASK);
    return given < size ? NULL : hr_fail(HR_ERROR_DATA, "`anchor` lies outside the mask");
}

static hr_error *prepare_extreme(const hr_call *call, hr_rank_job *job, hr_rank rank) {
    job->rank = rank;
    job->border = hr_read_border_mode(call, &border_mode);
    HR_TRY(read_mask(call, 0, &job->x_window, &job->x_anchor));
    HR_TRY(read_mask(call, 1, &job->y_window, &job->y_anchor));
    return set_image(call, job);
}

static hr_error *prepare_dilate(const hr_call *call, void *job) {
    return prepare_extreme(call, job, HR_RANK_GREATEST);
}

const hr_operator hr_op_dilate = {
    .name = "dilate",
    .help = "Gives each pixel the greatest value in a rectangle around it.",
    .parameters = HR_PARAMETERS(&mask_size, &anchor, &iterations, &border_mode),
    .prepare = prepare_dilate,
    RANKER,
};

static hr_error *prepare_erode(const hr_call *call, void *job) {
    return prepare_extreme(call, job, HR_RANK_LEAST);
}

const hr_operator hr_op_erode = {
    .name = "erode",
    .help = "Gives each pixel the least value in a rectangle around it.",
    .parameters = HR_PARAMETERS(&mask_size, &anchor, &iterations, &border_mode),
    .prepare = prepare_erode,
    RANKER,
};

static hr_error *prepare_median(const hr_call *call, void *opaque) {
    hr_rank_job *job = opaque;
    job->rank = HR_RANK_MEDIAN;
    job->border = HR_BORDER_CLAMP;
    job->x_window = (int)hr_number_at(call, &window_size, 0);
    job->y_window = (int)hr_number_at(call, &window_size, 1);
    job->x_anchor = job->x_window / 2;
    job->y_anchor = job->y_window / 2;
    if (job->x_window * job->y_window % 2 == 0)
        return hr_fail(HR_ERROR_ARGUMENT, "`window_size` must be odd, not %d by %d", job->x_window,
                       job->y_window);
    return set_image(call, job);
}

const hr_operator hr_op_median_blur = {
    .name = "median_blur",
    .help = "Gives each pixel the median of a rectangle around it. The image's edges repeat.",
    .parameters = HR_PARAMETERS(&window_size),
    .prepare = prepare_median,
    RANKER,
};
