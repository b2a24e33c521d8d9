/* Pass 9: upsample the chroma, convert the colours, and store the turned and cropped image.
 *
 * A thread converts a quad of pixels. They go to a tile in shared memory first, so that the stores
 * to the image can be whole and aligned. */
#include "codecs/jpeg/gpu/pixel_tile.h"
#include "codecs/jpeg/gpu/upsample.h"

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
