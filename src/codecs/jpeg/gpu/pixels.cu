/* Pass 8: upsample the chroma, convert the colours, and store the turned and cropped image. */
#include "codecs/jpeg/scratch.h"

/* A warp goes along a few rows of a tile. */
enum {
    ROWS_AT_ONCE = 4,
    PIXEL_TILE_WIDTH = 256,
    PIXEL_TILE_HEIGHT = JPEG_THREADS / HR_WARP_SIZE * ROWS_AT_ONCE
};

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

HR_INLINE int sample_at(const plane *p, int y, int x) {
    return p->samples[p->origin + y * p->stride + x];
}

HR_INLINE int upsample(const plane *p, int y, int x) {
    if (p->upsampling == HR_JPEG_FULL_SIZE)
        return sample_at(p, y, x);
    int side_x = jpeg_neighbour(x, p->last_x), side_y = jpeg_neighbour(y, p->last_y);
    if (p->upsampling == HR_JPEG_SMOOTH_XY) {
        int near = 3 * sample_at(p, y >> 1, x >> 1) + sample_at(p, side_y, x >> 1);
        int far = 3 * sample_at(p, y >> 1, side_x) + sample_at(p, side_y, side_x);
        return (3 * near + far + 8 - (x & 1)) >> 4;
    }
    if (p->upsampling == HR_JPEG_SMOOTH_X)
        return (3 * sample_at(p, y, x >> 1) + sample_at(p, y, side_x) + 1 + (x & 1)) >> 2;
    if (p->upsampling == HR_JPEG_SMOOTH_Y)
        return (3 * sample_at(p, y >> 1, x) + sample_at(p, side_y, x) + 1 + (y & 1)) >> 2;
    return sample_at(p, y / p->y_ratio, x / p->x_ratio);
}

HR_INLINE uint32_t pixel_tiles_across(hr_rect region) {
    return hr_divide_up((uint32_t)(region.right - region.left), PIXEL_TILE_WIDTH);
}

HR_INLINE uint32_t count_pixel_tiles(const hr_jpeg_job *job) {
    hr_rect region = job->target.region;
    return pixel_tiles_across(region) *
           hr_divide_up((uint32_t)(region.bottom - region.top), PIXEL_TILE_HEIGHT);
}

/* The job's fields, copied so that the compiler need not reload them after each byte store. */
typedef struct picture {
    hr_decode_target target;
    void *output;
    plane luma, cb, cr;
    bool is_gray, stores_rgb;
} picture;

/* Converts one thread's pixels, a warp's width apart, in `rows` rows, which is a constant. All
 * loads come before the stores. */
HR_INLINE void convert_rows(picture p, int top, int rows, int left, int right) {
    int last = p.target.region.bottom - 1;
    for (int x = left; x < right; x += HR_WARP_SIZE) {
        int values[ROWS_AT_ONCE][3];
        HR_UNROLL
        for (int i = 0; i < rows; i++) {
            int y = hr_min(top + i, last);
            values[i][0] = upsample(&p.luma, y, x);
            values[i][1] = p.is_gray ? values[i][0] : upsample(&p.cb, y, x);
            values[i][2] = p.is_gray ? values[i][0] : upsample(&p.cr, y, x);
        }
        HR_UNROLL
        for (int i = 0; i < rows; i++) {
            uint8_t *to = hr_target_pixel(&p.target, p.output, hr_min(top + i, last), x);
            if (p.is_gray || p.stores_rgb)
                hr_put_pixel(to, p.target.colour, values[i][0], values[i][1], values[i][2]);
            else
                jpeg_put_ycbcr(to, p.target.colour, values[i][0], values[i][1] - 128,
                               values[i][2] - 128);
        }
    }
}

/* The usual kinds of picture get copies of the code in which their traits are constants. */
HR_INLINE bool convert_usual(picture p, hr_jpeg_upsampling chroma, int top, int left, int right) {
    if (p.is_gray || p.stores_rgb || p.target.colour != HR_COLOUR_RGB ||
        p.luma.upsampling != HR_JPEG_FULL_SIZE || p.cb.upsampling != chroma ||
        p.cr.upsampling != chroma)
        return false;
    picture usual = {p.target, p.output, p.luma, p.cb, p.cb, false, false};
    usual.target.colour = HR_COLOUR_RGB;
    usual.luma.upsampling = HR_JPEG_FULL_SIZE;
    usual.cb.upsampling = usual.cr.upsampling = chroma;
    usual.cr.samples = p.cr.samples;
    convert_rows(usual, top, ROWS_AT_ONCE, left, right);
    return true;
}

HR_INLINE void make_pixel_tile(const hr_jpeg_job *job, uint32_t tile, hr_unshared *shared) {
    bool decoded = jpeg_is_indexed(job) && !jpeg_progress_of(job)->bad_values;
    HR_PARALLEL_FOR (i, tile == 0)
        *(uint32_t *)job->base.output[1] = decoded;
    if (!decoded)
        return;
    const picture p = {job->target,      job->base.output[0], plane_of(job, 0),
                       plane_of(job, 1), plane_of(job, 2),    job->output_components == 1,
                       job->stores_rgb};
    const hr_rect region = p.target.region;
    uint32_t across = pixel_tiles_across(region);
    int tile_top = region.top + (int)(tile / across * PIXEL_TILE_HEIGHT);
    int tile_left = region.left + (int)(tile % across * PIXEL_TILE_WIDTH);
    int right = hr_min(tile_left + PIXEL_TILE_WIDTH, region.right);
    HR_PARALLEL_FOR (i, JPEG_THREADS) {
        int top = tile_top + (int)(i / HR_WARP_SIZE * ROWS_AT_ONCE),
            left = tile_left + (int)(i % HR_WARP_SIZE);
        if (top >= region.bottom || convert_usual(p, HR_JPEG_FULL_SIZE, top, left, right) ||
            convert_usual(p, HR_JPEG_SMOOTH_XY, top, left, right))
            continue;
        HR_ROLLED
        for (int y = top; y < hr_min(top + ROWS_AT_ONCE, region.bottom); y++)
            convert_rows(p, y, 1, left, right);
    }
}

HR_PASS(hr_jpeg_pixels_pass, hr_jpeg_job, hr_unshared, JPEG_THREADS, count_pixel_tiles,
        make_pixel_tile);
