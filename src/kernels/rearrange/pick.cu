#include "kernels/rearrange/pick.h"

#include "kernels/convert.h"
#include "kernels/spans.h"

HR_INLINE void pick_by_index(const hr_pick_job *job, hr_row_span span, int channels) {
    const int32_t *rows = (const int32_t *)job->base.constants;
    const int32_t *columns = rows + job->output.height, y = rows[span.row];
    const uint8_t *from = (const uint8_t *)job->base.input[0];
    uint8_t *to = (uint8_t *)job->base.output[0] + (size_t)span.row * job->output.row_stride;
    const int row = y * job->input.row_stride;
    HR_SPAN_FOR (i, span, span.begin, span.end) {
        const int x = columns[i];
        for (int c = 0; c < channels; c++)
            to[i * channels + c] = (y | x) < 0 ? job->fill[c] : from[row + x * channels + c];
    }
}

/* Callers pass constants for all but the job and the span, so that each case gets its own loop. */
HR_INLINE void pick_along_row(const hr_pick_job *job, hr_row_span span, hr_pick_method method,
                              int size, int channels) {
    const hr_image_view in = job->input, out = job->output;
    const char *__restrict__ constants = (const char *)job->base.constants;
    const uint8_t *__restrict__ bytes = (const uint8_t *)job->base.input[0];
    char *__restrict__ to = (char *)job->base.output[0] + (size_t)span.row * out.row_stride * size;
    const ptrdiff_t row = job->origin + (ptrdiff_t)span.row * in.row_stride;
    ptrdiff_t starts[3];
    for (int c = 0; c < channels; c++)
        starts[c] = row + (ptrdiff_t)job->channels[c] * in.channel_stride;
    HR_SPAN_FOR (i, span, span.begin, span.end) {
        HR_UNROLL_WHOLLY
        for (ptrdiff_t c = 0; c < channels; c++) {
            const ptrdiff_t at = starts[c] + (ptrdiff_t)i * in.pixel_stride;
            const size_t place = (size_t)i * out.pixel_stride + (size_t)c * out.channel_stride;
            if (method == HR_PICK_BYTES)
                to[place] = (char)bytes[at];
            else
                hr_copy_element(to, place, constants,
                                (size_t)(method == HR_PICK_TABLE ? 256 * c + bytes[at] : at), size);
        }
    }
}

HR_INLINE void pick_elements(const hr_pick_job *job, hr_row_span span, hr_pick_method method,
                             int channels) {
    if (job->element_size == 1)
        pick_along_row(job, span, method, 1, channels);
    else if (job->element_size == 2)
        pick_along_row(job, span, method, 2, channels);
    else if (job->element_size == 4)
        pick_along_row(job, span, method, 4, channels);
    else
        pick_along_row(job, span, method, 8, channels);
}

HR_INLINE void pick_channels(const hr_pick_job *job, hr_row_span span, int channels) {
    if (job->method == HR_PICK_TABLE)
        pick_elements(job, span, HR_PICK_TABLE, channels);
    else if (job->method == HR_PICK_PATCH)
        pick_elements(job, span, HR_PICK_PATCH, channels);
    else if (job->method == HR_PICK_INDEXED)
        pick_by_index(job, span, channels);
    else
        pick_along_row(job, span, HR_PICK_BYTES, 1, channels);
}

HR_INLINE hr_rows picked_rows(const hr_pick_job *job) {
    return hr_rows_of((uint32_t)job->output.height, (uint32_t)job->output.width);
}

HR_INLINE void pick_span(const hr_pick_job *job, hr_row_span span) {
    if (job->output.channels == 3)
        pick_channels(job, span, 3);
    else
        pick_channels(job, span, 1);
}

HR_SPAN_PASS(hr_pick_pass, hr_pick_job, picked_rows, pick_span);

#ifndef __CUDACC__
const hr_kernel hr_pick_kernel = {.job_size = sizeof(hr_pick_job), .passes = {&hr_pick_pass}};
#endif
