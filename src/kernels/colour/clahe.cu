/* The scratch memory has a table for each tile and equalized channel. For Lab, the output holds
 * the image in Lab until the last pass. */
#include "kernels/colour/clahe.h"

#include "kernels/block.h"
#include "kernels/border.h"
#include "kernels/convert.h"
#include "kernels/spans.h"

HR_INLINE int equalized_channels(const hr_clahe_job *job) {
    return job->in_lab ? 1 : job->channels;
}

HR_INLINE hr_rows pixel_rows(const hr_clahe_job *job) {
    return hr_rows_of((uint32_t)job->height, (uint32_t)job->width);
}

HR_INLINE hr_rows lab_rows(const hr_clahe_job *job) {
    return job->in_lab ? pixel_rows(job) : hr_rows_of(0, 0);
}

HR_INLINE void convert_to_lab(const hr_clahe_job *job, hr_row_span span) {
    const hr_lab_tables *tables = (const hr_lab_tables *)job->base.constants;
    const size_t row = (size_t)span.row * job->width * 3;
    const uint8_t *from = (const uint8_t *)job->base.input[0] + row;
    uint8_t *__restrict__ to = (uint8_t *)job->base.output[0] + row;
    HR_SPAN_FOR (i, span, span.begin, span.end) {
        int r = tables->linear[from[3 * i]], g = tables->linear[from[3 * i + 1]],
            b = tables->linear[from[3 * i + 2]];
        int x = tables->cube_root[(1777 * r + 1541 * g + 778 * b + 2048) >> 12];
        int y = tables->cube_root[(871 * r + 2929 * g + 296 * b + 2048) >> 12];
        int z = tables->cube_root[(73 * r + 448 * g + 3575 * b + 2048) >> 12];
        to[3 * i] = (uint8_t)hr_clamp_to_byte((296 * y - 1336934 + 16384) >> 15);
        to[3 * i + 1] = (uint8_t)hr_clamp_to_byte((500 * (x - y) + 257 * 16384) >> 15);
        to[3 * i + 2] = (uint8_t)hr_clamp_to_byte((200 * (y - z) + 257 * 16384) >> 15);
    }
}

HR_SPAN_PASS(hr_clahe_lab_pass, hr_clahe_job, lab_rows, convert_to_lab);

HR_INLINE const uint8_t *levels_of(const hr_clahe_job *job) {
    return (const uint8_t *)(job->in_lab ? job->base.output[0] : job->base.input[0]);
}

typedef struct tile_histogram {
    uint32_t bins[256], sums[256];
    hr_scan_space scan;
} tile_histogram;

HR_INLINE uint32_t count_tables(const hr_clahe_job *job) {
    return (uint32_t)(job->tiles_y * job->tiles_x * equalized_channels(job));
}

HR_INLINE void count_levels(const hr_clahe_job *job, uint32_t table, uint32_t *bins) {
    const int tile = (int)table / equalized_channels(job), width = job->width,
              channels = job->channels;
    const int top = tile / job->tiles_x * job->tile_height,
              left = tile % job->tiles_x * job->tile_width;
    for (int y = top, count = job->tile_width; y < top + job->tile_height; y++) {
        const uint8_t *row =
            levels_of(job) + table % equalized_channels(job) +
            (size_t)hr_border_index(y, job->height, HR_BORDER_MIRROR) * width * channels;
        HR_PARALLEL_FOR (i, count)
            hr_atomic_add(
                &bins[row[(size_t)hr_border_index(left + (int)i, width, HR_BORDER_MIRROR) *
                          channels]],
                1);
    }
}

/* What is over the limit is spread evenly, and the rest of it over evenly spaced bins. */
HR_INLINE void make_table(const hr_clahe_job *job, uint32_t table, tile_histogram *h) {
    HR_PARALLEL_FOR (i, 256)
        h->bins[i] = 0;
    hr_barrier();
    count_levels(job, table, h->bins);
    hr_barrier();
    HR_PARALLEL_FOR (i, 256)
        h->sums[i] = job->limit && h->bins[i] > job->limit ? h->bins[i] - job->limit : 0;
    const uint32_t excess = hr_block_scan(h->sums, 256, &h->scan), rest = excess % 256,
                   step = rest ? 256 / rest : 1;
    HR_PARALLEL_FOR (i, 256)
        h->sums[i] = h->bins[i] =
            (job->limit && h->bins[i] > job->limit ? job->limit : h->bins[i]) + excess / 256 +
            (i % step == 0 && i / step < rest);
    const float scale = 255.0F / (float)hr_block_scan(h->sums, 256, &h->scan);
    HR_PARALLEL_FOR (i, 256)
        ((uint8_t *)job->base.scratch)[(size_t)table * 256 + i] =
            (uint8_t)hr_clamp_to_byte((int)rintf((float)(h->sums[i] + h->bins[i]) * scale));
}

HR_PASS(hr_clahe_tables_pass, hr_clahe_job, tile_histogram, 128, count_tables, make_table);

/* The two tiles whose centres a pixel lies between. */
typedef struct tile_pair {
    int first, second;
    float part;
} tile_pair;

HR_INLINE tile_pair tiles_around(int pixel, float per_tile, int tiles) {
    float place = (float)pixel * per_tile - 0.5F, whole = floorf(place);
    tile_pair pair = {hr_clamp((int)whole, 0, tiles - 1), hr_min((int)whole + 1, tiles - 1),
                      place - whole};
    return pair;
}

HR_INLINE float undo_cube_root(float f) {
    return f > 6.0F / 29 ? f * f * f : (f - 16.0F / 116) * (1 / 7.787F);
}

HR_INLINE uint8_t apply_gamma(const hr_lab_tables *tables, float linear) {
    return tables->gamma[hr_clamp((int)(linear * HR_GAMMA_STEPS + 0.5F), 0, HR_GAMMA_STEPS)];
}

HR_INLINE void convert_from_lab(const hr_lab_tables *tables, uint8_t *pixel, int lightness) {
    float f = ((float)lightness * (100.0F / 255) + 16) * (1.0F / 116), y = undo_cube_root(f);
    float x = 0.950456F * undo_cube_root(f + (float)(pixel[1] - 128) * (1.0F / 500));
    float z = 1.088754F * undo_cube_root(f - (float)(pixel[2] - 128) * (1.0F / 200));
    pixel[0] = apply_gamma(tables, 3.240479F * x - 1.53715F * y - 0.498535F * z);
    pixel[1] = apply_gamma(tables, 1.875991F * y - 0.969256F * x + 0.041556F * z);
    pixel[2] = apply_gamma(tables, 0.055648F * x - 0.204043F * y + 1.057311F * z);
}

HR_INLINE void blend_tables(const hr_clahe_job *original, hr_row_span span) {
    const hr_clahe_job job = *original;
    const size_t table_bytes = (size_t)equalized_channels(&job) * 256;
    const float per_tile = 1.0F / (float)job.tile_width;
    const tile_pair y = tiles_around((int)span.row, 1.0F / (float)job.tile_height, job.tiles_y);
    const uint8_t *upper =
        (const uint8_t *)job.base.scratch + (size_t)y.first * job.tiles_x * table_bytes;
    const uint8_t *lower =
        (const uint8_t *)job.base.scratch + (size_t)y.second * job.tiles_x * table_bytes;
    HR_SPAN_FOR (i, span, span.begin, span.end) {
        const tile_pair x = tiles_around((int)i, per_tile, job.tiles_x);
        const size_t at = ((size_t)span.row * job.width + i) * job.channels;
        uint8_t *pixel = (uint8_t *)job.base.output[0] + at;
        for (int c = 0; c < equalized_channels(&job); c++) {
            size_t entry = (size_t)c * 256 + levels_of(&job)[at + c];
            size_t left = x.first * table_bytes + entry, right = x.second * table_bytes + entry;
            int level = (int)rintf(
                ((float)upper[left] * (1 - x.part) + (float)upper[right] * x.part) * (1 - y.part) +
                ((float)lower[left] * (1 - x.part) + (float)lower[right] * x.part) * y.part);
            if (job.in_lab)
                convert_from_lab((const hr_lab_tables *)job.base.constants, pixel, level);
            else
                pixel[c] = (uint8_t)level;
        }
    }
}

HR_SPAN_PASS(hr_clahe_pass, hr_clahe_job, pixel_rows, blend_tables);

#ifndef __CUDACC__
static size_t clahe_scratch_bytes(const void *job) {
    return (size_t)count_tables(job) * 256;
}

const hr_kernel hr_clahe_kernel = {
    .job_size = sizeof(hr_clahe_job),
    .passes = {&hr_clahe_lab_pass, &hr_clahe_tables_pass, &hr_clahe_pass},
    .scratch_bytes = clahe_scratch_bytes,
};
#endif
