#include "kernels/warp/displace.h"

#include "kernels/warp/sampling.h"

HR_INLINE float jittered(int place, uint32_t word, int offsets, int extent) {
    int offset = (int)((uint64_t)word * (uint32_t)offsets >> 32) - offsets / 2;
    return (float)hr_clamp(place + offset, 0, extent - 1);
}

HR_INLINE void find_points(const hr_displace_job *job, hr_row_span span, int first, int length,
                           float *__restrict__ xs, float *__restrict__ ys) {
    const hr_warp_job *warp = &job->warp;
    const int height = warp->output.height, width = warp->output.width, y = (int)span.row;
    const float middle_x = (float)width / 2, middle_y = (float)height / 2,
                down = (float)y + 0.5F - middle_y;
    const float radius = (float)hr_max(hr_max(width, height) >> 1, 1);
    const float *shifts = (const float *)warp->base.constants;
    const size_t pixel = (size_t)y * width + first;
    if (job->displacement == HR_DISPLACE_SPHERE) {
        HR_STRIP_FOR (item, i, span, 0, length) {
            float across = (float)(first + (int)i) + 0.5F - middle_x;
            float reach = sqrtf(across * across + down * down) / radius;
            xs[item] = middle_x + reach * across;
            ys[item] = middle_y + reach * down;
        }
    } else if (job->displacement == HR_DISPLACE_WAVES) {
        HR_STRIP_FOR (item, i, span, 0, length) {
            xs[item] = (float)(first + (int)i) + shifts[y];
            ys[item] = (float)y + shifts[job->wave_rows + first + i];
        }
    } else if (job->displacement == HR_DISPLACE_JITTER) {
        HR_STRIP_FOR (item, i, span, 0, length) {
            philox4x32_ctr_t words = hr_random_words(job->random, pixel + i);
            xs[item] = jittered(first + (int)i, words.v[0], job->jitter, width);
            ys[item] = jittered(y, words.v[1], job->jitter, height);
        }
    } else if (job->displacement == HR_DISPLACE_MAPS) {
        HR_STRIP_FOR (item, i, span, 0, length) {
            xs[item] = ((const float *)warp->base.input[1])[pixel + i];
            ys[item] = ((const float *)warp->base.input[2])[pixel + i];
        }
    } else {
        HR_STRIP_FOR (item, i, span, 0, length) {
            xs[item] = (float)(first + (int)i);
            ys[item] = (float)y;
        }
    }
}

HR_INLINE void displace_span(const hr_displace_job *job, hr_row_span span) {
    const hr_warp_job *warp = &job->warp;
    const byte_warp w = byte_warp_of(warp);
    const bool blends = warp->filter != HR_FILTER_NEAREST, is_rgb = byte_channels(warp) == 3;
    const double shift = job->shift - (blends ? 0.5 : 0);
    const uint32_t row = span.row * (uint32_t)warp->output.row_stride,
                   step = (uint32_t)warp->output.pixel_stride;
    span.items = 1;
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        float xs[HR_STRIP_ITEMS], ys[HR_STRIP_ITEMS];
        find_points(job, span, first, length, xs, ys);
        HR_STRIP_FOR (item, i, span, 0, length) {
            warp_place x = place_of(xs[item] + shift), y = place_of(ys[item] + shift);
            uint32_t at = row + (uint32_t)(first + i) * step;
            if (!is_rgb ||
                !(blends ? warp_bytes(&w, y, x, at, 3, 1) : warp_bytes(&w, y, x, at, 3, 0)))
                warp_pixel(warp, y, x, at);
        }
    }
}

HR_INLINE hr_rows displaced_rows(const hr_displace_job *job) {
    const hr_image_view *out = &job->warp.output;
    return hr_rows_of(out->channels ? (uint32_t)out->height : 0, (uint32_t)out->width);
}

HR_SPAN_PASS(hr_displace_pass, hr_displace_job, displaced_rows, displace_span);

#ifndef __CUDACC__
const hr_kernel hr_displace_kernel = {.job_size = sizeof(hr_displace_job),
                                      .passes = {&hr_displace_pass}};
#endif
