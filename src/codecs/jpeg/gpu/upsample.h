/* Upsampling a component's plane a quad at a time. A quad is four pixels of a row, from a column
 * that is a multiple of four. */
#pragma once

#include "codecs/jpeg/scratch.h"

enum { QUAD = 4 };

typedef struct plane {
    const uint8_t *samples;
    int stride, origin; /* sample (y, x) is at origin + y * stride + x */
    int last_x, last_y, x_ratio, y_ratio;
    hr_jpeg_upsampling upsampling;
} plane;

HR_INLINE plane plane_of(const hr_jpeg_job *job, int component) {
    const hr_jpeg_component *c = &job->components[hr_min(component, job->output_components - 1)];
    int stride = (int)jpeg_plane_stride(c);
    plane p = {(const uint8_t *)job->base.scratch + c->plane_at,
               stride,
               -8 * (c->blocks.top * stride + c->blocks.left),
               c->width - 1,
               c->height - 1,
               c->x_ratio,
               c->y_ratio,
               c->upsampling};
    return p;
}

HR_INLINE const uint8_t *sample_address(const plane *p, int y, int x) {
    return p->samples + (p->origin + y * p->stride + x);
}

HR_INLINE int sample_at(const plane *p, int y, int x) {
    return *sample_address(p, y, x);
}

/* The samples around a quad, blended down a column if the plane is smoothed that way too. */
HR_INLINE void load_around_quad(const plane *p, int y, int x, int around[QUAD]) {
    HR_UNROLL
    for (int i = 0; i < QUAD; i++) {
        const int column = hr_clamp(x / 2 - 1 + i, 0, p->last_x);
        around[i] = p->upsampling == HR_JPEG_SMOOTH_X
                        ? sample_at(p, y, column)
                        : 3 * sample_at(p, y >> 1, column) +
                              sample_at(p, jpeg_neighbour(y, p->last_y), column);
    }
}

HR_INLINE void upsample_quad(const plane *p, int y, int x, int values[QUAD]) {
    if (p->upsampling == HR_JPEG_FULL_SIZE) {
        const uint32_t word = hr_load_word((const uint32_t *)sample_address(p, y, x));
        HR_UNROLL
        for (int i = 0; i < QUAD; i++)
            values[i] = (int)(word >> 8 * i & 255);
    } else if (p->upsampling == HR_JPEG_SMOOTH_XY || p->upsampling == HR_JPEG_SMOOTH_X) {
        int around[QUAD];
        load_around_quad(p, y, x, around);
        HR_UNROLL
        for (int i = 0; i < QUAD; i++) {
            const int sum = 3 * around[1 + i / 2] + around[i / 2 + i % 2 * 2];
            values[i] =
                p->upsampling == HR_JPEG_SMOOTH_X ? (sum + 1 + i % 2) >> 2 : (sum + 8 - i % 2) >> 4;
        }
    } else {
        HR_UNROLL
        for (int i = 0; i < QUAD; i++)
            values[i] = p->upsampling == HR_JPEG_REPEAT
                            ? sample_at(p, y / p->y_ratio, (x + i) / p->x_ratio)
                            : (3 * sample_at(p, y >> 1, x + i) +
                               sample_at(p, jpeg_neighbour(y, p->last_y), x + i) + 1 + (y & 1)) >>
                                  2;
    }
}
