#include "kernels/reduce/match.h"

#include "kernels/convert.h"
#include "kernels/elementwise.h"

enum { MATCH_THREADS = 256 };

typedef struct corners {
    float left, top, right, bottom;
} corners;

/* Ties go to the last. */
typedef struct best_match {
    float overlap;
    int index;
} best_match;

typedef struct match_space {
    best_match best[MATCH_THREADS];
} match_space;

/* Intersection over union. */
HR_INLINE float overlap_of(corners a, corners b) {
    float width = (a.right < b.right ? a.right : b.right) - (a.left > b.left ? a.left : b.left);
    float height = (a.bottom < b.bottom ? a.bottom : b.bottom) - (a.top > b.top ? a.top : b.top);
    if (!(width > 0 && height > 0))
        return 0;
    float both = width * height;
    return both / ((a.right - a.left) * (a.bottom - a.top) +
                   (b.right - b.left) * (b.bottom - b.top) - both);
}

HR_INLINE best_match better_match(best_match a, float overlap, int index) {
    best_match b = {overlap, index};
    return overlap > a.overlap || (overlap == a.overlap && index > a.index) ? b : a;
}

HR_INLINE uint32_t count_matched_boxes(const hr_match_job *job) {
    return job->boxes;
}

/* The scratch memory gets each box's best anchor. */
HR_INLINE void find_best_anchor(const hr_match_job *job, uint32_t box, match_space *space) {
    const corners *anchors = (const corners *)job->base.constants,
                  own = ((const corners *)job->base.input[0])[box];
    HR_PARALLEL_FOR (thread, MATCH_THREADS) {
        best_match best = {-1, -1};
        for (uint32_t i = thread; i < job->count; i += MATCH_THREADS)
            best = better_match(best, overlap_of(own, anchors[i]), (int)i);
        space->best[thread] = best;
    }
    for (uint32_t half = MATCH_THREADS / 2; half; half /= 2) {
        hr_barrier();
        HR_PARALLEL_FOR (i, half)
            space->best[i] = better_match(space->best[i], space->best[i + half].overlap,
                                          space->best[i + half].index);
    }
    HR_PARALLEL_FOR (i, 1)
        ((int *)job->base.scratch)[box] = space->best[0].index;
}

HR_PASS(hr_best_anchor_pass, hr_match_job, match_space, MATCH_THREADS, count_matched_boxes,
        find_best_anchor);

/* The centre, then the size. */
HR_INLINE void centre_box(corners box, float *centred) {
    centred[0] = 0.5F * (box.left + box.right);
    centred[1] = 0.5F * (box.top + box.bottom);
    centred[2] = box.right - box.left;
    centred[3] = box.bottom - box.top;
}

HR_INLINE void encode_anchor(const hr_match_job *job, uint32_t index) {
    const corners *boxes = (const corners *)job->base.input[0],
                  anchor = ((const corners *)job->base.constants)[index];
    best_match best = {-1, -1};
    for (int i = 0; i < (int)job->boxes; i++)
        best = better_match(
            best,
            ((const int *)job->base.scratch)[i] == (int)index ? 2 : overlap_of(boxes[i], anchor),
            i);
    bool is_matched = best.overlap > job->least_overlap;
    float box[4], base[4], *encoded = (float *)job->base.output[0] + 4 * (size_t)index;
    centre_box(is_matched ? boxes[best.index] : anchor, box);
    centre_box(anchor, base);
    HR_UNROLL
    for (int k = 0; k < 4; k++) {
        encoded[k] = job->gives_offsets ? 0 : box[k];
        if (job->gives_offsets && is_matched)
            encoded[k] = ((k < 2 ? (box[k] - base[k]) / base[k % 2 + 2]
                                 : (float)log((double)(box[k] / base[k]))) -
                          job->means[k]) /
                         job->stds[k];
    }
    hr_store_integer(
        job->base.output[1], index, HR_INT32,
        is_matched ? hr_load_integer(job->base.input[1], (size_t)best.index, job->label_type) : 0);
}

HR_ELEMENTWISE_PASS(hr_encode_anchors_pass, hr_match_job, encode_anchor);

#ifndef __CUDACC__
static size_t match_scratch_bytes(const void *job) {
    return count_matched_boxes(job) * sizeof(int);
}

const hr_kernel hr_match_kernel = {
    .job_size = sizeof(hr_match_job),
    .passes = {&hr_best_anchor_pass, &hr_encode_anchors_pass},
    .scratch_bytes = match_scratch_bytes,
};
#endif
