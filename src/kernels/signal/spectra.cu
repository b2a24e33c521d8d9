/* A block takes one tile of frames through every step, in two buffers of shared memory. Where those
 * would not fit, a few blocks each have their buffers in scratch memory, and take tile after tile.
 * A barrier follows every step. */
#include "kernels/signal/spectra.h"

#include "kernels/border.h"
#include "kernels/signal/fft.h"

enum {
    SPECTRA_THREADS = 256,
    SHARED_TILE_ITEMS = 512,
    MOST_SCRATCH_TILE_ITEMS = 1 << 15, /* of all of a job's blocks, unless it has only one */
};

typedef struct __attribute__((aligned(32))) spectra_space {
    float buffers[2 * SHARED_TILE_ITEMS * HR_LANES];
} spectra_space;

typedef struct frame_tile {
    uint32_t first, count;
} frame_tile;

HR_INLINE uint32_t count_tile_items(const hr_spectra_job *job) {
    return (uint32_t)hr_max(2 * (int)job->fft.work_points, (int)job->filters);
}

HR_INLINE uint32_t count_spectrum_rows(const hr_spectra_job *job) {
    return job->filters ? job->filters : hr_fft_bins(&job->fft);
}

HR_INLINE uint32_t frames_per_block(const hr_spectra_job *job) {
    const int items = (int)count_tile_items(job);
    if (items <= SHARED_TILE_ITEMS)
        return HR_LANES;
    const uint32_t most_blocks = (uint32_t)hr_max(MOST_SCRATCH_TILE_ITEMS / items, 1);
    return (job->frames / HR_LANES / most_blocks + 1) * HR_LANES;
}

HR_INLINE uint32_t count_spectra_blocks(const hr_spectra_job *job) {
    return hr_divide_up(job->frames, frames_per_block(job));
}

HR_INLINE int frame_start(const hr_spectra_job *job, uint32_t frame) {
    return (int)(frame / (uint32_t)job->signals) * job->step - job->lead;
}

HR_INLINE const float *window_weights(const hr_spectra_job *job) {
    return (const float *)job->base.constants + job->fft.table_floats;
}

/* Whether any sample that the tile's windows reach, even by reflection, is not 0. */
HR_INLINE bool tile_has_sound(const hr_spectra_job *job, frame_tile tile) {
    const int begin = frame_start(job, tile.first),
              end = frame_start(job, tile.first + tile.count - 1) + job->window_length;
    const int low = hr_max(hr_min(begin, 2 * job->padded_length - 1 - end), 0),
              high = hr_min(hr_max(end, 1 - begin), job->length);
    if (low >= high)
        return false;
    const float *samples = (const float *)job->base.input[0] + (size_t)low * job->signals;
    const uint32_t count = (uint32_t)((high - low) * job->signals);
    uint32_t magnitudes = hr_float_bits(samples[0]) << 1;
    if (magnitudes)
        return true;
    HR_PARALLEL_FOR (i, count)
        magnitudes |= hr_float_bits(samples[i]) << 1;
    return hr_any_thread_has(magnitudes != 0);
}

HR_INLINE void fill_tile_items(float *buffer, uint32_t begin, uint32_t end, float value) {
    float *first = buffer + (size_t)begin * HR_LANES;
    HR_PARALLEL_FOR (i, (end - begin) * HR_LANES)
        first[i] = value;
}

/* For any tile, a sample at a time. */
HR_INLINE void load_frames_with_borders(const hr_spectra_job *job, frame_tile tile, float *buffer) {
    const hr_border border = job->reflects ? HR_BORDER_MIRROR : HR_BORDER_CONSTANT;
    fill_tile_items(buffer, 0, 2 * job->fft.work_points, 0);
    hr_barrier();
    for (uint32_t lane = 0; lane < tile.count; lane++) {
        const int start = frame_start(job, tile.first + lane);
        const size_t signal = (tile.first + lane) % (uint32_t)job->signals;
        HR_PARALLEL_FOR (n, job->window_length) {
            const int at = hr_border_index(start + (int)n, job->padded_length, border);
            if (at >= 0 && at < job->length)
                buffer[(size_t)hr_fft_item_of(&job->fft, n) * HR_LANES + lane] =
                    ((const float *)job->base.input[0])[(size_t)at * job->signals + signal] *
                    window_weights(job)[n];
        }
    }
}

HR_INLINE void load_frames(const hr_spectra_job *job, frame_tile tile, float *buffer) {
    const int start = frame_start(job, tile.first);
    const bool is_plain =
        tile.count == HR_LANES && job->signals == 1 && job->fft.size % 2 == 0 && start >= 0 &&
        frame_start(job, tile.first + HR_LANES - 1) + job->window_length <= job->length;
    if (is_plain) {
        const float *samples = (const float *)job->base.input[0] + start;
        const float *weights = window_weights(job);
        const size_t step = (size_t)job->step;
        HR_LANES_FOR (n, (uint32_t)job->window_length)
            *hr_lanes_at(buffer, n) = HR_GATHER_LANES(samples + n, step) * weights[n];
        fill_tile_items(buffer, (uint32_t)job->window_length, 2 * job->fft.work_points, 0);
    } else {
        load_frames_with_borders(job, tile, buffer);
    }
    hr_barrier();
}

HR_INLINE void apply_bank_to_tile(const hr_spectra_job *job, hr_tile_buffers *buffers) {
    const hr_bank_filter *filters =
        (const hr_bank_filter *)((const float *)job->base.constants + hr_spectra_table_floats(job));
    const float *weights = hr_bank_weights(filters, job->filters);
    HR_LANES_FOR (index, job->filters) {
        const hr_bank_filter filter = filters[index];
        hr_lanes sum = {0};
        for (size_t k = 0; k < filter.bin_count; k++)
            sum += weights[filter.first_weight + k] *
                   *hr_lanes_at(buffers->full, filter.first_bin + k);
        *hr_lanes_at(buffers->spare, index) = sum;
    }
    hr_swap_tile_buffers(buffers);
}

HR_INLINE void compute_tile(const hr_spectra_job *job, frame_tile tile, hr_tile_buffers *buffers) {
    load_frames(job, tile, buffers->full);
    hr_power_spectra(buffers, &job->fft, (const float *)job->base.constants);
    if (job->takes_root) {
        float *values = buffers->full;
        const uint32_t count = hr_fft_bins(&job->fft) * HR_LANES;
        HR_PARALLEL_FOR (i, count)
            values[i] = sqrtf(values[i]);
        hr_barrier();
    }
    if (job->filters)
        apply_bank_to_tile(job, buffers);
    if (job->takes_logarithm) {
        float *values = buffers->full;
        const hr_logarithm_formula formula = job->logarithm;
        const uint32_t count = count_spectrum_rows(job) * HR_LANES;
        HR_PARALLEL_FOR (i, count)
            values[i] = hr_take_logarithm(formula, values[i]);
        hr_barrier();
    }
}

HR_INLINE void store_tile(const hr_spectra_job *job, frame_tile tile, float *buffer) {
    const uint32_t rows = count_spectrum_rows(job), run = job->run;
    const bool is_one_run = tile.count == HR_LANES && tile.first % run + HR_LANES <= run;
    for (uint32_t lane = 0; lane < (is_one_run ? 1 : tile.count); lane++) {
        const uint32_t frame = tile.first + lane;
        float *to = (float *)job->base.output[0] + (size_t)(frame / run) * rows * run + frame % run;
        if (is_one_run)
            HR_LANES_FOR (row, rows)
                *hr_lanes_at(to + (size_t)row * run, 0) = *hr_lanes_at(buffer, row);
        else
            HR_PARALLEL_FOR (row, rows)
                to[(size_t)row * run] = buffer[(size_t)row * HR_LANES + lane];
    }
    hr_barrier();
}

/* Silence, such as padding, needs no transform. */
HR_INLINE void make_spectra(const hr_spectra_job *job, uint32_t block, spectra_space *space) {
    const size_t floats = (size_t)count_tile_items(job) * HR_LANES;
    float *memory = count_tile_items(job) <= SHARED_TILE_ITEMS
                        ? space->buffers
                        : (float *)job->base.scratch + 2 * floats * block;
    hr_tile_buffers buffers = {memory, memory + floats};
    const uint32_t begin = block * frames_per_block(job), end = begin + frames_per_block(job);
    for (uint32_t first = begin; first < end && first < job->frames; first += HR_LANES) {
        const frame_tile tile = {first, (uint32_t)hr_min((int)(job->frames - first), HR_LANES)};
        if (tile_has_sound(job, tile)) {
            compute_tile(job, tile, &buffers);
        } else {
            fill_tile_items(buffers.full, 0, count_spectrum_rows(job),
                            job->takes_logarithm ? hr_take_logarithm(job->logarithm, 0) : 0);
            hr_barrier();
        }
        store_tile(job, tile, buffers.full);
    }
}

HR_WIDE_PASS(hr_spectra_pass, hr_spectra_job, spectra_space, SPECTRA_THREADS, 64,
             count_spectra_blocks, make_spectra);

#ifndef __CUDACC__
static size_t spectra_scratch_bytes(const void *job) {
    const size_t items = count_tile_items(job);
    if (items <= SHARED_TILE_ITEMS)
        return 0;
    return 2 * items * HR_LANES * sizeof(float) * count_spectra_blocks(job);
}

const hr_kernel hr_spectra_kernel = {
    .job_size = sizeof(hr_spectra_job),
    .passes = {&hr_spectra_pass},
    .scratch_bytes = spectra_scratch_bytes,
};
#endif
