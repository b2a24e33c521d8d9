/* The GPU's way through the usual image job: gray or interleaved RGB bytes, with no padding. */
#include "kernels/block.h"
#include "kernels/resample.h"
#include "kernels/strips.h"

/* A copy of what storing a row needs, which the stores cannot alias. */
typedef struct row_target {
    void *output;
    uint32_t first, pixel_stride, channel_stride;
    hr_dtype dtype;
    bool keeps_bytes;
    float multiplier[3], offset[3];
} row_target;

HR_INLINE row_target target_of_row(const hr_image_job *job, int y) {
    const hr_image_view *view = &job->output;
    row_target t = {job->base.output[0],
                    (uint32_t)(y * view->row_stride),
                    (uint32_t)view->pixel_stride,
                    (uint32_t)view->channel_stride,
                    view->dtype,
                    view->dtype == HR_UINT8 && !job->normalizes};
    HR_UNROLL
    for (int c = 0; c < 3; c++) {
        t.multiplier[c] = job->normalizes ? job->multiplier[c] : 1;
        t.offset[c] = job->normalizes ? job->offset[c] : 0;
    }
    return t;
}

/* Here and below, `channels` is a constant. */
HR_INLINE void store_levels(const row_target *t, int x, const uint32_t *levels, int channels) {
    uint32_t at = t->first + (uint32_t)x * t->pixel_stride;
    HR_UNROLL
    for (int c = 0; c < channels; c++, at += t->channel_stride) {
        if (t->keeps_bytes)
            ((uint8_t *)t->output)[at] = (uint8_t)levels[c];
        else
            hr_store_value(t->output, at, t->dtype,
                           hr_float_of_byte(levels[c]) * t->multiplier[c] + t->offset[c]);
    }
}

HR_INLINE hr_rows window_rows(const hr_image_job *job) {
    bool applies = hr_image_method_of(job) == HR_IMAGE_BYTE_WINDOW;
    return hr_rows_of(applies ? (uint32_t)job->output.height : 0, (uint32_t)job->output.width);
}

HR_INLINE void show_window_as(const hr_image_job *job, hr_row_span span, int channels) {
    const row_target target = target_of_row(job, (int)span.row);
    const int step = job->x.step * channels;
    const uint8_t *row =
        (const uint8_t *)job->base.input[0] +
        (uint32_t)((job->y.start + job->y.step * (int)span.row) * job->input.row_stride +
                   job->x.start * channels);
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        uint32_t levels[HR_STRIP_ITEMS][3];
        HR_STRIP_FOR (item, i, span, 0, length)
            for (int c = 0; c < channels; c++)
                levels[item][c] = row[(first + i) * step + c];
        HR_STRIP_FOR (item, i, span, 0, length)
            store_levels(&target, first + (int)i, levels[item], channels);
    }
}

HR_INLINE void show_window(const hr_image_job *job, hr_row_span span) {
    if (job->input.channels == 3)
        show_window_as(job, span, 3);
    else
        show_window_as(job, span, 1);
}

HR_SPAN_PASS(hr_image_window_pass, hr_image_job, window_rows, show_window);

/* A block makes a band of output rows, a warp for each. It filters the columns under the row into
 * shared memory, eight bytes to a thread, and then filters along that. */
enum { BAND_ROWS = 8, BAND_LANES = 32, BAND_THREADS = BAND_ROWS * BAND_LANES, BAND_STEP = 8 };

typedef struct __attribute__((aligned(16))) column_sums {
    uint32_t pairs[BAND_STEP / 2]; /* of int16 */
} column_sums;

typedef struct band_space {
    column_sums rows[BAND_ROWS][HR_IMAGE_BAND_SUMS / BAND_STEP + 1];
} band_space;

HR_INLINE uint32_t bands_across(const hr_image_job *job) {
    return hr_divide_up((uint32_t)job->output.width, (uint32_t)hr_image_band_width(job));
}

HR_INLINE uint32_t count_bands(const hr_image_job *job) {
    if (hr_image_method_of(job) != HR_IMAGE_BYTE_BANDS)
        return 0;
    return bands_across(job) * hr_divide_up((uint32_t)job->output.height, BAND_ROWS);
}

/* The weight after an odd number of taps is zero, so that pair repeats its row. */
HR_INLINE column_sums filter_eight_columns(const uint8_t *rows, uint32_t row_stride,
                                           const uint32_t *weight_pairs, int taps) {
    int sums[BAND_STEP];
    HR_UNROLL
    for (int i = 0; i < BAND_STEP; i++)
        sums[i] = 1 << (HR_COLUMN_SHIFT - 1);
    HR_ROLLED
    for (int k = 0; k < taps; k += 2, rows += 2 * (size_t)row_stride) {
        uint32_t weights = weight_pairs[k / 2];
        uint64_t upper = hr_load_unaligned(rows),
                 lower = hr_load_unaligned(k + 1 < taps ? rows + row_stride : rows);
        hr_add_weighted_bytes(sums, weights, (uint32_t)upper, (uint32_t)lower);
        hr_add_weighted_bytes(sums + 4, weights, (uint32_t)(upper >> 32), (uint32_t)(lower >> 32));
    }
    column_sums result;
    HR_UNROLL
    for (int i = 0; i < BAND_STEP; i += 2)
        result.pairs[i / 2] =
            hr_pack_shorts(sums[i] >> HR_COLUMN_SHIFT, sums[i + 1] >> HR_COLUMN_SHIFT);
    return result;
}

HR_INLINE void filter_band_row(const hr_image_job *job, const int16_t *sums, int y, int first,
                               int past, int left, int channels) {
    const row_target target = target_of_row(job, y);
    const hr_taps taps = hr_x_taps(job);
    for (int x = first; x < past; x += BAND_LANES) {
        const int16_t *under = sums + (ptrdiff_t)(taps.first[x] - left) * channels;
        const uint32_t *pairs = (const uint32_t *)taps.weights + (uint32_t)(x * taps.stride / 2);
        int totals[3] = {0, 0, 0};
        HR_ROLLED
        for (int k = 0; k < taps.stride / 2; k++, under += 2 * (ptrdiff_t)channels) {
            int near = (int16_t)pairs[k], far = (int16_t)(pairs[k] >> 16);
            HR_UNROLL
            for (int c = 0; c < channels; c++)
                totals[c] += near * under[c] + far * under[channels + c];
        }
        uint32_t levels[3];
        HR_UNROLL
        for (int c = 0; c < channels; c++)
            levels[c] = (uint32_t)hr_round_row_sum(totals[c]);
        store_levels(&target, x, levels, channels);
    }
}

HR_INLINE void make_band(const hr_image_job *job, uint32_t band, band_space *space) {
    uint32_t across = bands_across(job), width = hr_divide_up((uint32_t)job->output.width, across);
    int top = (int)(band / across * BAND_ROWS), first = (int)(band % across * width);
    int past = hr_min(first + (int)width, job->output.width), channels = job->input.channels;
    if (first >= past)
        return;
    const hr_taps x_taps = hr_x_taps(job), y_taps = hr_y_taps(job);
    int a = x_taps.first[first], b = x_taps.first[past - 1], left = hr_min(a, b);
    int count = (hr_max(a, b) + job->x.taps - left) * channels;
    int threads = hr_min(job->output.height - top, BAND_ROWS) * BAND_LANES;
    HR_PARALLEL_FOR (i, threads) {
        int y = top + (int)(i / BAND_LANES);
        const uint8_t *rows = (const uint8_t *)job->base.input[0] +
                              (uint32_t)(y_taps.first[y] * job->input.row_stride + left * channels);
        for (int at = (int)(i % BAND_LANES) * BAND_STEP; at < count; at += BAND_LANES * BAND_STEP)
            space->rows[i / BAND_LANES][at / BAND_STEP] = filter_eight_columns(
                rows + at, (uint32_t)job->input.row_stride,
                (const uint32_t *)y_taps.weights + (uint32_t)(y * y_taps.stride / 2), job->y.taps);
    }
    hr_barrier();
    HR_PARALLEL_FOR (i, threads) {
        const int16_t *sums = (const int16_t *)space->rows[i / BAND_LANES];
        int y = top + (int)(i / BAND_LANES), x = first + (int)(i % BAND_LANES);
        if (channels == 3)
            filter_band_row(job, sums, y, x, past, left, 3);
        else
            filter_band_row(job, sums, y, x, past, left, 1);
    }
}

HR_WIDE_PASS(hr_image_bands_pass, hr_image_job, band_space, BAND_THREADS, 48, count_bands,
             make_band);
