#include "kernels/filter/pillow_filter.h"

#include "kernels/spans.h"

/* Each row of the window is summed on its own, as in Pillow. Callers pass a constant for `side`. */
HR_INLINE void filter_inner_places(const hr_pillow_filter_job *job, hr_row_span span,
                                   const uint8_t *from, uint8_t *__restrict__ to, int begin,
                                   int end, int side) {
    const ptrdiff_t step = job->channels, length = job->width * step;
    const uint8_t *corner = from + side / 2 * (length - step);
    const float *__restrict__ weights = (const float *)job->base.constants;
    const float start = job->offset + 0.5F;
    HR_SPAN_FOR (i, span, begin, end) {
        float sum = start;
        HR_UNROLL_WHOLLY
        for (ptrdiff_t j = 0; j < side; j++) {
            float in_row = (float)corner[i - j * length] * weights[j * side];
            HR_UNROLL_WHOLLY
            for (ptrdiff_t k = 1; k < side; k++)
                in_row += (float)corner[i - j * length + k * step] * weights[j * side + k];
            sum += in_row;
        }
        to[i] = (uint8_t)(int)(sum > 0 ? (sum < 255 ? sum : 255) : 0);
    }
}

HR_INLINE hr_rows pillow_filtered_rows(const hr_pillow_filter_job *job) {
    return hr_rows_of((uint32_t)job->height, (uint32_t)(job->width * job->channels));
}

HR_INLINE void filter_like_pillow(const hr_pillow_filter_job *job, hr_row_span span) {
    const int length = job->width * job->channels, reach = job->side / 2, y = (int)span.row;
    const uint8_t *from = (const uint8_t *)job->base.input[0] + (size_t)y * length;
    uint8_t *to = (uint8_t *)job->base.output[0] + (size_t)y * length;
    const bool is_inner = y >= reach && y < job->height - reach;
    const int left = hr_clamp(reach * job->channels, span.begin, span.end);
    const int right = is_inner ? hr_clamp(length - reach * job->channels, left, span.end) : left;
    if (left < right && job->side == 3)
        filter_inner_places(job, span, from, to, left, right, 3);
    else if (left < right)
        filter_inner_places(job, span, from, to, left, right, 5);
    HR_SPAN_FOR (i, span, span.begin, left)
        to[i] = from[i];
    HR_SPAN_FOR (i, span, right, span.end)
        to[i] = from[i];
}

HR_SPAN_PASS(hr_pillow_filter_pass, hr_pillow_filter_job, pillow_filtered_rows, filter_like_pillow);

#ifndef __CUDACC__
const hr_kernel hr_pillow_filter_kernel = {.job_size = sizeof(hr_pillow_filter_job),
                                           .passes = {&hr_pillow_filter_pass}};
#endif
