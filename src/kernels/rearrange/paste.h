/* The kernel behind slicing, padding, pasting and erasing: boxes laid over a filled canvas, the
 * later ones on top. Each output element is written once. */
#pragma once

#include "kernels/border.h"
#include "kernels/kernel.h"
#include "tensor/dtype.h"

typedef struct hr_piece {
    bool is_fill;
    const void *data; /* NULL for the job's first input */
    int32_t first;    /* the element that is shown at `begin` */
    int32_t begin[HR_MAX_DIMENSIONS], end[HR_MAX_DIMENSIONS]; /* on the canvas */
    int32_t strides[HR_MAX_DIMENSIONS];                       /* the last is taken to be 1 */
} hr_piece;

/* The job's constants are each channel's fill value in the output's type, and then the pieces. */
typedef struct hr_paste_job {
    hr_job base;
    uint32_t count;
    hr_dtype from, to;
    int ndim, piece_count;
    uint32_t pieces_at;
    uint32_t extents[HR_MAX_DIMENSIONS];
    /* The fill's channel changes every `channel_stride` elements, which is 1 or whole rows. */
    uint32_t channels, channel_stride;
    /* In place of a fill, `border` continues the one piece, which is not clipped to the canvas. On
     * the last axis, its bounds count units of its last stride. */
    bool extends;
    hr_border border;
} hr_paste_job;

HR_INLINE hr_piece *hr_pieces_of(const hr_paste_job *job) {
    return (hr_piece *)((const char *)job->base.constants + job->pieces_at);
}

#ifndef __CUDACC__
extern const hr_kernel hr_paste_kernel;
#endif
