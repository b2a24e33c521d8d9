#include "kernels/colour/jitter.h"

#include "kernels/block.h"
#include "kernels/convert.h"
#include "kernels/elementwise.h"

/* Gray levels are summed as integers, so that their order does not matter. */
enum { SUM_THREADS = 256, FLOAT_GRAY_LEVELS = 1 << 20 };

typedef struct colour {
    float r, g, b;
} colour;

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

HR_INLINE float gray_of(const hr_jitter_job *job, colour c) {
    if (job->input.channels == 1)
        return c.r;
    if (job->follows_pillow)
        return (float)((19595 * (int)c.r + 38470 * (int)c.g + 7471 * (int)c.b + 32768) >> 16);
    float gray = 0.2989F * c.r + 0.587F * c.g + 0.114F * c.b;
    return has_bytes(job) ? (float)(int)gray : gray;
}

HR_INLINE float blend(const hr_jitter_job *job, float value, float other, float factor) {
    float white = has_bytes(job) ? 255 : 1;
    float mixed = job->follows_pillow ? other + factor * (value - other)
                                      : factor * value + (1 - factor) * other;
    mixed = mixed > 0 ? (mixed < white ? mixed : white) : 0;
    return has_bytes(job) ? (float)(int)mixed : mixed;
}

HR_INLINE float greatest(colour c) {
    return c.r > c.g ? (c.r > c.b ? c.r : c.b) : (c.g > c.b ? c.g : c.b);
}

HR_INLINE float least(colour c) {
    return c.r < c.g ? (c.r < c.b ? c.r : c.b) : (c.g < c.b ? c.g : c.b);
}

/* The hue, from 0 to 1, of a colour that is not gray. To match Pillow's bytes, it must round to
 * float at exactly these points. */
HR_INLINE float hue_of(colour c, float top, float range) {
    float r = (top - c.r) / range, g = (top - c.g) / range, b = (top - c.b) / range;
    float sixths = c.r == top ? b - g : c.g == top ? (float)(2.0 + r - b) : (float)(4.0 + g - r);
    double turns = sixths / 6.0 + 1;
    return (float)(turns >= 1 ? turns - 1 : turns);
}

HR_INLINE colour colour_of(float hue, float saturation, float top) {
    int sector = (int)(6 * hue);
    float part = 6 * hue - (float)sector, bottom = top * (1 - saturation);
    float slope = top * (1 - saturation * (sector % 2 ? part : 1 - part));
    sector %= 6;
    colour c = {sector == 0 || sector == 5   ? top
                : sector == 1 || sector == 4 ? slope
                                             : bottom,
                sector == 1 || sector == 2   ? top
                : sector == 0 || sector == 3 ? slope
                                             : bottom,
                sector == 3 || sector == 4   ? top
                : sector == 2 || sector == 5 ? slope
                                             : bottom};
    return c;
}

HR_INLINE colour truncated(colour c, float times, float plus) {
    colour whole = {(float)(int)(c.r * times + plus), (float)(int)(c.g * times + plus),
                    (float)(int)(c.b * times + plus)};
    return whole;
}

/* Pillow holds the hue and the saturation in bytes. */
HR_INLINE colour turn_hue(const hr_jitter_job *job, colour c, float amount) {
    float top = greatest(c), range = top - least(c);
    if (!(range > 0 && top > 0 && range < INFINITY))
        return c;
    float hue = hue_of(c, top, range), saturation = range / top;
    if (job->follows_pillow) {
        hue = (float)(((int)(hue * 255.0) + (int)amount) & 255) / 255;
        return truncated(colour_of(hue, (float)(int)(saturation * 255.0) / 255, top), 1, 0.5F);
    }
    hue += amount;
    c = colour_of(hue < 0 ? hue + 1 : hue, saturation, top);
    return has_bytes(job) ? truncated(c, 255.999F / 255, 0) : c;
}

HR_INLINE colour adjust(const hr_jitter_job *job, uint32_t pixel, int steps) {
    size_t first = (size_t)pixel * job->input.pixel_stride;
    size_t stride = job->input.channels == 3 ? job->input.channel_stride : 0;
    const uint8_t *bytes = (const uint8_t *)job->base.input[0];
    const float *reals = (const float *)job->base.input[0];
    colour c = {has_bytes(job) ? bytes[first] : reals[first],
                has_bytes(job) ? bytes[first + stride] : reals[first + stride],
                has_bytes(job) ? bytes[first + 2 * stride] : reals[first + 2 * stride]};
    for (int i = 0; i < steps; i++) {
        hr_adjustment kind = job->steps[i].kind;
        float amount = job->steps[i].amount;
        if (kind == HR_HUE) {
            c = turn_hue(job, c, amount);
        } else if (kind == HR_TO_GRAY) {
            c.r = c.g = c.b = gray_of(job, c);
        } else {
            float other = kind == HR_BRIGHTNESS ? 0
                          : kind == HR_CONTRAST ? *mean_of(job)
                                                : gray_of(job, c);
            c.r = blend(job, c.r, other, amount);
            c.g = blend(job, c.g, other, amount);
            c.b = blend(job, c.b, other, amount);
        }
    }
    return c;
}

HR_INLINE uint32_t count_sum_blocks(const hr_jitter_job *job) {
    return job->contrast_step < 0 ? 0 : hr_divide_up(job->count, HR_ELEMENTS_PER_BLOCK);
}

HR_INLINE void sum_gray(const hr_jitter_job *job, uint32_t block, uint32_t *total) {
    uint32_t first = block * HR_ELEMENTS_PER_BLOCK;
    int here = hr_min((int)(job->count - first), HR_ELEMENTS_PER_BLOCK);
    HR_PARALLEL_FOR (i, 1)
        *total = 0;
    hr_barrier();
    HR_PARALLEL_FOR (thread, SUM_THREADS) {
        uint32_t sum = 0;
        for (int i = (int)thread; i < here; i += SUM_THREADS) {
            float gray = gray_of(job, adjust(job, first + i, job->contrast_step));
            sum += (uint32_t)(has_bytes(job) ? gray : fminf(fmaxf(gray, 0), 1) * FLOAT_GRAY_LEVELS);
        }
        hr_atomic_add(total, sum);
    }
    hr_barrier();
    HR_PARALLEL_FOR (i, 1)
        sums_of(job)[block] = *total;
}

HR_PASS(hr_jitter_sum_pass, hr_jitter_job, uint32_t, SUM_THREADS, count_sum_blocks, sum_gray);

HR_INLINE uint32_t count_mean_blocks(const hr_jitter_job *job) {
    return count_sum_blocks(job) > 0;
}

HR_INLINE void find_mean_gray(const hr_jitter_job *job, uint32_t block, hr_unshared *shared) {
    HR_PARALLEL_FOR (i, 1) {
        uint64_t total = 0;
        for (uint32_t k = 0; k < count_sum_blocks(job); k++)
            total += sums_of(job)[k];
        double mean = (double)total / job->count / (has_bytes(job) ? 1 : FLOAT_GRAY_LEVELS);
        *mean_of(job) = job->follows_pillow ? (float)(int)(mean + 0.5) : (float)mean;
    }
}

HR_PASS(hr_jitter_mean_pass, hr_jitter_job, hr_unshared, 32, count_mean_blocks, find_mean_gray);

HR_INLINE void jitter_pixel(const hr_jitter_job *job, uint32_t pixel) {
    colour c = adjust(job, pixel, job->step_count);
    for (int k = 0; k < job->output.channels; k++) {
        size_t index =
            (size_t)pixel * job->output.pixel_stride + (size_t)k * job->output.channel_stride;
        float value = k == 0 ? c.r : k == 1 ? c.g : c.b;
        if (has_bytes(job))
            ((uint8_t *)job->base.output[0])[index] = (uint8_t)value;
        else
            ((float *)job->base.output[0])[index] = value;
    }
}

HR_ELEMENTWISE_PASS(hr_jitter_pass, hr_jitter_job, jitter_pixel);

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
