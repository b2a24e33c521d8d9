/* Pass 3: undo the filters in place, with a thread block for each file.
 *
 * A byte depends on those to its left and above it, so the work moves as a diagonal wave: in each
 * step, a row takes the run of pixels that the row above it took in the step before. The bytes of a
 * pixel do not depend on each other, so each has a thread. */
#include "codecs/image/png/filters.h"
#include "codecs/image/png/gpu/job.h"

enum { UNFILTER_THREADS = 512, UNFILTER_RUN = 8 /* pixels */ };

typedef struct unfilter_space {
    uint32_t has_bad_filter;
    uint32_t rows_above; /* the region, that it depends on */
} unfilter_space;

HR_INLINE int predict_png_byte(int filter, int left, int up, int corner) {
    const int threshold = 3 * corner - up - left, low = hr_min(left, up), high = hr_max(left, up);
    const int paeth = threshold <= low    ? high
                      : high <= threshold ? low
                                          : corner; /* see filters.c */
    return filter == HR_PNG_PAETH     ? paeth
           : filter == HR_PNG_AVERAGE ? (left + up) / 2
           : filter == HR_PNG_UP      ? up
           : filter == HR_PNG_SUB     ? left
                                      : 0;
}

/* Restores every `step`th byte of `row` from `first` on, as far as a run or `end` goes. All the
 * loads come first, so that they wait together. */
HR_INLINE void unfilter_run(uint8_t *row, const uint8_t *above, int first, int end, int step) {
    const int filter = row[-1];
    int own[UNFILTER_RUN], up[UNFILTER_RUN];
    int left = first >= step ? row[first - step] : 0;
    int corner = first >= step && above ? above[first - step] : 0;
    HR_UNROLL
    for (int i = 0; i < UNFILTER_RUN; i++) {
        const int x = first + i * step;
        own[i] = x < end ? row[x] : 0;
        up[i] = x < end && above ? above[x] : 0;
    }
    HR_UNROLL
    for (int i = 0; i < UNFILTER_RUN; i++) {
        left = (own[i] + predict_png_byte(filter, left, up[i], corner)) & 255;
        corner = up[i];
        if (first + i * step < end)
            row[first + i * step] = (uint8_t)left;
    }
}

HR_INLINE void unfilter_rows(const hr_png_job *job, int top) {
    const int pixel_bits = job->samples * job->depth, step = (pixel_bits + 7) / 8;
    const int end = (int)(((int64_t)job->target.region.right * pixel_bits + 7) / 8);
    const int rows = job->target.region.bottom - top,
              runs = (int)hr_divide_up((uint32_t)end, (uint32_t)(UNFILTER_RUN * step));
    const size_t stride = job->stride;
    uint8_t *const first_row = hr_png_filtered(job) + (size_t)top * stride + 1;
    for (int wave = 0; wave < rows + runs - 1; wave++) {
        const int begin = hr_max(wave - runs + 1, 0), count = hr_min(wave + 1, rows) - begin;
        HR_PARALLEL_FOR (i, count * step) {
            const int y = begin + (int)i / step;
            uint8_t *row = first_row + (size_t)y * stride;
            unfilter_run(row, y ? row - stride : NULL,
                         (wave - y) * UNFILTER_RUN * step + (int)i % step, end, step);
        }
        hr_barrier();
    }
}

HR_INLINE void unfilter_png(const hr_png_job *job, uint32_t block, unfilter_space *space) {
    const uint32_t top = (uint32_t)job->target.region.top;
    const bool is_inflated = hr_png_progress_of(job)->is_sound;
    HR_PARALLEL_FOR (i, 1) {
        space->has_bad_filter = 0;
        space->rows_above = top;
    }
    hr_barrier();
    HR_PARALLEL_FOR (y, is_inflated ? job->rows : 0) {
        const int filter = hr_png_filtered(job)[(size_t)y * job->stride];
        if (filter > HR_PNG_PAETH)
            hr_atomic_or(&space->has_bad_filter, 1);
        if (y <= top && !hr_png_filter_looks_up((hr_png_filter)filter))
            hr_atomic_min(&space->rows_above, top - y);
    }
    hr_barrier();
    const bool is_sound = is_inflated && !space->has_bad_filter;
    HR_PARALLEL_FOR (i, 1)
        *(uint32_t *)job->base.output[1] = hr_png_progress_of(job)->is_sound = is_sound;
    if (is_sound)
        unfilter_rows(job, (int)(top - space->rows_above));
}

HR_PASS(hr_png_unfilter_pass, hr_png_job, unfilter_space, UNFILTER_THREADS, hr_png_one_block,
        unfilter_png);
