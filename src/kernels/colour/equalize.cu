#include "kernels/colour/equalize.h"

#include "kernels/spans.h"
#include "kernels/table.h"

/* Neighbouring pixels are often equal, so they are counted in different copies of the histogram. */
enum { HISTOGRAM_TILE = 4 * HR_TABLE_TILE, HISTOGRAM_COPIES = 4 };

typedef struct histogram_space {
    uint32_t counts[256][HISTOGRAM_COPIES];
} histogram_space;

typedef struct ranking_space {
    uint32_t below[256], darkest, brightest;
    hr_scan_space scan;
} ranking_space;

HR_INLINE uint32_t equalized_pixels(const hr_equalize_job *job) {
    return (uint32_t)(job->view.height * job->view.width);
}

HR_INLINE uint32_t histogram_tiles(const hr_equalize_job *job) {
    return hr_divide_up(equalized_pixels(job), HISTOGRAM_TILE);
}

/* The scratch memory has a histogram for each channel of each tile. Those of the first tile are
 * later replaced by the look-up tables. */
HR_INLINE uint32_t *histogram_of(const hr_equalize_job *job, uint32_t tile, uint32_t channel) {
    return (uint32_t *)job->base.scratch + ((size_t)tile * job->view.channels + channel) * 256;
}

HR_INLINE uint32_t count_histograms(const hr_equalize_job *job) {
    return histogram_tiles(job) * (uint32_t)job->view.channels;
}

HR_INLINE void count_levels(const hr_equalize_job *job, uint32_t block,
                            histogram_space *__restrict__ space) {
    uint32_t tile = block / (uint32_t)job->view.channels,
             channel = block % (uint32_t)job->view.channels;
    size_t first = (size_t)tile * HISTOGRAM_TILE, stride = (size_t)job->view.pixel_stride;
    const uint8_t *__restrict__ pixels = (const uint8_t *)job->base.input[0] + first * stride +
                                         (size_t)channel * job->view.channel_stride;
    int count = hr_min((int)(equalized_pixels(job) - first), HISTOGRAM_TILE);
    HR_PARALLEL_FOR (level, 256)
        for (int k = 0; k < HISTOGRAM_COPIES; k++)
            space->counts[level][k] = 0;
    hr_barrier();
    const size_t part = (size_t)count / HISTOGRAM_COPIES;
    HR_PARALLEL_FOR (i, part) {
        uint32_t levels[HISTOGRAM_COPIES];
        for (size_t k = 0; k < HISTOGRAM_COPIES; k++)
            levels[k] = pixels[(k * part + i) * stride];
        for (size_t k = 0; k < HISTOGRAM_COPIES; k++)
            hr_atomic_add(&space->counts[levels[k]][(k + HR_THREAD_INDEX) % HISTOGRAM_COPIES], 1);
    }
    HR_PARALLEL_FOR (i, count % HISTOGRAM_COPIES)
        hr_atomic_add(&space->counts[pixels[(HISTOGRAM_COPIES * part + i) * stride]][0], 1);
    hr_barrier();
    HR_PARALLEL_FOR (level, 256) {
        uint32_t sum = 0;
        for (int k = 0; k < HISTOGRAM_COPIES; k++)
            sum += space->counts[level][k];
        histogram_of(job, tile, channel)[level] = sum;
    }
}

HR_PASS(hr_histogram_pass, hr_equalize_job, histogram_space, HR_TABLE_THREADS, count_histograms,
        count_levels);

HR_INLINE uint32_t count_equalized_channels(const hr_equalize_job *job) {
    return equalized_pixels(job) ? (uint32_t)job->view.channels : 0;
}

HR_INLINE uint32_t equalized_level(const hr_equalize_job *job, const ranking_space *space,
                                   uint32_t level) {
    uint32_t total = equalized_pixels(job);
    if (job->method == HR_STRETCH_AS_PILLOW) {
        if (space->brightest <= space->darkest)
            return level;
        double scale = 255.0 / (space->brightest - space->darkest);
        return (uint32_t)hr_clamp_to_byte((int)(level * scale - space->darkest * scale));
    }
    if (job->method == HR_FLATTEN_AS_PILLOW) {
        uint32_t step = space->below[space->brightest] / 255;
        return step ? (uint32_t)hr_min((int)((space->below[level] + step / 2) / step), 255) : level;
    }
    if (space->darkest == space->brightest || level < space->darkest)
        return level;
    uint32_t black = space->below[space->darkest + 1],
             up_to = level < 255 ? space->below[level + 1] : total;
    return (uint32_t)rintf((float)(up_to - black) * (255.0F / (float)(total - black)));
}

HR_INLINE void rank_levels(const hr_equalize_job *job, uint32_t channel, ranking_space *space) {
    HR_PARALLEL_FOR (level, 256) {
        space->below[level] = 0;
        for (uint32_t tile = 0; tile < histogram_tiles(job); tile++)
            space->below[level] += histogram_of(job, tile, channel)[level];
    }
    uint32_t total = hr_block_scan(space->below, 256, &space->scan);
    HR_PARALLEL_FOR (level, 256) {
        uint32_t below = space->below[level], up_to = level < 255 ? space->below[level + 1] : total;
        if (below <= job->ignored[0] && up_to > job->ignored[0])
            space->darkest = level;
        if (below < total - job->ignored[1] && up_to >= total - job->ignored[1])
            space->brightest = level;
    }
    hr_barrier();
    HR_PARALLEL_FOR (level, 256)
        histogram_of(job, 0, channel)[level] = equalized_level(job, space, level);
}

HR_PASS(hr_ranking_pass, hr_equalize_job, ranking_space, HR_TABLE_THREADS, count_equalized_channels,
        rank_levels);

HR_INLINE uint32_t count_equalized_tiles(const hr_equalize_job *job) {
    return job->view.channels ? hr_divide_up(equalized_pixels(job), HR_TABLE_TILE) : 0;
}

HR_INLINE void equalize_tile(const hr_equalize_job *job, uint32_t tile, hr_table_space *space) {
    uint32_t first = tile * HR_TABLE_TILE, stride = (uint32_t)job->view.pixel_stride;
    for (uint32_t c = 0; c < (uint32_t)job->view.channels; c++) {
        uint32_t at = first * stride + c * (uint32_t)job->view.channel_stride;
        hr_look_up_bytes(histogram_of(job, 0, c), space, (const uint8_t *)job->base.input[0] + at,
                         (uint8_t *)job->base.output[0] + at,
                         (uint32_t)hr_min((int)(equalized_pixels(job) - first), HR_TABLE_TILE),
                         stride, 1);
    }
}

HR_PASS(hr_equalize_pass, hr_equalize_job, hr_table_space, HR_TABLE_THREADS, count_equalized_tiles,
        equalize_tile);

#ifndef __CUDACC__
static size_t equalize_scratch_bytes(const void *job) {
    return count_histograms(job) * sizeof(hr_table_space);
}

/* The CPU does better with all three channels at once. Only the first tile's histograms are used.
 */
static void count_rgb_levels(const hr_equalize_job *job) {
    const uint8_t *pixel = job->base.input[0], *end = pixel + 3 * (size_t)equalized_pixels(job);
    /* Even and odd pixels are counted apart; the padding puts the histograms in different cache
     * sets. */
    uint32_t counts[6][256 + 16] = {0};
    for (; end - pixel >= 6; pixel += 6)
        for (int k = 0; k < 6; k++)
            counts[k][pixel[k]]++;
    for (int k = 0; k < end - pixel; k++)
        counts[k][pixel[k]]++;
    memset(job->base.scratch, 0, equalize_scratch_bytes(job));
    for (uint32_t c = 0; c < 3; c++)
        for (int level = 0; level < 256; level++)
            histogram_of(job, 0, c)[level] = counts[c][level] + counts[3 + c][level];
}

static void look_up_rgb(uint8_t *restrict to, const uint8_t *restrict from, size_t pixels,
                        const uint32_t *restrict tables) {
    HR_UNROLL_BY_8
    for (size_t i = 0; i < 3 * pixels; i += 3)
        for (size_t c = 0; c < 3; c++)
            ((volatile uint8_t *)to)[i + c] =
                (uint8_t)tables[256 * c + from[i + c]]; /* no vectors */
}

static void equalize_on_cpu(const void *opaque) {
    const hr_equalize_job *job = opaque;
    if (job->view.channels != 3 || job->view.pixel_stride != 3 || !equalized_pixels(job)) {
        hr_kernel_run_passes(&hr_equalize_kernel, job);
        return;
    }
    count_rgb_levels(job);
    hr_pass_run_on_cpu(&hr_ranking_pass, job);
    look_up_rgb(job->base.output[0], job->base.input[0], equalized_pixels(job),
                histogram_of(job, 0, 0));
}

const hr_kernel hr_equalize_kernel = {
    .job_size = sizeof(hr_equalize_job),
    .passes = {&hr_histogram_pass, &hr_ranking_pass, &hr_equalize_pass},
    .scratch_bytes = equalize_scratch_bytes,
    .run_on_cpu = equalize_on_cpu,
};
#endif
