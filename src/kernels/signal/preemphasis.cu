#include "kernels/signal/preemphasis.h"

#include "kernels/map/strips.h"

/* For any types. Only float64 samples are worked on in that type. */
HR_CALLED void emphasise_sample(const hr_preemphasis_job *job, int index) {
    const void *from = job->base.input[0];
    const int before = index ? index - 1 : job->before_first;
    const double current = hr_load_double(from, (size_t)index, job->from),
                 previous = before < 0 ? 0 : hr_load_double(from, (size_t)before, job->from);
    hr_store_double(job->base.output[0], (size_t)index, job->to,
                    job->from == HR_FLOAT64 ? current - job->coefficient * previous
                                            : (float)current - job->coefficient * (float)previous);
}

HR_INLINE void emphasise_span(const hr_preemphasis_job *job, hr_row_span span) {
    const float *floats = (const float *)job->base.input[0], coefficient = job->coefficient;
    const int16_t *integers = (const int16_t *)job->base.input[0];
    float *__restrict__ to = (float *)job->base.output[0];
    const bool is_usual =
        job->to == HR_FLOAT32 && (job->from == HR_FLOAT32 || job->from == HR_INT16);
    const int first_usual = is_usual ? hr_max(span.begin, 1) : span.end;
    HR_SPAN_FOR (i, span, span.begin, first_usual)
        emphasise_sample(job, (int)i);
    if (job->from == HR_FLOAT32)
        HR_SPAN_FOR (i, span, first_usual, span.end)
            to[i] = floats[i] - coefficient * floats[i - 1];
    else
        HR_SPAN_FOR (i, span, first_usual, span.end)
            to[i] = (float)integers[i] - coefficient * (float)integers[i - 1];
}

HR_SPAN_PASS(hr_preemphasis_pass, hr_preemphasis_job, HR_ONE_ROW, emphasise_span);

#ifndef __CUDACC__
const hr_kernel hr_preemphasis_kernel = {
    .job_size = sizeof(hr_preemphasis_job),
    .passes = {&hr_preemphasis_pass},
};
#endif
