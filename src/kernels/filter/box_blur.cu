#include "kernels/filter/box_blur.h"

#include "kernels/spans.h"

HR_INLINE uint8_t weigh_box(hr_box_sweep sweep, uint32_t sum, uint32_t ends) {
    return (uint8_t)((sum * sweep.weight + ends * sweep.end_weight + (1 << 23)) >> 24);
}

/* Blurs places [begin, end) of a row. The neighbour `k` pixels away lies `step` times k bytes away,
 * where k is kept within [least, most]. */
HR_INLINE void blur_places(hr_box_sweep sweep, hr_row_span span, const uint8_t *from,
                           uint8_t *__restrict__ to, int begin, int end, int step, int least,
                           int most) {
    HR_EACH_STRIP (first, length, span, begin, end) {
        const uint8_t *middle = from + first;
        uint16_t sums[HR_STRIP_ITEMS];
        HR_WHOLE_STRIP_FOR (item, i, span, length)
            sums[item] = middle[i];
        HR_ROLLED
        for (int k = 1;; k++) {
            const uint8_t *before = middle + (ptrdiff_t)hr_max(-k, least) * step;
            const uint8_t *after = middle + (ptrdiff_t)hr_min(k, most) * step;
            if (k > sweep.radius) {
                HR_STRIP_FOR (item, i, span, 0, length)
                    (to + first)[i] =
                        weigh_box(sweep, sums[item], (uint16_t)(before[i] + after[i]));
                break;
            }
            HR_WHOLE_STRIP_FOR (item, i, span, length)
                sums[item] = (uint16_t)(sums[item] + before[i] + after[i]);
        }
    }
}

/* A place whose box reaches past the left or right edge. */
HR_INLINE uint8_t blur_at_side(const hr_box_blur_job *job, hr_box_sweep sweep, const uint8_t *row,
                               int place) {
    const int channels = job->channels, channel = channels == 3 ? place % 3 : 0;
    const int last = (job->width - 1) * channels + channel;
    uint32_t sum = row[place], ends = 0;
    for (int k = 1; k <= sweep.radius + 1; k++) {
        sum += ends;
        ends = row[hr_max(place - k * channels, channel)] + row[hr_min(place + k * channels, last)];
    }
    return weigh_box(sweep, sum, ends);
}

/* The sweeps write to the output and the scratch memory in turn, so that the last writes the
 * output. */
HR_INLINE uint8_t *target_of_sweep(const hr_box_blur_job *job, int index) {
    return (uint8_t *)((job->sweep_count - index) % 2 ? job->base.output[0] : job->base.scratch);
}

HR_INLINE void blur_span(const hr_box_blur_job *job, hr_row_span span, int index) {
    const hr_box_sweep sweep = job->sweeps[index];
    const int length = job->width * job->channels, y = (int)span.row, reach = sweep.radius + 1;
    const uint8_t *from =
        (index ? target_of_sweep(job, index - 1) : (const uint8_t *)job->base.input[0]) +
        (size_t)y * length;
    uint8_t *to = target_of_sweep(job, index) + (size_t)y * length;
    if (sweep.is_vertical) {
        blur_places(sweep, span, from, to, span.begin, span.end, length, -y, job->height - 1 - y);
        return;
    }
    const int left = hr_clamp(reach * job->channels, span.begin, span.end);
    const int right = hr_clamp(length - reach * job->channels, left, span.end);
    blur_places(sweep, span, from, to, left, right, job->channels, -reach, reach);
    HR_SPAN_FOR (i, span, span.begin, span.end - (right - left)) {
        int place = (int)(i < left ? i : i + (right - left));
        to[place] = blur_at_side(job, sweep, from, place);
    }
}

#define BOX_SWEEP_PASS(index)                                                                      \
    HR_INLINE hr_rows rows_of_sweep_##index(const hr_box_blur_job *job) {                          \
        return hr_rows_of((index) < job->sweep_count ? (uint32_t)job->height : 0,                  \
                          (uint32_t)(job->width * job->channels));                                 \
    }                                                                                              \
    HR_INLINE void run_sweep_##index(const hr_box_blur_job *job, hr_row_span span) {               \
        blur_span(job, span, index);                                                               \
    }                                                                                              \
    HR_SPAN_PASS(hr_box_sweep_##index##_pass, hr_box_blur_job, rows_of_sweep_##index,              \
                 run_sweep_##index)

BOX_SWEEP_PASS(0);
BOX_SWEEP_PASS(1);
BOX_SWEEP_PASS(2);
BOX_SWEEP_PASS(3);
BOX_SWEEP_PASS(4);
BOX_SWEEP_PASS(5);

#ifndef __CUDACC__
static size_t box_blur_scratch_bytes(const void *opaque) {
    const hr_box_blur_job *job = opaque;
    return (size_t)job->height * (size_t)job->width * (size_t)job->channels;
}

const hr_kernel hr_box_blur_kernel = {
    .job_size = sizeof(hr_box_blur_job),
    .passes = {&hr_box_sweep_0_pass, &hr_box_sweep_1_pass, &hr_box_sweep_2_pass,
               &hr_box_sweep_3_pass, &hr_box_sweep_4_pass, &hr_box_sweep_5_pass},
    .scratch_bytes = box_blur_scratch_bytes,
};
#endif
