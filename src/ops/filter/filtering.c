#include "ops/filter/filtering.h"

#include "ops/geometry/image.h"

hr_error *hr_begin_filter(const hr_call *call, hr_filter_job *job, hr_dtype to, float **weights) {
    hr_image_view view;
    hr_tensor image = *call->inputs[0];
    char *height = strchr(image.layout, 'H'), *width = strchr(image.layout, 'W');
    if (height && width && width < height) { /* a filter's axes follow the data's order */
        *width = 'H';
        *height = 'W';
    }
    HR_TRY(hr_view_image(&image, &view));
    hr_shape_like(call->outputs[0], call->inputs[0]);
    job->from = view.dtype;
    job->to = call->outputs[0]->dtype = to;
    job->height = job->output_height = view.height;
    job->width = job->output_width = view.width;
    job->channels = view.pixel_stride;
    job->planes = hr_image_layout(call->inputs[0])[0] == 'C' ? view.channels : 1;
    job->by_channels = hr_divisor_of((uint32_t)job->channels);
    job->y_anchor = job->y_window / 2;
    job->x_anchor = job->x_window / 2;
    if ((int64_t)(job->width + job->x_window) * job->channels > HR_MAX_ELEMENTS / 2)
        return hr_fail(HR_ERROR_DATA,
                       "a row and the filter's reach are over the limit of %d elements",
                       HR_MAX_ELEMENTS / 2);
    int count = job->is_separable ? job->y_window + job->x_window : job->y_window * job->x_window;
    return hr_call_constants(call, &job->base, (size_t)count * sizeof(float), (void **)weights);
}
