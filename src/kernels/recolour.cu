#include "kernels/recolour.h"

#include "kernels/convert.h"
#include "kernels/elementwise.h"

/* `channels`, `from` and `to` are apart from the job so that a caller can make them constants. */
HR_INLINE void twist_as(const hr_twist_job *job, size_t pixel, int channels, hr_dtype from,
                        hr_dtype to) {
    float values[3];
    for (int c = 0; c < channels; c++)
        values[c] = hr_load_float(job->base.input[0], pixel * channels + c, from);
    for (int c = 0; c < channels; c++) {
        float sum = job->offset;
        for (int k = 0; k < channels; k++)
            sum += job->matrix[c][k] * values[k];
        hr_store_float(job->base.output[0], pixel * channels + c, to, sum);
    }
}

HR_INLINE void twist_pixel(const hr_twist_job *job, uint32_t pixel) {
    if (job->channels == 1)
        twist_as(job, pixel, 1, job->from, job->to);
    else if (job->from == HR_UINT8 && job->to == HR_UINT8)
        twist_as(job, pixel, 3, HR_UINT8, HR_UINT8);
    else
        twist_as(job, pixel, 3, job->from, job->to);
}

HR_ELEMENTWISE_PASS(hr_twist_pass, hr_twist_job, twist_pixel);

HR_INLINE int clamp_fixed(int value) {
    return hr_clamp((value + 32768) >> 16, 0, 255);
}

HR_INLINE void convert_pixel(const hr_colour_space_job *job, uint32_t pixel) {
    const uint8_t *from =
        (const uint8_t *)job->base.input[0] + (size_t)pixel * (job->from == HR_COLOUR_GRAY ? 1 : 3);
    uint8_t *to =
        (uint8_t *)job->base.output[0] + (size_t)pixel * (job->to == HR_COLOUR_GRAY ? 1 : 3);
    if (job->from == HR_COLOUR_GRAY) {
        hr_put_pixel(to, job->to, from[0], from[0], from[0]);
    } else if (job->from == HR_COLOUR_RGB || job->from == job->to) {
        hr_put_pixel(to, job->from == job->to ? HR_COLOUR_RGB : job->to, from[0], from[1], from[2]);
    } else if (job->from == HR_COLOUR_BGR) {
        hr_put_pixel(to, job->to, from[2], from[1], from[0]);
    } else {
        bool keeps_chroma = job->to != HR_COLOUR_GRAY;
        int luma = 76309 * (from[0] - 16), cb = keeps_chroma ? from[1] - 128 : 0,
            cr = keeps_chroma ? from[2] - 128 : 0;
        hr_put_pixel(to, job->to, clamp_fixed(luma + 104597 * cr),
                     clamp_fixed(luma - 25675 * cb - 53279 * cr), clamp_fixed(luma + 132201 * cb));
    }
}

HR_ELEMENTWISE_PASS(hr_colour_space_pass, hr_colour_space_job, convert_pixel);

#ifndef __CUDACC__
const hr_kernel hr_twist_kernel = {.job_size = sizeof(hr_twist_job), .passes = {&hr_twist_pass}};
const hr_kernel hr_colour_space_kernel = {.job_size = sizeof(hr_colour_space_job),
                                          .passes = {&hr_colour_space_pass}};
#endif
