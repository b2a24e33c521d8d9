#include "ops/geometry/image.h"

const hr_layouts hr_image_layouts = {"an image (HWC, CHW or HW)",
                                     (const char *const[]){"HWC", "CHW", "HW", NULL}};

void hr_absorb_image_job(void *job, const void *earlier) {
    const hr_image_job next = *(hr_image_job *)job;
    hr_image_job_append(memcpy(job, earlier, sizeof next), &next);
}

hr_rect hr_image_footprint(const void *job) {
    return hr_image_job_footprint(job);
}

const hr_fusion hr_resample_fusion = {HR_FUSION_RESAMPLE, HR_IMAGE_FUSION};
const hr_fusion hr_view_fusion = {HR_FUSION_VIEW, HR_IMAGE_FUSION};
const hr_fusion hr_store_fusion = {HR_FUSION_STORE, HR_IMAGE_FUSION};

const char *hr_image_layout(const hr_tensor *sample) {
    if (sample->layout[0])
        return sample->layout;
    return sample->ndim == 2 ? "HW" : "HWC";
}

/* Sets the extents and strides of the axes H, W and C. Of a volume, that is one slice. */
static void read_shape(const hr_tensor *sample, const char *layout, hr_image_view *view) {
    *view = (hr_image_view){.dtype = sample->dtype, .channels = 1, .channel_stride = 1};
    for (int i = sample->ndim - 1, stride = 1; i >= 0; stride *= (int)sample->shape[i--]) {
        int extent = (int)sample->shape[i];
        if (layout[i] == 'H') {
            view->height = extent;
            view->row_stride = stride;
        } else if (layout[i] == 'W') {
            view->width = extent;
            view->pixel_stride = stride;
        } else if (layout[i] == 'C') {
            view->channels = extent;
            view->channel_stride = stride;
        }
    }
}

static bool is_image_layout(const char *layout) {
    return hr_same_layout(layout, "HWC") || hr_same_layout(layout, "CHW") ||
           hr_same_layout(layout, "HW");
}

hr_error *hr_view_image(const hr_tensor *sample, hr_image_view *view) {
    read_shape(sample, hr_image_layout(sample), view);
    if (hr_max(view->height, view->width) > HR_IMAGE_MAX_EXTENT)
        return hr_fail(HR_ERROR_DATA, "the image is over the limit of %d pixels a side",
                       HR_IMAGE_MAX_EXTENT);
    return NULL;
}

hr_error *hr_begin_image_job(const hr_call *call, hr_image_job *job) {
    hr_image_view view;
    HR_TRY(hr_view_image(call->inputs[0], &view));
    hr_image_job_init(job, view);
    return NULL;
}

hr_error *hr_shape_slices(const hr_call *call, hr_image_view *view, const char *layout, int depth) {
    const hr_tensor *input = call->inputs[0];
    const int64_t frames = strncmp(input->layout, "CF", 2) == 0 ? input->shape[1] : call->frames;
    hr_tensor *output = call->outputs[0];
    output->dtype = view->dtype;
    for (output->ndim = 0; layout[output->ndim]; output->ndim++) {
        char letter = output->layout[output->ndim] = layout[output->ndim];
        output->shape[output->ndim] = letter == 'H'   ? view->height
                                      : letter == 'W' ? view->width
                                      : letter == 'C' ? view->channels
                                      : letter == 'F' ? frames
                                                      : depth;
    }
    HR_TRY(hr_tensor_check(output));
    read_shape(output, layout, view);
    return NULL;
}

hr_error *hr_shape_image(const hr_call *call, hr_image_view *view, const char *layout) {
    if (!layout || !*layout)
        layout = hr_image_layout(call->inputs[0]);
    if (call->frames && hr_same_layout(layout, "CFHW"))
        return hr_shape_slices(call, view, layout, 1);
    layout += call->frames && *layout == 'F'; /* the framework puts that axis back */
    if (!is_image_layout(layout) || (view->channels != 1 && !layout[2]))
        return hr_fail(HR_ERROR_ARGUMENT, "the output layout must be HWC or CHW, not \"%s\"",
                       layout);
    return hr_shape_slices(call, view, layout, 1);
}

void hr_shape_like_image(const hr_call *call) {
    hr_tensor *output = call->outputs[0];
    hr_shape_like(output, call->inputs[0]);
    if (output->ndim == 3 && !output->layout[0])
        memcpy(output->layout, "HWC", sizeof "HWC");
}
