/* Pass 9: upsample the chroma, convert the colours, and store the turned and cropped image.
 *
 * A thread converts a quad: four pixels of a row, from a column that is a multiple of four. They go
 * to a tile in shared memory first, so that the stores to the image can be whole and aligned. */
#include "codecs/jpeg/scratch.h"

enum { QUAD = 4, TILE_QUADS = 2048, MOST_QUADS_ACROSS = 128 };

typedef struct pixel_space {
    uint32_t words[3 * TILE_QUADS + 1];
} pixel_space;

typedef struct plane {
    const uint8_t *samples;
    int stride, origin; /* sample (y, x) is at origin + y * stride + x */
    int last_x, last_y, x_ratio, y_ratio;
    hr_jpeg_upsampling upsampling;
} plane;

HR_INLINE plane plane_of(const hr_jpeg_job *job, int component) {
    const hr_jpeg_component *c = &job->components[hr_min(component, job->output_components - 1)];
    int stride = (int)jpeg_plane_stride(c);
    plane p = {(const uint8_t *)job->base.scratch + c->plane_at,
               stride,
               -8 * (c->blocks.top * stride + c->blocks.left),
               c->width - 1,
               c->height - 1,
               c->x_ratio,
               c->y_ratio,
               c->upsampling};
    return p;
}

HR_INLINE const uint8_t *sample_address(const plane *p, int y, int x) {
    return p->samples + (p->origin + y * p->stride + x);
}

HR_INLINE int sample_at(const plane *p, int y, int x) {
    return *sample_address(p, y, x);
}

/* The samples around a quad, blended down a column if the plane is smoothed that way too. */
HR_INLINE void load_around_quad(const plane *p, int y, int x, int around[QUAD]) {
    HR_UNROLL
    for (int i = 0; i < QUAD; i++) {
        const int column = hr_clamp(x / 2 - 1 + i, 0, p->last_x);
        around[i] = p->upsampling == HR_JPEG_SMOOTH_X
                        ? sample_at(p, y, column)
                        : 3 * sample_at(p, y >> 1, column) +
                              sample_at(p, jpeg_neighbour(y, p->last_y), column);
    }
}

HR_INLINE void upsample_quad(const plane *p, int y, int x, int values[QUAD]) {
    if (p->upsampling == HR_JPEG_FULL_SIZE) {
        const uint32_t word = hr_load_word((const uint32_t *)sample_address(p, y, x));
        HR_UNROLL
        for (int i = 0; i < QUAD; i++)
            values[i] = (int)(word >> 8 * i & 255);
    } else if (p->upsampling == HR_JPEG_SMOOTH_XY || p->upsampling == HR_JPEG_SMOOTH_X) {
        int around[QUAD];
        load_around_quad(p, y, x, around);
        HR_UNROLL
        for (int i = 0; i < QUAD; i++) {
            const int sum = 3 * around[1 + i / 2] + around[i / 2 + i % 2 * 2];
            values[i] =
                p->upsampling == HR_JPEG_SMOOTH_X ? (sum + 1 + i % 2) >> 2 : (sum + 8 - i % 2) >> 4;
        }
    } else {
        HR_UNROLL
        for (int i = 0; i < QUAD; i++)
            values[i] = p->upsampling == HR_JPEG_REPEAT
                            ? sample_at(p, y / p->y_ratio, (x + i) / p->x_ratio)
                            : (3 * sample_at(p, y >> 1, x + i) +
                               sample_at(p, jpeg_neighbour(y, p->last_y), x + i) + 1 + (y & 1)) >>
                                  2;
    }
}

/* The job's fields, copied so that the compiler need not reload them after each store. */
typedef struct picture {
    plane luma, cb, cr;
    hr_colour colour;
    bool is_gray, stores_rgb;
} picture;

/* Writes a word for each channel. */
HR_INLINE void convert_quad(const picture *p, int y, int x, uint32_t *words) {
    int planes[3][QUAD], levels[3 * QUAD];
    upsample_quad(&p->luma, y, x, planes[0]);
    upsample_quad(&p->cb, y, x, planes[1]);
    upsample_quad(&p->cr, y, x, planes[2]);
    HR_UNROLL
    for (int i = 0; i < 3 * QUAD; i++)
        levels[i] = p->is_gray || p->stores_rgb
                        ? planes[i % 3][i / 3]
                        : jpeg_channel_of(i % 3, planes[0][i / 3], planes[1][i / 3] - 128,
                                          planes[2][i / 3] - 128);
    if (p->colour == HR_COLOUR_RGB) {
        HR_UNROLL
        for (size_t i = 0; i < 3; i++)
            words[i] = hr_pack_bytes(levels + QUAD * i);
        return;
    }
    HR_UNROLL
    for (size_t i = 0; i < QUAD; i++)
        hr_put_pixel((uint8_t *)words + (p->colour == HR_COLOUR_GRAY ? i : 3 * i), p->colour,
                     hr_clamp_to_byte(levels[3 * i]), hr_clamp_to_byte(levels[3 * i + 1]),
                     hr_clamp_to_byte(levels[3 * i + 2]));
}

/* Takes items of a tile apart into rows and columns, with no division for each. It is exact for up
 * to 2^13 items and 2^9 columns. */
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

HR_INLINE void convert_tile(picture p, pixel_tile tile, pixel_space *space) {
    const tile_grid grid = grid_of((uint32_t)tile.quads_across);
    const uint32_t channels = p.colour == HR_COLOUR_GRAY ? 1 : 3;
    HR_PARALLEL_FOR (i, (tile.pixels.bottom - tile.pixels.top) * tile.quads_across) {
        const uint32_t row = row_of_item(grid, i), quad = i - row * grid.columns;
        convert_quad(&p, tile.pixels.top + (int)row,
                     quad_start(tile.pixels.left) + QUAD * (int)quad, &space->words[i * channels]);
    }
}

/* The usual kinds of picture get copies of the code in which their traits are constants. */
HR_INLINE bool convert_usual(picture p, hr_jpeg_upsampling chroma, pixel_tile tile,
                             pixel_space *space) {
    if (p.is_gray || p.stores_rgb || p.colour != HR_COLOUR_RGB ||
        p.luma.upsampling != HR_JPEG_FULL_SIZE || p.cb.upsampling != chroma ||
        p.cr.upsampling != chroma)
        return false;
    picture usual = {p.luma, p.cb, p.cb, HR_COLOUR_RGB, false, false};
    usual.luma.upsampling = HR_JPEG_FULL_SIZE;
    usual.cb.upsampling = usual.cr.upsampling = chroma;
    usual.cr.samples = p.cr.samples;
    convert_tile(usual, tile, space);
    return true;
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

HR_INLINE void make_pixel_tile(const hr_jpeg_job *job, uint32_t index, pixel_space *space) {
    bool decoded = jpeg_is_indexed(job) && !jpeg_progress_of(job)->bad_values;
    HR_PARALLEL_FOR (i, index == 0)
        *(uint32_t *)job->base.output[1] = decoded;
    if (!decoded)
        return;
    const picture p = {plane_of(job, 0),
                       plane_of(job, 1),
                       plane_of(job, 2),
                       job->target.colour,
                       job->output_components == 1,
                       job->stores_rgb};
    const pixel_tile tile = place_pixel_tile(job->target.region, index);
    if (!convert_usual(p, HR_JPEG_FULL_SIZE, tile, space) &&
        !convert_usual(p, HR_JPEG_SMOOTH_XY, tile, space))
        convert_tile(p, tile, space);
    hr_barrier();
    if (job->target.pixel_step == job->target.channels)
        store_tile_rows(job->target, (uint8_t *)job->base.output[0], tile, space);
    else
        store_turned_tile(job->target, (uint8_t *)job->base.output[0], tile, space);
}

HR_LIMITED_PASS(hr_jpeg_pixels_pass, hr_jpeg_job, pixel_space, JPEG_THREADS, 40, count_pixel_tiles,
                make_pixel_tile);
