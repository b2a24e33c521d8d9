/* Cutting a region into tiles, and storing a tile from shared memory to the turned image. */
#pragma once

#include "codecs/jpeg/gpu/upsample.h"

enum { TILE_QUADS = 2048, MOST_QUADS_ACROSS = 128 };

typedef struct pixel_space {
    uint32_t words[3 * TILE_QUADS + 1];
} pixel_space;

/* Takes items of a tile apart into rows and columns, with no division for each. It is exact for up
 * to 2^13 items and 2^9 columns. Each thread makes its own, so this is not an hr_divisor, whose
 * making takes a 64-bit division. */
typedef struct tile_grid {
    uint32_t columns, reciprocal;
} tile_grid;

HR_INLINE tile_grid grid_of(uint32_t columns) {
    const tile_grid grid = {columns, hr_divide_up(1 << 22, columns)};
    return grid;
}

HR_INLINE uint32_t row_of_item(tile_grid grid, uint32_t item) {
    return (uint32_t)((uint64_t)item * grid.reciprocal >> 22);
}

typedef struct pixel_tile {
    hr_rect pixels; /* of the region */
    int quads_across;
} pixel_tile;

HR_INLINE int quad_start(int x) {
    return x & -QUAD;
}

/* The size of all of a region's tiles but the last in each direction, and how many it has. */
typedef struct pixel_tiling {
    uint32_t quads_across, rows, tiles_across, tiles_down;
} pixel_tiling;

HR_INLINE pixel_tiling tiling_of(hr_rect region) {
    const uint32_t quads = hr_divide_up((uint32_t)(region.right - quad_start(region.left)), QUAD);
    pixel_tiling t;
    t.tiles_across = hr_divide_up(quads, MOST_QUADS_ACROSS);
    t.quads_across = t.tiles_across > 1 ? MOST_QUADS_ACROSS : quads;
    t.rows = TILE_QUADS / t.quads_across;
    t.tiles_down = hr_divide_up((uint32_t)(region.bottom - region.top), t.rows);
    return t;
}

HR_INLINE uint32_t count_pixel_tiles(const hr_jpeg_job *job) {
    const pixel_tiling t = tiling_of(job->target.region);
    return t.tiles_across * t.tiles_down;
}

HR_INLINE pixel_tile place_pixel_tile(hr_rect region, uint32_t index) {
    const pixel_tiling t = tiling_of(region);
    const int top = region.top + (int)(index / t.tiles_across * t.rows);
    const int left =
        quad_start(region.left) + (int)(index % t.tiles_across * t.quads_across * QUAD);
    pixel_tile tile = {{top, hr_max(left, region.left), hr_min(top + (int)t.rows, region.bottom),
                        hr_min(left + (int)t.quads_across * QUAD, region.right)}};
    tile.quads_across = (int)hr_divide_up((uint32_t)(tile.pixels.right - left), QUAD);
    return tile;
}

/* Where a row's first pixel is in shared memory, in bytes. */
HR_INLINE uint32_t staged_row(pixel_tile tile, uint32_t row, int channels) {
    return (row * (uint32_t)tile.quads_across * QUAD + (uint32_t)tile.pixels.left % QUAD) *
           (uint32_t)channels;
}

/* For rows that stay rows. Each is stored in aligned groups, and then the bytes at its two ends. */
HR_INLINE void store_tile_rows(hr_decode_target target, uint8_t *output, pixel_tile tile,
                               const pixel_space *space) {
    enum { GROUP = sizeof(hr_quad) };
    uint8_t *corner = hr_target_pixel(&target, output, tile.pixels.top, tile.pixels.left);
    const uint32_t rows = (uint32_t)(tile.pixels.bottom - tile.pixels.top);
    const uint32_t bytes = (uint32_t)((tile.pixels.right - tile.pixels.left) * target.channels);
    const tile_grid grid = grid_of((uint32_t)hr_max((int)bytes / GROUP, 1));
    HR_PARALLEL_FOR (i, rows * grid.columns) {
        const uint32_t row = row_of_item(grid, i);
        uint8_t *start = corner + (int64_t)row * target.row_step;
        const uint32_t at =
            (uint32_t) - (uintptr_t)start % GROUP + (i - row * grid.columns) * GROUP;
        if (at + GROUP > bytes)
            continue;
        const uint32_t from = staged_row(tile, row, target.channels) + at;
        const uint32_t *words = &space->words[from / 4];
        hr_quad group;
        HR_UNROLL
        for (int k = 0; k < 4; k++)
            group.words[k] = hr_funnel_right(words[k + 1], words[k], 8 * from);
        *(hr_quad *)(start + at) = group;
    }
    HR_PARALLEL_FOR (i, rows * 2 * GROUP) {
        const uint32_t row = i / (2 * GROUP), k = i % (2 * GROUP);
        uint8_t *start = corner + (int64_t)row * target.row_step;
        const uint32_t head = (uint32_t) - (uintptr_t)start % GROUP;
        const uint32_t at = k < head || bytes < head ? k : k + (bytes - head) / GROUP * GROUP;
        if (at < bytes)
            start[at] =
                ((const uint8_t *)space->words)[staged_row(tile, row, target.channels) + at];
    }
}

HR_INLINE void store_turned_tile(hr_decode_target target, uint8_t *output, pixel_tile tile,
                                 const pixel_space *space) {
    const hr_rect pixels = tile.pixels;
    const tile_grid grid = grid_of((uint32_t)(pixels.right - pixels.left));
    HR_PARALLEL_FOR (i, (uint32_t)(pixels.bottom - pixels.top) * grid.columns) {
        const uint32_t row = row_of_item(grid, i), x = i - row * grid.columns;
        const uint8_t *from =
            (const uint8_t *)space->words +
            (staged_row(tile, row, target.channels) + x * (uint32_t)target.channels);
        uint8_t *to = hr_target_pixel(&target, output, pixels.top + (int)row, pixels.left + (int)x);
        for (int c = 0; c < target.channels; c++)
            to[c] = from[c];
    }
}
