#include "kernels/colour/debayer.h"

#include "kernels/border.h"
#include "kernels/spans.h"

/* Callers pass constants for `is_wide` and `method` in the common cases, so that each gets its own
 * loop. */
HR_INLINE int level_at(const void *data, ptrdiff_t index, bool is_wide) {
    return is_wide ? ((const uint16_t *)data)[index] : ((const uint8_t *)data)[index];
}

HR_INLINE void store_level(void *data, ptrdiff_t index, bool is_wide, int level) {
    if (is_wide)
        ((uint16_t *)data)[index] = (uint16_t)level;
    else
        ((uint8_t *)data)[index] = (uint8_t)level;
}

HR_INLINE int distance(int a, int b) {
    return a > b ? a - b : b - a;
}

/* The pixel's own level, and the sums of its neighbours. */
typedef struct surroundings {
    int own, across, down, corners;
    int leaning; /* green is taken from across if this is negative, and from down if positive */
} surroundings;

/* As in OpenCV, the pixel is not on the image's edge. */
HR_INLINE surroundings look_inside(const hr_debayer_job *job, int y, ptrdiff_t x, bool is_wide,
                                   hr_demosaicing method) {
    const void *data = job->base.input[0];
    const ptrdiff_t width = job->width, at = y * width + x;
    int left = level_at(data, at - 1, is_wide), right = level_at(data, at + 1, is_wide);
    int up = level_at(data, at - width, is_wide), down = level_at(data, at + width, is_wide);
    surroundings s = {
        level_at(data, at, is_wide), left + right, up + down,
        level_at(data, at - width - 1, is_wide) + level_at(data, at - width + 1, is_wide) +
            level_at(data, at + width - 1, is_wide) + level_at(data, at + width + 1, is_wide),
        method != HR_DEMOSAIC_EDGE_AWARE             ? 0
        : distance(left, right) > distance(up, down) ? 1
                                                     : -1};
    return s;
}

HR_INLINE int mirrored_level(const hr_debayer_job *job, int y, int x) {
    return level_at(job->base.input[0],
                    (ptrdiff_t)hr_border_index(y, job->height, HR_BORDER_MIRROR) * job->width +
                        hr_border_index(x, job->width, HR_BORDER_MIRROR),
                    job->is_wide);
}

HR_INLINE int mirrored_pair(const hr_debayer_job *job, int y, int x, int down, int across) {
    return mirrored_level(job, y - down, x - across) + mirrored_level(job, y + down, x + across);
}

HR_CALLED surroundings look_for_chroma(const hr_debayer_job *job, int y, int x) {
    surroundings s = {mirrored_level(job, y, x), mirrored_pair(job, y, x, 0, 1),
                      mirrored_pair(job, y, x, 1, 0),
                      mirrored_pair(job, y, x, 1, 1) + mirrored_pair(job, y, x, 1, -1), 0};
    s.leaning = distance(2 * s.own, mirrored_pair(job, y, x, 0, 2)) -
                distance(2 * s.own, mirrored_pair(job, y, x, 2, 0));
    return s;
}

/* Stores pixel `to`, from the surroundings of the one at `y` and `x`. Colours are worked out in
 * quarters of a level. */
HR_INLINE void store_colours(const hr_debayer_job *job, surroundings s, int y, int x, ptrdiff_t to,
                             bool is_wide, hr_demosaicing method) {
    const bool is_blue_row = (y & 1) == job->blue_y,
               is_green = is_blue_row != ((x & 1) == job->blue_x);
    int green = s.leaning < 0 ? 2 * s.across : s.leaning > 0 ? 2 * s.down : s.across + s.down;
    int of_row = is_green ? 2 * s.across : 4 * s.own, other = is_green ? 2 * s.down : s.corners;
    int red = is_blue_row ? other : of_row, blue = is_blue_row ? of_row : other;
    const int rounding = method == HR_DEMOSAIC_CHROMA ? 0 : 2;
    void *output = job->base.output[0];
    green = is_green ? 4 * s.own : green;
    if (method == HR_DEMOSAIC_GRAY) {
        store_level(output, to, is_wide,
                    (int)((4899U * red + 9617U * green + 1868U * blue + 32768) >> 16));
        return;
    }
    store_level(output, 3 * to, is_wide, (red + rounding) >> 2);
    store_level(output, 3 * to + 1, is_wide, (green + rounding) >> 2);
    store_level(output, 3 * to + 2, is_wide, (blue + rounding) >> 2);
}

/* A pixel on the edge repeats its neighbour inside. */
HR_INLINE void debayer_as_opencv(const hr_debayer_job *original, hr_row_span span, bool is_wide,
                                 hr_demosaicing method) {
    const hr_debayer_job job = *original;
    const int y = hr_clamp((int)span.row, 1, job.height - 2);
    const int left = hr_max(span.begin, 1), right = hr_min(span.end, job.width - 1);
    const ptrdiff_t row = (ptrdiff_t)span.row * job.width;
    HR_SPAN_FOR (x, span, left, right)
        store_colours(&job, look_inside(&job, y, x, is_wide, method), y, (int)x, row + x, is_wide,
                      method);
    HR_SPAN_FOR (side, span, left == span.begin, 1 + (right < span.end)) {
        int x = side ? job.width - 2 : 1;
        store_colours(&job, look_inside(&job, y, x, is_wide, method), y, x,
                      row + (side ? x + 1 : 0), is_wide, method);
    }
}

HR_INLINE void debayer_span(const hr_debayer_job *job, hr_row_span span) {
    const int y = (int)span.row;
    if (job->method == HR_DEMOSAIC_CHROMA)
        HR_SPAN_FOR (x, span, span.begin, span.end)
            store_colours(job, look_for_chroma(job, y, (int)x), y, (int)x,
                          (ptrdiff_t)y * job->width + x, job->is_wide, HR_DEMOSAIC_CHROMA);
    else if (job->method == HR_DEMOSAIC_BILINEAR && job->is_wide)
        debayer_as_opencv(job, span, true, HR_DEMOSAIC_BILINEAR);
    else if (job->method == HR_DEMOSAIC_BILINEAR)
        debayer_as_opencv(job, span, false, HR_DEMOSAIC_BILINEAR);
    else
        debayer_as_opencv(job, span, job->is_wide, job->method);
}

HR_INLINE hr_rows mosaic_rows(const hr_debayer_job *job) {
    return hr_rows_of((uint32_t)job->height, (uint32_t)job->width);
}

HR_SPAN_PASS(hr_debayer_pass, hr_debayer_job, mosaic_rows, debayer_span);

#ifndef __CUDACC__
const hr_kernel hr_debayer_kernel = {.job_size = sizeof(hr_debayer_job),
                                     .passes = {&hr_debayer_pass}};
#endif
