#include "kernels/colour/jitter.h"

#include "kernels/block.h"
#include "kernels/colour/hue.h"
#include "kernels/spans.h"

/* Gray levels are summed as integers, so that their order does not matter. A block's sum fits in 32
 * bits. */
enum { PIXELS_A_SUM = 2048, FLOAT_GRAY_LEVELS = 1 << 20 };

/* A pixel takes so long that a GPU thread has few in a strip. */
enum { JITTER_ITEMS = 2 };

typedef struct colour_strip {
    float r[HR_STRIP_ITEMS], g[HR_STRIP_ITEMS], b[HR_STRIP_ITEMS];
} colour_strip;

/* The scratch memory has the mean, and then each block's sum. */
HR_INLINE float *mean_of(const hr_jitter_job *job) {
    return (float *)job->base.scratch;
}

HR_INLINE uint32_t *sums_of(const hr_jitter_job *job) {
    return (uint32_t *)job->base.scratch + 1;
}

HR_INLINE bool has_bytes(const hr_jitter_job *job) {
    return job->input.dtype == HR_UINT8;
}

HR_INLINE hr_rgb colour_at(const colour_strip *strip, hr_place item) {
    hr_rgb c = {strip->r[item], strip->g[item], strip->b[item]};
    return c;
}

HR_INLINE void set_colour(colour_strip *strip, hr_place item, hr_rgb c) {
    strip->r[item] = c.r;
    strip->g[item] = c.g;
    strip->b[item] = c.b;
}

/* sum + a * b with one rounding, as in PyTorch's `add`. Where `b` is a level, a double holds the
 * exact result. */
HR_INLINE float add_product(float sum, float a, float b) {
    return (float)((double)a * b + sum);
}

/* Here and below, callers pass constants for `formulas` and `is_bytes`, so that each case gets its
 * own loops. */
HR_INLINE float gray_of(hr_rgb c, hr_formulas formulas, bool is_bytes) {
    if (formulas == HR_PILLOW_FORMULAS) /* the sum is below 2^24, so it is exact */
        return (float)((int)(19595 * c.r + 38470 * c.g + 7471 * c.b + 32768) >> 16);
    float gray = formulas == HR_TORCHVISION_2_FORMULAS
                     ? add_product(add_product(0.2989F * c.r, 0.587F, c.g), 0.114F, c.b)
                     : 0.2989F * c.r + 0.587F * c.g + 0.114F * c.b;
    return is_bytes ? (float)(int)gray : gray;
}

HR_INLINE float blend(float value, float other, hr_jitter_step step, hr_formulas formulas,
                      bool is_bytes) {
    float mixed = formulas == HR_PILLOW_FORMULAS ? other + step.amount * (value - other)
                  : formulas == HR_TORCHVISION_2_FORMULAS
                      ? add_product(step.amount * value, step.rest, other)
                      : step.amount * value + step.rest * other;
    return is_bytes ? (float)hr_clamp_to_byte((int)mixed) : hr_smaller(hr_larger(mixed, 0), 1);
}

HR_INLINE hr_rgb blend_colour(hr_rgb c, float other, hr_jitter_step step, hr_formulas formulas,
                              bool is_bytes) {
    hr_rgb mixed = {blend(c.r, other, step, formulas, is_bytes),
                    blend(c.g, other, step, formulas, is_bytes),
                    blend(c.b, other, step, formulas, is_bytes)};
    return mixed;
}

HR_INLINE hr_rgb turn_hue(hr_rgb c, float amount, hr_formulas formulas, bool is_bytes) {
    if (formulas == HR_PILLOW_FORMULAS)
        return hr_turn_hue_as_pillow(c, (int)amount);
    if (formulas == HR_TENSOR_FORMULAS)
        return hr_turn_hue(c, amount, is_bytes);
    return hr_turn_hue_as_torchvision(c, amount, formulas == HR_TORCHVISION_2_FORMULAS);
}

HR_INLINE void adjust_as(const hr_jitter_job *job, hr_jitter_step step, colour_strip *strip,
                         hr_row_span span, int length, hr_formulas formulas, bool is_bytes) {
    if (step.kind == HR_HUE) {
        HR_STRIP_FOR (item, i, span, 0, length)
            set_colour(strip, item,
                       turn_hue(colour_at(strip, item), step.amount, formulas, is_bytes));
    } else if (step.kind == HR_TO_GRAY) {
        HR_STRIP_FOR (item, i, span, 0, job->input.channels == 1 ? 0 : length)
            strip->r[item] = strip->g[item] = strip->b[item] =
                gray_of(colour_at(strip, item), formulas, is_bytes);
    } else if (step.kind == HR_SATURATION) {
        HR_STRIP_FOR (item, i, span, 0, length) {
            hr_rgb c = colour_at(strip, item);
            set_colour(strip, item,
                       blend_colour(c, gray_of(c, formulas, is_bytes), step, formulas, is_bytes));
        }
    } else {
        const float other = step.kind == HR_CONTRAST ? *mean_of(job) : 0;
        HR_STRIP_FOR (item, i, span, 0, length)
            set_colour(strip, item,
                       blend_colour(colour_at(strip, item), other, step, formulas, is_bytes));
    }
}

HR_INLINE void adjust(const hr_jitter_job *job, hr_jitter_step step, colour_strip *strip,
                      hr_row_span span, int length) {
    if (job->formulas == HR_PILLOW_FORMULAS)
        adjust_as(job, step, strip, span, length, HR_PILLOW_FORMULAS, true);
    else if (job->formulas == HR_TORCHVISION_1_FORMULAS)
        adjust_as(job, step, strip, span, length, HR_TORCHVISION_1_FORMULAS, true);
    else if (job->formulas == HR_TORCHVISION_2_FORMULAS)
        adjust_as(job, step, strip, span, length, HR_TORCHVISION_2_FORMULAS, true);
    else
        adjust_as(job, step, strip, span, length, HR_TENSOR_FORMULAS, has_bytes(job));
}

HR_INLINE bool is_interleaved_rgb(const hr_image_view *view) {
    return view->dtype == HR_UINT8 && view->pixel_stride == 3;
}

HR_INLINE void load_colours(const hr_jitter_job *job, colour_strip *__restrict__ strip,
                            hr_row_span span, int first, int length) {
    const size_t step = (size_t)job->input.pixel_stride;
    const size_t apart = job->input.channels == 3 ? job->input.channel_stride : 0;
    if (is_interleaved_rgb(&job->input)) {
        const uint8_t *from = (const uint8_t *)job->base.input[0] + 3 * (size_t)first;
        HR_STRIP_FOR (item, i, span, 0, length) {
            hr_rgb c = {(float)from[3 * i], (float)from[3 * i + 1], (float)from[3 * i + 2]};
            set_colour(strip, item, c);
        }
        return;
    }
    const uint8_t *bytes = (const uint8_t *)job->base.input[0];
    const float *reals = (const float *)job->base.input[0];
    HR_STRIP_FOR (item, i, span, 0, length) {
        const size_t at = (size_t)(first + i) * step;
        hr_rgb c = {has_bytes(job) ? (float)bytes[at] : reals[at],
                    has_bytes(job) ? (float)bytes[at + apart] : reals[at + apart],
                    has_bytes(job) ? (float)bytes[at + 2 * apart] : reals[at + 2 * apart]};
        set_colour(strip, item, c);
    }
}

HR_INLINE void store_colours(const hr_jitter_job *job, const colour_strip *strip, hr_row_span span,
                             int first, int length) {
    const hr_image_view out = job->output;
    if (is_interleaved_rgb(&out)) {
        uint8_t *__restrict__ to = (uint8_t *)job->base.output[0] + 3 * (size_t)first;
        HR_STRIP_FOR (item, i, span, 0, length) {
            to[3 * i] = (uint8_t)(int)strip->r[item];
            to[3 * i + 1] = (uint8_t)(int)strip->g[item];
            to[3 * i + 2] = (uint8_t)(int)strip->b[item];
        }
        return;
    }
    for (size_t k = 0; k < (size_t)out.channels; k++) {
        HR_STRIP_FOR (item, i, span, 0, length) {
            const size_t at = (size_t)(first + i) * out.pixel_stride + k * out.channel_stride;
            const float value = k == 0 ? strip->r[item] : k == 1 ? strip->g[item] : strip->b[item];
            if (out.dtype == HR_UINT8)
                ((uint8_t *)job->base.output[0])[at] = (uint8_t)value;
            else
                ((float *)job->base.output[0])[at] = value;
        }
    }
}

HR_INLINE uint32_t count_sum_blocks(const hr_jitter_job *job) {
    return job->contrast_step < 0 ? 0 : hr_divide_up(job->count, PIXELS_A_SUM);
}

/* This thread's share of the gray levels in a span, after the steps before the contrast's. */
HR_INLINE uint32_t sum_gray_span(const hr_jitter_job *job, hr_row_span span) {
    const hr_jitter_step to_gray = {HR_TO_GRAY};
    const float most = has_bytes(job) ? 255 : 1, scale = has_bytes(job) ? 1 : FLOAT_GRAY_LEVELS;
    uint32_t sum = 0;
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        colour_strip strip;
        load_colours(job, &strip, span, first, length);
        HR_ROLLED
        for (int k = 0; k <= job->contrast_step; k++)
            adjust(job, k < job->contrast_step ? job->steps[k] : to_gray, &strip, span, length);
        HR_STRIP_FOR (item, i, span, 0, length)
            sum += (uint32_t)(int)(hr_smaller(hr_larger(strip.r[item], 0), most) * scale);
    }
    return sum;
}

HR_INLINE void sum_gray(const hr_jitter_job *job, uint32_t block, uint32_t *total) {
    const hr_rows rows = hr_rows_of(1, PIXELS_A_SUM);
    const int threads = HR_THREADS_PER_SPAN(rows),
              share = PIXELS_A_SUM / (HR_THREAD_COUNT / threads);
    hr_row_span span = hr_span_at(rows, 0);
    span.begin = (int)(block * PIXELS_A_SUM) + (int)HR_THREAD_INDEX / threads * share;
    span.end = span.begin + hr_min((int)job->count - span.begin, share);
    span.items = JITTER_ITEMS;
    HR_PARALLEL_FOR (i, 1)
        *total = 0;
    hr_barrier();
    hr_atomic_add(total, sum_gray_span(job, span));
    hr_barrier();
    HR_PARALLEL_FOR (i, 1)
        sums_of(job)[block] = *total;
}

HR_WIDE_PASS(hr_jitter_sum_pass, hr_jitter_job, uint32_t, HR_SPAN_THREADS, 64, count_sum_blocks,
             sum_gray);

HR_INLINE uint32_t count_mean_blocks(const hr_jitter_job *job) {
    return count_sum_blocks(job) > 0;
}

HR_INLINE void find_mean_gray(const hr_jitter_job *job, uint32_t block, hr_unshared *shared) {
    HR_PARALLEL_FOR (i, 1) {
        uint64_t total = 0;
        for (uint32_t k = 0; k < count_sum_blocks(job); k++)
            total += sums_of(job)[k];
        double mean = (double)total / job->count / (has_bytes(job) ? 1 : FLOAT_GRAY_LEVELS);
        *mean_of(job) =
            job->formulas == HR_PILLOW_FORMULAS ? (float)(int)(mean + 0.5) : (float)mean;
    }
}

HR_PASS(hr_jitter_mean_pass, hr_jitter_job, hr_unshared, 32, count_mean_blocks, find_mean_gray);

HR_INLINE void jitter_span(const hr_jitter_job *job, hr_row_span span) {
    span.items = JITTER_ITEMS;
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        colour_strip strip;
        load_colours(job, &strip, span, first, length);
        HR_ROLLED
        for (int k = 0; k < job->step_count; k++)
            adjust(job, job->steps[k], &strip, span, length);
        store_colours(job, &strip, span, first, length);
    }
}

HR_SPAN_PASS(hr_jitter_pass, hr_jitter_job, HR_ONE_ROW, jitter_span);

#ifndef __CUDACC__
static size_t jitter_scratch_bytes(const void *job) {
    return sizeof(float) + count_sum_blocks(job) * sizeof(uint32_t);
}

const hr_kernel hr_jitter_kernel = {
    .job_size = sizeof(hr_jitter_job),
    .passes = {&hr_jitter_sum_pass, &hr_jitter_mean_pass, &hr_jitter_pass},
    .scratch_bytes = jitter_scratch_bytes,
};
#endif
