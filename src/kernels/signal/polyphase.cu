/* The scratch memory has a row of floats for each channel, with the zeros around it. */
#include "kernels/signal/polyphase.h"

#include "kernels/map/strips.h"

HR_INLINE hr_rows channel_rows(const hr_polyphase_job *job) {
    return hr_rows_of(job->output_length ? job->channels : 0, job->length + job->taps);
}

HR_INLINE float *channel_row(const hr_polyphase_job *job, uint32_t channel) {
    return (float *)job->base.scratch + (size_t)channel * channel_rows(job).length;
}

HR_INLINE void spread_channel(const hr_polyphase_job *job, hr_row_span span) {
    float *__restrict__ row = channel_row(job, span.row);
    const void *from = job->base.input[0];
    const int lead = (int)job->lead, begin = hr_clamp(lead, span.begin, span.end),
              end = hr_clamp(lead + (int)job->length, span.begin, span.end);
    const size_t channels = job->channels;
    const float scale = job->input_scale, shift = job->input_shift;
    HR_SPAN_FOR (i, span, span.begin, begin)
        row[i] = 0;
    if (job->from == HR_FLOAT32 && channels == 1)
        HR_SPAN_FOR (i, span, begin, end)
            row[i] = ((const float *)from)[i - lead] * scale + shift;
    else
        HR_SPAN_FOR (i, span, begin, end)
            row[i] =
                hr_load_value(from, (i - lead) * channels + span.row, job->from) * scale + shift;
    HR_SPAN_FOR (i, span, end, span.end)
        row[i] = 0;
}

HR_SPAN_PASS(hr_spread_channels_pass, hr_polyphase_job, channel_rows, spread_channel);

/* The partial sums are the lanes of a vector on the CPU, and are joined in one order everywhere. */
HR_INLINE float sum_taps(const float *samples, const float *weights, size_t taps) {
#ifdef __CUDACC__
    float sums[HR_POLYPHASE_SUMS] = {0};
    for (size_t tap = 0; tap < taps; tap += HR_POLYPHASE_SUMS) {
        HR_UNROLL
        for (int i = 0; i < HR_POLYPHASE_SUMS; i++)
            sums[i] += samples[tap + i] * weights[tap + i];
    }
#else
    typedef float vector
        __attribute__((vector_size(HR_POLYPHASE_SUMS * sizeof(float)), aligned(4)));
    vector sums = {0};
    for (size_t tap = 0; tap < taps; tap += HR_POLYPHASE_SUMS)
        sums += *(const vector *)(samples + tap) * *(const vector *)(weights + tap);
#endif
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) +
           ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

HR_INLINE hr_rows resampled_rows(const hr_polyphase_job *job) {
    return hr_rows_of(job->channels, job->output_length);
}

HR_INLINE void resample_channel(const hr_polyphase_job *job, hr_row_span span) {
    const float *row = channel_row(job, span.row), *table = (const float *)job->base.constants;
    const size_t taps = job->taps, channels = job->channels;
    const double step = job->step, phases = job->phases, length = job->length;
    HR_SPAN_FOR (i, span, span.begin, span.end) {
        const double exact = (double)i * step, position = exact < length ? exact : length;
        const int sample = (int)position;
        const double between = (position - sample) * phases;
        const int phase = hr_min((int)between, (int)job->phases - 1);
        const float share = (float)(between - phase), *weights = table + (size_t)phase * taps;
        float value = sum_taps(row + sample, weights, taps);
        if (share > 0)
            value += share * (sum_taps(row + sample, weights + taps, taps) - value);
        hr_store_value(job->base.output[0], (size_t)i * channels + span.row, job->to,
                       value * job->output_scale);
    }
}

HR_SPAN_PASS(hr_polyphase_pass, hr_polyphase_job, resampled_rows, resample_channel);

#ifndef __CUDACC__
static size_t polyphase_scratch_bytes(const void *job) {
    return (size_t)channel_rows(job).count * channel_rows(job).length * sizeof(float);
}

const hr_kernel hr_polyphase_kernel = {
    .job_size = sizeof(hr_polyphase_job),
    .passes = {&hr_spread_channels_pass, &hr_polyphase_pass},
    .scratch_bytes = polyphase_scratch_bytes,
};
#endif
