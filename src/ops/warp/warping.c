#include "ops/warp/warping.h"

#include "kernels/convert.h"
#include "ops/geometry/crop_window.h"

const hr_parameter hr_warp_size = HR_PARAMETER(
    FLOAT, "size", "The output's height and width, after a volume's depth. They are rounded.",
    HR_PER_SAMPLE, .max_count = 3, .min = 0, .max = HR_IMAGE_MAX_EXTENT);
const hr_parameter hr_pixel_origin = HR_PARAMETER(
    STRING, "pixel_origin", "The part of the first pixel that is (0, 0). OpenCV's is the centre.",
    .choices = HR_CHOICES("corner", "center"));
const hr_parameter hr_keep_size = HR_PARAMETER(
    BOOL, "keep_size", "Keeps the image's size. By default the canvas grows to hold it.",
    .initial = HR_NUMBERS(0));
const hr_parameter hr_rotation_angle =
    HR_PARAMETER(FLOAT, "angle", "In degrees, counter-clockwise.", HR_PER_SAMPLE | HR_REQUIRED);

/* A side of the canvas has the same parity as the side of the image that it mostly comes from, so
 * that the centre stays sharp. */
static int turned_extent(int along, int across, double cosine, double sine) {
    int extent = (int)ceil(cosine * along + sine * across - 0.01);
    return extent + ((extent ^ (sine <= cosine ? along : across)) & 1);
}

hr_error *hr_find_canvas(const hr_call *call, int *height, int *width) {
    if (hr_count(call, &hr_warp_size)) {
        HR_TRY(hr_check_value_count(call, &hr_warp_size, 2));
        if (hr_flag(call, &hr_keep_size))
            return hr_fail(HR_ERROR_ARGUMENT, "give `size` or `keep_size`, not both");
        *height = hr_max((int)lround(hr_number_at(call, &hr_warp_size, 0)), 1);
        *width = hr_max((int)lround(hr_number_at(call, &hr_warp_size, 1)), 1);
    } else if (!hr_flag(call, &hr_keep_size)) {
        /* The angle is rounded to a float, which breaks the tie at 45 degrees as DALI does. */
        double radians = (float)(fmod(hr_number(call, &hr_rotation_angle), 360) * (M_PI / 180));
        double cosine = fabs(cos(radians)), sine = fabs(sin(radians));
        int old_height = *height;
        *height = turned_extent(*height, *width, cosine, sine);
        *width = turned_extent(*width, old_height, cosine, sine);
    }
    return NULL;
}

hr_error *hr_begin_warp(const hr_call *call, hr_warp_job *job) {
    HR_TRY(hr_view_image(call->inputs[0], &job->input));
    job->output = job->input;
    return job->input.height && job->input.width
               ? NULL
               : hr_fail(HR_ERROR_DATA, "an empty image cannot be warped");
}

hr_error *hr_read_warp_fill(const hr_call *call, hr_warp_job *job, const hr_parameter *fill) {
    if (hr_count(call, fill))
        HR_TRY(hr_read_channel_values(call, fill, job->input.channels, job->fill));
    for (int c = 0; c < HR_IMAGE_CHANNEL_VALUES; c++) { /* the border is made of the input's type */
        uint64_t element;
        hr_store_float(&element, 0, job->input.dtype, job->fill[c]);
        job->fill[c] = hr_load_float(&element, 0, job->input.dtype);
    }
    return NULL;
}

hr_error *hr_finish_warp(const hr_call *call, hr_warp_job *job, const hr_parameter *fill) {
    HR_TRY(hr_read_warp_fill(call, job, fill));
    return hr_shape_image(call, &job->output, NULL);
}
