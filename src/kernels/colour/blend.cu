#include "kernels/colour/blend.h"

#include "kernels/spans.h"

HR_INLINE void blend_span(const hr_blend_job *job, hr_row_span span) {
    const uint8_t *first = (const uint8_t *)job->base.input[0];
    const uint8_t *second = (const uint8_t *)job->base.input[1];
    uint8_t *__restrict__ to = (uint8_t *)job->base.output[0];
    const int percent = job->percent, threshold = job->threshold;
    const float share = job->share;
    if (job->is_unsharp_mask) {
        HR_SPAN_FOR (i, span, span.begin, span.end) {
            int detail = first[i] - second[i];
            int gain = hr_max(detail, -detail) > threshold ? detail * percent / 100 : 0;
            to[i] = (uint8_t)hr_clamp_to_byte(first[i] + gain);
        }
    } else {
        HR_SPAN_FOR (i, span, span.begin, span.end)
            to[i] = (uint8_t)hr_clamp_to_byte(
                (int)((float)first[i] + share * (float)(second[i] - first[i])));
    }
}

HR_SPAN_PASS(hr_blend_pass, hr_blend_job, HR_ONE_ROW, blend_span);

#ifndef __CUDACC__
const hr_kernel hr_blend_kernel = {.job_size = sizeof(hr_blend_job), .passes = {&hr_blend_pass}};
#endif
