/* The GPU's passes for gray or interleaved RGB bytes in Pillow's arithmetic. The first filters the
 * rows that the job reads into scratch memory, a word for each pixel, and the second the columns.
 */
#include "kernels/image/pillow_resample.h"
#include "kernels/image/row_target.h"

/* A thread filters one place in this many rows, which share its weights. */
enum { PILLOW_ROWS_A_THREAD = 4, PILLOW_THREADS = 256 };

HR_INLINE uint32_t *filtered_words(const hr_image_job *job) {
    return (uint32_t *)(job->base.scratch + hr_all_taps_bytes(job));
}

HR_INLINE int top_filtered_row(const hr_image_job *job) {
    const int32_t *first = hr_y_taps(job).first;
    return hr_min(first[0], first[job->output.height - 1]);
}

/* Callers pass a constant for `channels`. */
HR_INLINE void filter_place_in_rows(const hr_image_job *job, int row, int x, int channels) {
    const hr_taps taps = hr_x_taps(job);
    const int32_t *weights = hr_pillow_weights(taps, x), *first = hr_y_taps(job).first;
    const int top = top_filtered_row(job), count = job->x.taps;
    const int rows = hr_max(first[0], first[job->output.height - 1]) + job->y.taps - top;
    if (row >= rows)
        return;
    const uint8_t *under[PILLOW_ROWS_A_THREAD];
    int sums[PILLOW_ROWS_A_THREAD][3] = {{0}};
    HR_UNROLL
    for (int i = 0; i < PILLOW_ROWS_A_THREAD; i++)
        under[i] = (const uint8_t *)job->base.input[0] +
                   (uint32_t)((top + hr_min(row + i, rows - 1)) * job->input.row_stride +
                              taps.first[x] * channels);
    HR_ROLLED
    for (int k = 0; k < count; k++) {
        const int weight = weights[k];
        HR_UNROLL
        for (int i = 0; i < PILLOW_ROWS_A_THREAD * channels; i++)
            sums[i / channels][i % channels] +=
                weight * under[i / channels][k * channels + i % channels];
    }
    const size_t width = (size_t)job->output.width;
    uint32_t *to = filtered_words(job) + (size_t)row * width + x;
    HR_UNROLL
    for (int i = 0; i < PILLOW_ROWS_A_THREAD; i++) {
        uint32_t word = 0;
        for (int c = 0; c < channels; c++)
            word |= (uint32_t)hr_pillow_round(sums[i][c]) << 8 * c;
        if (row + i < rows)
            to[i * width] = word;
    }
}

/* A block takes a warp's width of columns, and a group of rows for each of its warps. */
HR_INLINE uint32_t pillow_blocks_across(const hr_image_job *job) {
    return hr_divide_up((uint32_t)job->output.width, HR_WARP_SIZE);
}

enum { PILLOW_BLOCK_ROWS = PILLOW_ROWS_A_THREAD * PILLOW_THREADS / HR_WARP_SIZE };

HR_INLINE uint32_t count_pillow_row_blocks(const hr_image_job *job) {
    if (hr_image_method_of(job) != HR_IMAGE_PILLOW_BYTES || !job->output.height)
        return 0;
    int top, bottom;
    hr_pillow_span(&job->y, job->input.height, &top, &bottom);
    return pillow_blocks_across(job) * hr_divide_up((uint32_t)(bottom - top), PILLOW_BLOCK_ROWS);
}

HR_INLINE void filter_pillow_block(const hr_image_job *__restrict__ job, uint32_t block,
                                   hr_unshared *shared) {
    const uint32_t across = pillow_blocks_across(job);
    HR_PARALLEL_FOR (i, PILLOW_THREADS) {
        int x = (int)(block % across * HR_WARP_SIZE + i % HR_WARP_SIZE);
        int row =
            (int)(block / across * PILLOW_BLOCK_ROWS + i / HR_WARP_SIZE * PILLOW_ROWS_A_THREAD);
        if (x < job->output.width && job->input.channels == 3)
            filter_place_in_rows(job, row, x, 3);
        else if (x < job->output.width)
            filter_place_in_rows(job, row, x, 1);
    }
}

HR_PASS(hr_pillow_rows_pass, hr_image_job, hr_unshared, PILLOW_THREADS, count_pillow_row_blocks,
        filter_pillow_block);

HR_INLINE hr_rows pillow_output_rows(const hr_image_job *job) {
    bool applies = hr_image_method_of(job) == HR_IMAGE_PILLOW_BYTES;
    return hr_rows_of(applies ? (uint32_t)job->output.height : 0, (uint32_t)job->output.width);
}

HR_INLINE void filter_pillow_span(const hr_image_job *job, hr_row_span span) {
    const hr_taps taps = hr_y_taps(job);
    const int32_t *weights = hr_pillow_weights(taps, (int)span.row);
    const row_target target = target_of_row(job, (int)span.row);
    const size_t width = (size_t)job->output.width;
    const uint32_t *top =
        filtered_words(job) + (size_t)(taps.first[span.row] - top_filtered_row(job)) * width;
    const int count = job->y.taps, channels = job->input.channels;
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        int sums[HR_STRIP_ITEMS][3];
        HR_WHOLE_STRIP_FOR (item, i, span, length)
            sums[item][0] = sums[item][1] = sums[item][2] = 0;
        const uint32_t *row = top + first;
        HR_ROLLED
        for (int k = 0; k < count; k++, row += width) {
            const int weight = weights[k];
            HR_WHOLE_STRIP_FOR (item, i, span, length)
                for (int c = 0; c < 3; c++)
                    sums[item][c] += weight * (int)(row[i] >> 8 * c & 255);
        }
        HR_STRIP_FOR (item, i, span, 0, length) {
            uint32_t levels[3];
            for (int c = 0; c < 3; c++)
                levels[c] = (uint32_t)hr_pillow_round(sums[item][c]);
            if (channels == 3)
                store_levels(&target, first + (int)i, levels, 3);
            else
                store_levels(&target, first + (int)i, levels, 1);
        }
    }
}

HR_SPAN_PASS(hr_pillow_columns_pass, hr_image_job, pillow_output_rows, filter_pillow_span);
