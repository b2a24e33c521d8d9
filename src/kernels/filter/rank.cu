/* Values become keys: unsigned words in the same order, or in the opposite one for the least, so
 * that both extremes are the greatest key. The scratch memory has the keys of the image with its
 * border, and then the greatest of each column of a window. */
#include "kernels/filter/rank.h"

#include "kernels/spans.h"

HR_INLINE uint32_t load_key(const void *data, size_t index, hr_dtype dtype) {
    if (dtype == HR_UINT8)
        return ((const uint8_t *)data)[index];
    if (dtype != HR_FLOAT32)
        return ((const uint16_t *)data)[index] ^ (dtype == HR_INT16 ? 0x8000U : 0);
    uint32_t bits = ((const uint32_t *)data)[index];
    return bits >> 31 ? ~bits : bits | 0x80000000U;
}

HR_INLINE void store_key(void *data, size_t index, hr_dtype dtype, uint32_t key) {
    if (dtype == HR_UINT8)
        ((uint8_t *)data)[index] = (uint8_t)key;
    else if (dtype != HR_FLOAT32)
        ((uint16_t *)data)[index] = (uint16_t)(key ^ (dtype == HR_INT16 ? 0x8000U : 0));
    else
        ((uint32_t *)data)[index] = key >> 31 ? key & 0x7FFFFFFFU : ~key;
}

HR_INLINE uint32_t reversal(const hr_rank_job *job) {
    return job->rank == HR_RANK_LEAST ? ~0U : 0;
}

HR_INLINE int padded_height(const hr_rank_job *job) {
    return job->height + job->y_window - 1;
}

HR_INLINE hr_rows padded_rows(const hr_rank_job *job) {
    return hr_rows_of((uint32_t)(job->planes * padded_height(job)),
                      (uint32_t)((job->width + job->x_window - 1) * job->channels));
}

HR_INLINE uint32_t *key_row(const hr_rank_job *job, size_t row) {
    return (uint32_t *)job->base.scratch + row * padded_rows(job).length;
}

HR_INLINE void make_keys(const hr_rank_job *original, hr_row_span span) {
    const hr_rank_job job = *original;
    if (job.height < 1 || job.width < 1)
        return;
    const int plane = (int)span.row / padded_height(&job), length = job.width * job.channels;
    const int y =
        hr_border_index((int)span.row % padded_height(&job) - job.y_anchor, job.height, job.border);
    const size_t row = ((size_t)plane * job.height + hr_max(y, 0)) * length;
    const int margin = job.x_anchor * job.channels, left = hr_clamp(margin, span.begin, span.end);
    const int right = y < 0 ? left : hr_clamp(margin + length, left, span.end);
    uint32_t *__restrict__ keys = key_row(&job, span.row);
    HR_SPAN_FOR (i, span, left, right)
        keys[i] = load_key(job.base.input[0], row + (i - margin), job.dtype) ^ reversal(&job);
    HR_SPAN_FOR (i, span, span.begin, span.end - (right - left)) {
        int place = (int)(i < left ? i : i + (right - left));
        int x = hr_border_index(place / job.channels - job.x_anchor, job.width, job.border);
        keys[place] =
            (x | y) < 0
                ? 0
                : load_key(job.base.input[0],
                           row + (size_t)(x * job.channels + place % job.channels), job.dtype) ^
                      reversal(&job);
    }
}

HR_SPAN_PASS(hr_rank_keys_pass, hr_rank_job, padded_rows, make_keys);

HR_INLINE hr_rows ranked_rows(const hr_rank_job *job) {
    return hr_rows_of((uint32_t)(job->planes * job->height),
                      (uint32_t)(job->width * job->channels));
}

HR_INLINE hr_rows column_rows(const hr_rank_job *job) {
    return hr_rows_of(job->rank == HR_RANK_MEDIAN || !job->width ? 0 : ranked_rows(job).count,
                      padded_rows(job).length);
}

/* The first row of keys under the window of an output row. */
HR_INLINE const uint32_t *window_top(const hr_rank_job *job, uint32_t row) {
    return key_row(job, row + row / (uint32_t)job->height * (uint32_t)(job->y_window - 1));
}

HR_INLINE uint32_t greater(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

HR_INLINE uint32_t lesser(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

HR_INLINE uint32_t middle_of(uint32_t a, uint32_t b, uint32_t c) {
    return greater(lesser(a, b), lesser(greater(a, b), c));
}

HR_INLINE void find_greatest(uint32_t *__restrict__ found, hr_row_span span, int length,
                             const uint32_t *keys, int count, size_t step) {
    HR_STRIP_FOR (item, i, span, 0, length)
        found[item] = keys[i];
    for (int k = 1; k < count; k++)
        HR_STRIP_FOR (item, i, span, 0, length)
            found[item] = greater(found[item], keys[k * step + i]);
}

HR_INLINE void rank_columns(const hr_rank_job *job, hr_row_span span) {
    uint32_t *row = key_row(job, (size_t)padded_rows(job).count + span.row);
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        uint32_t found[HR_STRIP_ITEMS];
        find_greatest(found, span, length, window_top(job, span.row) + first, job->y_window,
                      padded_rows(job).length);
        HR_STRIP_FOR (item, i, span, 0, length)
            row[first + i] = found[item];
    }
}

HR_SPAN_PASS(hr_rank_columns_pass, hr_rank_job, column_rows, rank_columns);

/* The median of nine is the middle of the columns' greatest least, middle middle and least
 * greatest. */
HR_INLINE void find_median_of_nine(uint32_t *__restrict__ found, hr_row_span span, int length,
                                   const uint32_t *keys, size_t across, size_t down) {
    HR_STRIP_FOR (item, i, span, 0, length) {
        uint32_t low = 0, high = ~0U, middles[3];
        HR_UNROLL
        for (size_t k = 0; k < 3; k++) {
            const uint32_t *top = keys + i + k * across, a = top[0], b = top[down],
                           c = top[2 * down];
            low = greater(low, lesser(lesser(a, b), c));
            high = lesser(high, greater(greater(a, b), c));
            middles[k] = middle_of(a, b, c);
        }
        found[item] = middle_of(low, middle_of(middles[0], middles[1], middles[2]), high);
    }
}

/* Finds the median a bit at a time, from the top: it is the greatest key with no more than half of
 * the window below it. */
HR_INLINE void find_median(uint32_t *__restrict__ found, hr_row_span span, int length,
                           const hr_rank_job *job, const uint32_t *keys) {
    const size_t across = (size_t)job->channels, down = padded_rows(job).length;
    const int half = job->y_window * job->x_window / 2;
    if (job->y_window == 3 && job->x_window == 3) {
        find_median_of_nine(found, span, length, keys, across, down);
        return;
    }
    HR_STRIP_FOR (item, i, span, 0, length)
        found[item] = 0;
    for (uint32_t bit = 1U << (8 * hr_dtype_size(job->dtype) - 1); bit; bit /= 2) {
        int below[HR_STRIP_ITEMS];
        HR_STRIP_FOR (item, i, span, 0, length)
            below[item] = 0;
        for (int j = 0; j < job->y_window; j++)
            for (int k = 0; k < job->x_window; k++)
                HR_STRIP_FOR (item, i, span, 0, length)
                    below[item] += keys[j * down + k * across + i] < (found[item] | bit);
        HR_STRIP_FOR (item, i, span, 0, length)
            found[item] |= below[item] <= half ? bit : 0;
    }
}

HR_INLINE void rank_span(const hr_rank_job *original, hr_row_span span) {
    const hr_rank_job job = *original;
    const size_t row = (size_t)span.row * ranked_rows(&job).length;
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        uint32_t found[HR_STRIP_ITEMS];
        if (job.rank == HR_RANK_MEDIAN)
            find_median(found, span, length, &job, window_top(&job, span.row) + first);
        else
            find_greatest(found, span, length,
                          key_row(&job, (size_t)padded_rows(&job).count + span.row) + first,
                          job.x_window, (size_t)job.channels);
        HR_STRIP_FOR (item, i, span, 0, length)
            store_key(job.base.output[0], row + first + i, job.dtype, found[item] ^ reversal(&job));
    }
}

HR_SPAN_PASS(hr_rank_pass, hr_rank_job, ranked_rows, rank_span);

#ifndef __CUDACC__
static size_t rank_scratch_bytes(const void *job) {
    return ((size_t)padded_rows(job).count + column_rows(job).count) * padded_rows(job).length *
           sizeof(uint32_t);
}

const hr_kernel hr_rank_kernel = {
    .job_size = sizeof(hr_rank_job),
    .passes = {&hr_rank_keys_pass, &hr_rank_columns_pass, &hr_rank_pass},
    .scratch_bytes = rank_scratch_bytes,
};
#endif
