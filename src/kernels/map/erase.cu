#include "kernels/map/erase.h"

#include "kernels/convert.h"
#include "kernels/elementwise.h"
#include "kernels/filter/gaussian.h"

HR_INLINE void erase_pixel(const hr_erase_job *job, uint32_t pixel) {
    const hr_image_view *view = &job->view;
    int y = (int)(pixel / (uint32_t)view->width), x = (int)pixel - y * view->width;
    bool is_erased = y >= job->erased.top && y < job->erased.bottom && x >= job->erased.left &&
                     x < job->erased.right;
    for (int c = 0; c < view->channels; c++) {
        size_t index = (size_t)pixel * view->pixel_stride + (size_t)c * view->channel_stride;
        if (!is_erased)
            hr_copy_element(job->base.output[0], index, job->base.input[0], index,
                            hr_dtype_size(view->dtype));
        else if (job->has_noise)
            hr_store_float(job->base.output[0], index, view->dtype,
                           (float)hr_random_gaussian(job->random, pixel * view->channels + c));
        else
            hr_store_float(job->base.output[0], index, view->dtype,
                           job->fill[hr_min(c, HR_IMAGE_CHANNEL_VALUES - 1)]);
    }
}

HR_ELEMENTWISE_PASS(hr_erase_pass, hr_erase_job, erase_pixel);

#ifndef __CUDACC__
const hr_kernel hr_erase_kernel = {.job_size = sizeof(hr_erase_job), .passes = {&hr_erase_pass}};
#endif
