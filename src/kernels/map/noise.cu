#include "kernels/map/noise.h"

#include "kernels/filter/gaussian.h"
#include "kernels/map/strips.h"

/* One random draw gives four words. Each serves the element at the same offset in one quarter of
 * the sample. */
HR_INLINE hr_rows quarter_of(uint32_t count) {
    return hr_rows_of(1, hr_divide_up(count, 4));
}

HR_INLINE hr_rows noisy_rows(const hr_gaussian_noise_job *job) {
    return quarter_of(job->count);
}

HR_INLINE void add_noise_to_span(const hr_gaussian_noise_job *job, hr_row_span span) {
    const hr_random random = job->random;
    const float mean = job->mean, stddev = job->stddev;
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        float noise[4][HR_STRIP_ITEMS], values[HR_STRIP_ITEMS];
        HR_STRIP_FOR (item, i, span, 0, length) {
            philox4x32_ctr_t words = hr_random_words(random, (uint32_t)(first + i));
            hr_gaussian_pair(words.v[0], words.v[1], &noise[0][item], &noise[1][item]);
            hr_gaussian_pair(words.v[2], words.v[3], &noise[2][item], &noise[3][item]);
        }
        HR_UNROLL
        for (uint32_t quarter = 0; quarter < 4; quarter++) {
            uint32_t at = quarter * noisy_rows(job).length + (uint32_t)first;
            int here = at < job->count ? hr_min(length, (int)(job->count - at)) : 0;
            hr_load_strip(values, span, here, job->base.input[0], at, job->dtype);
            HR_STRIP_FOR (item, i, span, 0, here)
                values[item] += mean + stddev * noise[quarter][item];
            hr_store_strip(values, span, here, job->base.output[0], at, job->dtype);
        }
    }
}

HR_SPAN_PASS_WITH(hr_gaussian_noise_pass, hr_gaussian_noise_job, 80, noisy_rows, add_noise_to_span);

/* Copies a pixel, or sets all its channels to `value`. Callers pass the common sizes as constants,
 * so that each gets its own loop. */
HR_INLINE void copy_or_paint(void *__restrict__ to, const void *__restrict__ from, size_t first,
                             uint32_t channels, size_t stride, int size, bool paints,
                             uint64_t value) {
    for (size_t c = 0; c < channels; c++) {
        uint64_t bits = 0;
        hr_copy_element(&bits, 0, from, first + c * stride, size);
        hr_store_wrapped(to, first + c * stride, size, paints ? value : bits);
    }
}

HR_INLINE hr_rows speckled_rows(const hr_speckle_job *job) {
    return quarter_of(job->planes * job->inner);
}

HR_INLINE void speckle_span_as(const hr_speckle_job *original, hr_row_span span, uint32_t channels,
                               uint32_t inner, int size) {
    const hr_speckle_job job = *original;
    const uint32_t pixels = job.planes * inner, quarter = speckled_rows(&job).length;
    HR_SPAN_FOR (i, span, span.begin, span.end) {
        philox4x32_ctr_t words = hr_random_words(job.random, (uint32_t)i);
        HR_UNROLL
        for (uint32_t k = 0; k < 4; k++) {
            uint32_t pixel = k * quarter + (uint32_t)i;
            float unit = (float)(int)(words.v[k] >> 8) * (1.0F / 16777216);
            if (pixel < pixels)
                copy_or_paint(job.base.output[0], job.base.input[0],
                              pixel / inner * inner * channels + pixel % inner, channels, inner,
                              size, unit < job.chance,
                              unit < job.salt_chance ? job.salt : job.pepper);
        }
    }
}

HR_INLINE void speckle_span(const hr_speckle_job *job, hr_row_span span) {
    if (job->channels == 3 && job->inner == 1 && job->element_size == 1)
        speckle_span_as(job, span, 3, 1, 1);
    else
        speckle_span_as(job, span, job->channels, job->inner, job->element_size);
}

HR_SPAN_PASS(hr_speckle_pass, hr_speckle_job, speckled_rows, speckle_span);

HR_INLINE hr_rows grid_rows(const hr_grid_job *job) {
    return hr_rows_of((uint32_t)job->view.height, (uint32_t)job->view.width);
}

typedef struct grid_row {
    float u, v, cosine, sine, ratio;
} grid_row;

HR_INLINE bool is_punched(grid_row g, int x) {
    float u = g.u + (float)x * g.cosine, v = g.v + (float)x * g.sine;
    return (u - floorf(u) < g.ratio) & (v - floorf(v) < g.ratio);
}

HR_INLINE void punch_rgb(grid_row g, hr_row_span span, uint8_t *__restrict__ to,
                         const uint8_t *__restrict__ from) {
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        uint8_t kept[HR_STRIP_ITEMS][3];
        HR_STRIP_FOR (item, i, span, 0, length)
            for (int c = 0; c < 3; c++)
                kept[item][c] = from[3 * (first + i) + c];
        HR_STRIP_FOR (item, i, span, 0, length) {
            bool is_black = is_punched(g, first + (int)i);
            for (int c = 0; c < 3; c++)
                to[3 * (first + i) + c] = kept[item][c] & (uint8_t)(is_black - 1);
        }
    }
}

HR_INLINE void punch_span(const hr_grid_job *job, hr_row_span span) {
    const hr_image_view view = job->view;
    const grid_row g = {-job->shift_x - (float)span.row * job->sine,
                        -job->shift_y + (float)span.row * job->cosine, job->cosine, job->sine,
                        job->ratio};
    const int size = hr_dtype_size(view.dtype);
    const size_t row = (size_t)span.row * view.row_stride * size;
    const uint8_t *from = (const uint8_t *)job->base.input[0] + row;
    uint8_t *to = (uint8_t *)job->base.output[0] + row;
    if (view.channels == 3 && view.pixel_stride == 3 && size == 1)
        punch_rgb(g, span, to, from);
    else
        HR_SPAN_FOR (x, span, span.begin, span.end)
            copy_or_paint(to, from, (size_t)x * view.pixel_stride, (uint32_t)view.channels,
                          (size_t)view.channel_stride, size, is_punched(g, (int)x), 0);
}

HR_SPAN_PASS(hr_grid_pass, hr_grid_job, grid_rows, punch_span);

#ifndef __CUDACC__
const hr_kernel hr_gaussian_noise_kernel = {.job_size = sizeof(hr_gaussian_noise_job),
                                            .passes = {&hr_gaussian_noise_pass}};
const hr_kernel hr_speckle_kernel = {.job_size = sizeof(hr_speckle_job),
                                     .passes = {&hr_speckle_pass}};
const hr_kernel hr_grid_kernel = {.job_size = sizeof(hr_grid_job), .passes = {&hr_grid_pass}};
#endif
