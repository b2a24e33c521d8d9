#include "kernels/colour/recolour.h"

#include "kernels/map/strips.h"

HR_INLINE int clamp_fixed(int value) {
    return hr_clamp_to_byte((value + 32768) >> 16);
}

typedef int strip_levels[3][HR_STRIP_ITEMS];

HR_INLINE void load_as_rgb(strip_levels v, hr_row_span span, int length, const uint8_t *from,
                           hr_colour source, bool keeps_chroma) {
    if (source == HR_COLOUR_GRAY) {
        HR_WHOLE_STRIP_FOR (n, i, span, length)
            v[0][n] = v[1][n] = v[2][n] = from[i];
        return;
    }
    hr_load_rgb_strip((int *)v, span, length, from, 1);
    if (source == HR_COLOUR_YCBCR)
        HR_WHOLE_STRIP_FOR (n, i, span, length) {
            int luma = 76309 * (v[0][n] - 16), cb = keeps_chroma ? v[1][n] - 128 : 0,
                cr = keeps_chroma ? v[2][n] - 128 : 0;
            v[0][n] = clamp_fixed(luma + 104597 * cr);
            v[1][n] = clamp_fixed(luma - 25675 * cb - 53279 * cr);
            v[2][n] = clamp_fixed(luma + 132201 * cb);
        }
}

/* Callers pass a constant for `colour`, so that each colour space gets its own loop. */
HR_INLINE void turn_rgb_into(strip_levels v, hr_row_span span, int length, hr_colour colour) {
    HR_WHOLE_STRIP_FOR (n, i, span, length) {
        int red = v[0][n], green = v[1][n], blue = v[2][n];
        for (int c = 0; c < 3; c++)
            v[c][n] = hr_channel_of(colour, c, red, green, blue);
    }
}

HR_INLINE void convert_span(const hr_colour_space_job *job, hr_row_span span) {
    const size_t from_step = job->from == HR_COLOUR_GRAY ? 1 : 3;
    const bool is_copy = job->from == job->to && from_step == 3;
    const hr_colour source = is_copy ? HR_COLOUR_RGB : job->from,
                    target = is_copy ? HR_COLOUR_RGB : job->to;
    const uint8_t *from = (const uint8_t *)job->base.input[0];
    uint8_t *to = (uint8_t *)job->base.output[0];
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        strip_levels v;
        load_as_rgb(v, span, length, from + first * from_step, source, target != HR_COLOUR_GRAY);
        if ((source == HR_COLOUR_BGR) != (target == HR_COLOUR_BGR))
            turn_rgb_into(v, span, length, HR_COLOUR_BGR);
        if (target == HR_COLOUR_YCBCR)
            turn_rgb_into(v, span, length, HR_COLOUR_YCBCR);
        if (target != HR_COLOUR_GRAY)
            hr_store_rgb_strip((int *)v, span, length, to + 3 * (size_t)first, 1);
        else
            HR_STRIP_FOR (n, i, span, 0, length)
                to[first + i] = (uint8_t)hr_gray_of(v[0][n], v[1][n], v[2][n]);
    }
}

HR_SPAN_PASS(hr_colour_space_pass, hr_colour_space_job, HR_ONE_ROW, convert_span);

#ifndef __CUDACC__
const hr_kernel hr_colour_space_kernel = {.job_size = sizeof(hr_colour_space_job),
                                          .passes = {&hr_colour_space_pass}};
#endif
