/* The GPU's fast passes for the usual image job: gray or interleaved RGB bytes, with no padding. */
#include "kernels/block.h"
#include "kernels/image/resample.h"
#include "kernels/image/row_target.h"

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

/* A block makes a tile of the output, a band of rows at a time. It filters the columns under the
 * band into shared memory, and then each thread filters along all the rows for one output column.
 *
 * Reading shared memory would be the limit, so a word there holds the sums of a pair of rows, each
 * made positive by SUM_BIAS. They fit, since no filter's positive weights add up to 2. */
enum {
    BAND_ROWS = 8,
    BAND_PAIRS = BAND_ROWS / 2,
    TILE_ROWS = 2 * BAND_ROWS,
    BAND_THREADS = BAND_PAIRS * HR_WARP_SIZE, /* a warp for each pair of rows */
    STEP = 8,                                 /* bytes that a thread loads at once */
    LEAP = HR_WARP_SIZE * STEP,
    STEPS = 2, /* loads that a thread has in flight, LEAP bytes apart */
    SUM_BIAS = 1 << 15,
};

typedef struct __attribute__((aligned(16))) step_sums {
    uint32_t words[STEP];
} step_sums;

typedef struct band_space {
    step_sums pairs[BAND_PAIRS][HR_IMAGE_BAND_SUMS / STEP];
} band_space;

/* Where the taps of an output row start, as a byte's offset from an aligned address. */
typedef struct row_taps {
    uint32_t offset;
    const uint32_t *weight_pairs;
} row_taps;

HR_INLINE row_taps taps_of_row(const hr_image_job *job, int y, uint32_t offset) {
    const hr_taps taps = hr_y_taps(job);
    y = hr_min(y, job->output.height - 1);
    row_taps row = {offset + (uint32_t)(taps.first[y] * job->input.row_stride),
                    (const uint32_t *)taps.weights + (uint32_t)(y * taps.stride / 2)};
    return row;
}

HR_INLINE void add_two_taps(int sums[STEPS][STEP], const uint32_t *input, uint32_t upper,
                            uint32_t lower, uint32_t weights) {
    HR_UNROLL
    for (int s = 0; s < STEPS; s++, input += LEAP / 4) {
        uint64_t a = hr_load_from_words(input, upper), b = hr_load_from_words(input, lower);
        hr_add_weighted_bytes(sums[s], weights, (uint32_t)a, (uint32_t)b);
        hr_add_weighted_bytes(sums[s] + 4, weights, (uint32_t)(a >> 32), (uint32_t)(b >> 32));
    }
}

/* Filters one thread's share of the `count` bytes from `left` on, for output rows `y` and `y` + 1.
 * Taps are taken in pairs; with an odd count, the last pair reads one row twice, with a second
 * weight of zero. The last step may read LEAP bytes past the image, into its block's slack. */
HR_INLINE void filter_columns(const hr_image_job *job, int y, int left, int count, int thread,
                              step_sums *to) {
    const uint32_t stride = (uint32_t)job->input.row_stride, taps = (uint32_t)job->y.taps;
    const uint32_t misalignment = (uint32_t)(uintptr_t)job->base.input[0] % 4;
    const uint32_t *input = (const uint32_t *)((const char *)job->base.input[0] - misalignment);
    const row_taps rows[2] = {taps_of_row(job, y, misalignment + (uint32_t)left),
                              taps_of_row(job, y + 1, misalignment + (uint32_t)left)};
    for (int at = thread * STEP; at < count; at += STEPS * LEAP) {
        int sums[2][STEPS][STEP];
        HR_UNROLL
        for (int i = 0; i < STEPS * STEP; i++)
            sums[0][i / STEP][i % STEP] = sums[1][i / STEP][i % STEP] =
                (SUM_BIAS << HR_COLUMN_SHIFT) + (1 << (HR_COLUMN_SHIFT - 1));
        uint32_t upper = (uint32_t)at, pair = 0;
        HR_ROLLED
        do {
            uint32_t lower = 2 * pair + 1 < taps ? upper + stride : upper;
            HR_UNROLL
            for (int r = 0; r < 2; r++)
                add_two_taps(sums[r], input, rows[r].offset + upper, rows[r].offset + lower,
                             rows[r].weight_pairs[pair]);
            upper += 2 * stride;
        } while (2 * ++pair < taps);
        HR_UNROLL
        for (int s = 0; s < STEPS; s++) {
            step_sums packed;
            HR_UNROLL
            for (int i = 0; i < STEP; i++) /* taking the middle bytes shifts by HR_COLUMN_SHIFT */
                packed.words[i] =
                    hr_pack_middle_bytes((uint32_t)sums[0][s][i], (uint32_t)sums[1][s][i]);
            to[at / STEP + s * HR_WARP_SIZE] = packed;
        }
    }
}

typedef struct band_column {
    uint32_t levels[BAND_ROWS][3];
} band_column;

/* Each word packs two rows' values, so a weighted sum of whole words is the first row's sum plus
 * the second's shifted up. The weights add up to one, so the bias can be subtracted in advance. */
HR_INLINE band_column filter_rows(const uint32_t *under, const int16_t *weights, int taps,
                                  int channels) {
    const uint32_t start = (1U << (HR_ROW_SHIFT - 1)) - ((uint32_t)SUM_BIAS << HR_WEIGHT_BITS);
    uint32_t whole[BAND_PAIRS][3], second[BAND_PAIRS][3];
    HR_UNROLL
    for (int i = 0; i < BAND_PAIRS * 3; i++) {
        whole[i / 3][i % 3] = start + (start << 16);
        second[i / 3][i % 3] = start;
    }
    HR_ROLLED
    for (int k = 0; k < taps; k++, under += channels) {
        uint32_t weight = (uint32_t)weights[k];
        HR_UNROLL
        for (int i = 0; i < BAND_PAIRS * channels; i++) {
            int pair = i / channels, c = i % channels;
            uint32_t word = under[pair * HR_IMAGE_BAND_SUMS + c];
            whole[pair][c] += weight * word;
            second[pair][c] += weight * (word >> 16);
        }
    }
    band_column column;
    HR_UNROLL
    for (int i = 0; i < BAND_ROWS * channels; i++) {
        int row = i / channels, pair = row / 2, c = i % channels;
        uint32_t sum = row % 2 ? second[pair][c] : whole[pair][c] - (second[pair][c] << 16);
        column.levels[row][c] = (uint32_t)hr_clamp_to_byte((int)sum >> HR_ROW_SHIFT);
    }
    return column;
}

/* `dtype` is a constant. */
HR_INLINE void store_reals(const row_target *t, uint32_t at, uint32_t row_stride,
                           const band_column *column, int channels, hr_dtype dtype) {
    HR_UNROLL
    for (int i = 0; i < BAND_ROWS * channels; i++) {
        uint32_t row = (uint32_t)(i / channels), c = (uint32_t)(i % channels);
        hr_store_float(t->output, (size_t)(at + c * t->channel_stride) + (size_t)row * row_stride,
                       dtype, normalized(t, column->levels[row][c], (int)c));
    }
}

/* A whole band of the usual types is stored without a test for each value. */
HR_INLINE void store_column(const hr_image_job *job, int top, int x, const band_column *column,
                            int channels) {
    row_target t = target_of_row(job, top);
    const uint32_t row_stride = (uint32_t)job->output.row_stride;
    const uint32_t at = t.first + (uint32_t)x * t.pixel_stride;
    const int rows = job->output.height - top;
    if (rows >= BAND_ROWS && t.keeps_bytes && (channels == 1 || t.channel_stride == 1)) {
        HR_UNROLL
        for (int i = 0; i < BAND_ROWS * channels; i++) {
            uint32_t row = (uint32_t)(i / channels), c = (uint32_t)(i % channels);
            ((uint8_t *)t.output + at + (size_t)row * row_stride)[c] =
                (uint8_t)column->levels[row][c];
        }
    } else if (rows >= BAND_ROWS && t.dtype == HR_FLOAT32) {
        store_reals(&t, at, row_stride, column, channels, HR_FLOAT32);
    } else if (rows >= BAND_ROWS && t.dtype == HR_FLOAT16) {
        store_reals(&t, at, row_stride, column, channels, HR_FLOAT16);
    } else if (rows >= BAND_ROWS && t.dtype == HR_BFLOAT16) {
        store_reals(&t, at, row_stride, column, channels, HR_BFLOAT16);
    } else {
        HR_UNROLL
        for (int row = 0; row < BAND_ROWS; row++, t.first += row_stride)
            if (row < rows)
                store_levels(&t, x, column->levels[row], channels);
    }
}

HR_INLINE void make_column(const hr_image_job *job, const band_space *space, int top, int x,
                           int left, int channels) {
    const hr_taps taps = hr_x_taps(job);
    band_column column = filter_rows(
        (const uint32_t *)space + (ptrdiff_t)(taps.first[x] - left) * channels,
        (const int16_t *)taps.weights + (uint32_t)(x * taps.stride), job->x.taps, channels);
    store_column(job, top, x, &column, channels);
}

HR_INLINE uint32_t tiles_across(const hr_image_job *job) {
    return hr_divide_up((uint32_t)job->output.width, (uint32_t)hr_image_band_width(job));
}

HR_INLINE uint32_t count_tiles(const hr_image_job *job) {
    if (hr_image_method_of(job) != HR_IMAGE_BYTE_BANDS)
        return 0;
    return tiles_across(job) * hr_divide_up((uint32_t)job->output.height, TILE_ROWS);
}

HR_INLINE hr_rect place_tile(const hr_image_job *job, uint32_t index) {
    hr_rect tile = {(int)index * TILE_ROWS, 0, 0, job->output.width};
    uint32_t across = tiles_across(job);
    if (across > 1) {
        uint32_t width = hr_divide_up((uint32_t)job->output.width, across);
        tile.top = (int)(index / across * TILE_ROWS);
        tile.left = (int)(index % across * width);
        tile.right = hr_min(tile.left + (int)width, tile.right);
    }
    tile.bottom = hr_min(tile.top + TILE_ROWS, job->output.height);
    return tile;
}

HR_INLINE void make_tile(const hr_image_job *__restrict__ job, uint32_t index, band_space *space) {
    const hr_rect tile = place_tile(job, index);
    if (tile.left >= tile.right)
        return;
    const int32_t *firsts = hr_x_taps(job).first;
    const int a = firsts[tile.left], b = firsts[tile.right - 1], channels = job->input.channels;
    const int left = hr_min(a, b), count = (hr_max(a, b) + job->x.taps - left) * channels;
    HR_ROLLED
    for (int top = tile.top; top < tile.bottom; top += BAND_ROWS) {
        if (top > tile.top)
            hr_barrier();
        HR_PARALLEL_FOR (i, BAND_THREADS)
            filter_columns(job, top + 2 * (int)(i / HR_WARP_SIZE), left * channels, count,
                           (int)(i % HR_WARP_SIZE), space->pairs[i / HR_WARP_SIZE]);
        hr_barrier();
        HR_PARALLEL_FOR (i, tile.right - tile.left) {
            if (channels == 3)
                make_column(job, space, top, tile.left + (int)i, left, 3);
            else
                make_column(job, space, top, tile.left + (int)i, left, 1);
        }
    }
}

HR_WIDE_PASS(hr_image_bands_pass, hr_image_job, band_space, BAND_THREADS, 96, count_tiles,
             make_tile);
