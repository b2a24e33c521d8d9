#include "ops/filter/filtering.h"

#include "ops/geometry/volume.h"

const hr_layouts hr_separable_layouts = {"an image (HWC, CHW or HW), a volume (DHWC, CDHW or DHW)",
                                         (const char *const[]){"HWC", "CHW", "HW", "WHC", "CWH",
                                                               "WH", "DHWC", "CDHW", "DHW", "CFHW",
                                                               NULL}};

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

hr_error *hr_set_separable_filter(const hr_call *call, int terms, int sizes[][3], float **weights) {
    const hr_tensor *input = call->inputs[0];
    const char *layout = hr_image_layout(input);
    const hr_depth depth = hr_depth_of(input);
    const int is_planar = *layout == 'C', rows = is_planar + (depth.place >= 0);
    hr_separable_job job = {.from = input->dtype,
                            .to = call->outputs[0]->dtype,
                            .planes = is_planar ? (int)input->shape[0] : 1,
                            .depth = depth.extent,
                            .height = (int)input->shape[rows],
                            .width = (int)input->shape[rows + 1],
                            .channels = layout[rows + 2] ? (int)input->shape[rows + 2] : 1,
                            .terms = terms};
    int count = 1; /* the first weight is a window that leaves frames as they are */
    for (int term = 0; term < terms; term++) {
        job.windows[term][0].size = depth.place >= 0;
        for (int axis = !depth.is_spatial; axis < 3; axis++) {
            job.windows[term][axis] = (hr_window){count, sizes[term][axis - !depth.is_spatial]};
            count += job.windows[term][axis].size;
        }
        job.margin = hr_max(job.margin, job.windows[term][2].size / 2);
    }
    if ((double)terms * job.planes * job.height * (job.width + 2.0 * job.margin) *
            hr_max(job.channels, 1) >
        HR_MAX_ELEMENTS)
        return hr_fail(HR_ERROR_DATA,
                       "a slice and the filter's reach are over the limit of %d elements",
                       HR_MAX_ELEMENTS);
    HR_TRY(hr_call_constants(call, &job.base, (size_t)count * sizeof(float), (void **)weights));
    *(*weights)++ = 1;
    if (depth.place < 0) {
        memcpy(call->jobs->jobs, &job, sizeof job);
        return NULL;
    }
    HR_TRY(hr_split_into_slices(call, &hr_separable_kernel, &job, depth.place));
    for (int i = 0; i < depth.extent; i++)
        ((hr_separable_job *)hr_job_in(call->jobs, i))->slice = i;
    return NULL;
}
