/* The depth axis of resampling a volume: blends the slices under one output slice. */
#include "kernels/image/resample.h"
#include "kernels/weighted_sum.h"

/* A row is a channel's whole plane or, if the channels are interleaved, the whole slice. */
HR_INLINE hr_rows blended_rows(const hr_image_job *job) {
    const hr_image_view *in = &job->input;
    int planes = in->pixel_stride == in->channels ? 1 : in->channels;
    return hr_rows_of(job->slice_taps ? (uint32_t)planes : 0,
                      (uint32_t)(in->height * in->row_stride));
}

HR_INLINE void blend_slices(const hr_image_job *job, hr_row_span span) {
    const float *weights = (const float *)job->base.constants;
    const size_t from = (size_t)span.row * job->input.channel_stride;
    const size_t to = (size_t)span.row * blended_rows(job).length;
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        float sums[HR_STRIP_ITEMS];
        hr_clear_strip(sums, span, length);
        for (int k = 0; k < job->slice_taps; k++)
            hr_add_weighted_strip(sums, span, length, job->base.input[0],
                                  from + (size_t)k * job->slice_stride + first, job->input.dtype,
                                  weights[k]);
        hr_store_strip(sums, span, length, (void *)hr_source_of(job).data, to + first, HR_FLOAT32);
    }
}

HR_SPAN_PASS(hr_image_slices_pass, hr_image_job, blended_rows, blend_slices);
