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
    span.items = 2;
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        int v[3][HR_STRIP_ITEMS]; /* linear RGB, then XYZ, then its cube roots */
        HR_STRIP_FOR (item, i, span, 0, length)
            for (int c = 0; c < 3; c++)
                v[c][item] = tables->linear[from[3 * (first + i) + c]];
        HR_STRIP_FOR (item, i, span, 0, length) {
            int r = v[0][item], g = v[1][item], b = v[2][item];
            v[0][item] = (1777 * r + 1541 * g + 778 * b + 2048) >> 12;
            v[1][item] = (871 * r + 2929 * g + 296 * b + 2048) >> 12;
            v[2][item] = (73 * r + 448 * g + 3575 * b + 2048) >> 12;
        }
        HR_STRIP_FOR (item, i, span, 0, length)
            for (int c = 0; c < 3; c++)
                v[c][item] = tables->cube_root[v[c][item]];
        HR_STRIP_FOR (item, i, span, 0, length) {
            int x = v[0][item], y = v[1][item], z = v[2][item];
            to[3 * (first + i)] = (uint8_t)hr_clamp((296 * y - 1336934 + 16384) >> 15, 0, 255);
            to[3 * (first + i) + 1] =
                (uint8_t)hr_clamp((500 * (x - y) + 257 * 16384) >> 15, 0, 255);
            to[3 * (first + i) + 2] =
                (uint8_t)hr_clamp((200 * (y - z) + 257 * 16384) >> 15, 0, 255);
        }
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

HR_INLINE int gamma_step(float linear) {
    return hr_clamp((int)(linear * HR_GAMMA_STEPS + 0.5F), 0, HR_GAMMA_STEPS);
}

/* Turns a strip of pixels from Lab, with a new lightness, to RGB. The arithmetic and the look-ups
 * are separate loops, so that the CPU can vectorise the first. */
HR_INLINE void convert_from_lab(const hr_lab_tables *tables, hr_row_span span, int length,
                                uint8_t *pixels, const float *lightness) {
    int steps[3][HR_STRIP_ITEMS];
    HR_STRIP_FOR (item, i, span, 0, length) {
        float f = (lightness[item] * (100.0F / 255) + 16) * (1.0F / 116), y = undo_cube_root(f);
        float x = 0.950456F * undo_cube_root(f + (float)(pixels[3 * i + 1] - 128) * (1.0F / 500));
        float z = 1.088754F * undo_cube_root(f - (float)(pixels[3 * i + 2] - 128) * (1.0F / 200));
        steps[0][item] = gamma_step(3.240479F * x - 1.53715F * y - 0.498535F * z);
        steps[1][item] = gamma_step(1.875991F * y - 0.969256F * x + 0.041556F * z);
        steps[2][item] = gamma_step(0.055648F * x - 0.204043F * y + 1.057311F * z);
    }
    HR_STRIP_FOR (item, i, span, 0, length)
        for (int c = 0; c < 3; c++)
            pixels[3 * i + c] = tables->gamma[steps[c][item]];
}

/* Gives the new levels of one channel of a strip, which starts at column `first`. */
HR_INLINE void blend_strip(const hr_clahe_job *job, hr_row_span span, int first, int length,
                           int channel, float *__restrict__ levels) {
    const int table_bytes = equalized_channels(job) * 256, channels = job->channels;
    const float per_tile = 1.0F / (float)job->tile_width;
    const tile_pair y = tiles_around((int)span.row, 1.0F / (float)job->tile_height, job->tiles_y);
    const uint8_t *tables = (const uint8_t *)job->base.scratch + (size_t)channel * 256;
    const uint8_t *upper = tables + (size_t)y.first * job->tiles_x * table_bytes;
    const uint8_t *lower = tables + (size_t)y.second * job->tiles_x * table_bytes;
    const uint8_t *old =
        levels_of(job) + ((size_t)span.row * job->width + first) * channels + channel;
    int lefts[HR_STRIP_ITEMS], rights[HR_STRIP_ITEMS];
    HR_STRIP_FOR (item, i, span, 0, length) {
        const tile_pair x = tiles_around(first + (int)i, per_tile, job->tiles_x);
        lefts[item] = x.first * table_bytes;
        rights[item] = x.second * table_bytes;
        levels[item] = x.part;
    }
    HR_STRIP_FOR (item, i, span, 0, length) { /* each gets its upper and lower entries */
        int left = lefts[item] + old[i * channels], right = rights[item] + old[i * channels];
        lefts[item] = upper[left] << 8 | lower[left];
        rights[item] = upper[right] << 8 | lower[right];
    }
    HR_STRIP_FOR (item, i, span, 0, length) {
        float part = levels[item];
        float top = (float)(lefts[item] >> 8) * (1 - part) + (float)(rights[item] >> 8) * part;
        float bottom = (float)(lefts[item] & 255) * (1 - part) + (float)(rights[item] & 255) * part;
        levels[item] = rintf(top * (1 - y.part) + bottom * y.part);
    }
}

HR_INLINE void blend_tables(const hr_clahe_job *original, hr_row_span span) {
    const hr_clahe_job job = *original;
    span.items = 2;
    HR_EACH_STRIP (first, length, span, span.begin, span.end) {
        uint8_t *pixels =
            (uint8_t *)job.base.output[0] + ((size_t)span.row * job.width + first) * job.channels;
        for (int c = 0; c < equalized_channels(&job); c++) {
            float levels[HR_STRIP_ITEMS];
            blend_strip(&job, span, first, length, c, levels);
            if (job.in_lab)
                convert_from_lab((const hr_lab_tables *)job.base.constants, span, length, pixels,
                                 levels);
            else
                HR_STRIP_FOR (item, i, span, 0, length)
                    pixels[i * job.channels + c] = (uint8_t)levels[item];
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
