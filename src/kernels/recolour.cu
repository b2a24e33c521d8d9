#include "kernels/recolour.h"

#include "kernels/spans.h"

HR_INLINE int clamp_fixed(int value) {
    return hr_clamp((value + 32768) >> 16, 0, 255);
}

HR_INLINE void convert_pixel(const uint8_t *from, hr_colour source, uint8_t *to, hr_colour target) {
    if (source == HR_COLOUR_GRAY) {
        hr_put_pixel(to, target, from[0], from[0], from[0]);
    } else if (source == HR_COLOUR_RGB || source == target) {
        hr_put_pixel(to, source == target ? HR_COLOUR_RGB : target, from[0], from[1], from[2]);
    } else if (source == HR_COLOUR_BGR) {
        hr_put_pixel(to, target, from[2], from[1], from[0]);
    } else {
        bool keeps_chroma = target != HR_COLOUR_GRAY;
        int luma = 76309 * (from[0] - 16), cb = keeps_chroma ? from[1] - 128 : 0,
            cr = keeps_chroma ? from[2] - 128 : 0;
        hr_put_pixel(to, target, clamp_fixed(luma + 104597 * cr),
                     clamp_fixed(luma - 25675 * cb - 53279 * cr), clamp_fixed(luma + 132201 * cb));
    }
}

HR_INLINE void convert_pixels(hr_row_span span, const uint8_t *__restrict__ from, hr_colour source,
                              uint8_t *__restrict__ to, hr_colour target) {
    HR_SPAN_FOR (i, span, span.begin, span.end)
        convert_pixel(from + i * (source == HR_COLOUR_GRAY ? 1 : 3), source,
                      to + i * (target == HR_COLOUR_GRAY ? 1 : 3), target);
}

/* The usual conversions get loops of their own. */
HR_INLINE void convert_span(const hr_colour_space_job *job, hr_row_span span) {
    const uint8_t *from = (const uint8_t *)job->base.input[0];
    uint8_t *to = (uint8_t *)job->base.output[0];
    hr_colour source = job->from, target = job->to;
    if (source + target == HR_COLOUR_RGB + HR_COLOUR_BGR)
        convert_pixels(span, from, HR_COLOUR_RGB, to, HR_COLOUR_BGR);
    else if (source == HR_COLOUR_RGB && target == HR_COLOUR_GRAY)
        convert_pixels(span, from, HR_COLOUR_RGB, to, HR_COLOUR_GRAY);
    else if (source == HR_COLOUR_RGB && target == HR_COLOUR_YCBCR)
        convert_pixels(span, from, HR_COLOUR_RGB, to, HR_COLOUR_YCBCR);
    else if (source == HR_COLOUR_GRAY && target == HR_COLOUR_RGB)
        convert_pixels(span, from, HR_COLOUR_GRAY, to, HR_COLOUR_RGB);
    else
        convert_pixels(span, from, source, to, target);
}

HR_SPAN_PASS(hr_colour_space_pass, hr_colour_space_job, HR_ONE_ROW, convert_span);

#ifndef __CUDACC__
const hr_kernel hr_colour_space_kernel = {.job_size = sizeof(hr_colour_space_job),
                                          .passes = {&hr_colour_space_pass}};
#endif
