/* Pass 8: upsample the chroma, convert the colours, and store the turned and cropped image. */
#include "kernels/jpeg/scratch.h"

enum { PIXEL_TILE_WIDTH = 32, PIXEL_TILE_HEIGHT = 64 };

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

HR_INLINE void make_pixel_tile(const hr_jpeg_job *job, uint32_t tile, hr_unshared *shared) {
    bool decoded = jpeg_is_indexed(job) && !jpeg_progress_of(job)->bad_values;
    HR_PARALLEL_FOR (i, tile == 0)
        *(uint32_t *)job->base.output[1] = decoded;
    if (!decoded)
        return;
    /* Copies, which the byte stores cannot alias. */
    const hr_decode_target target = job->target;
    const plane first = plane_of(job, 0), second = plane_of(job, 1), third = plane_of(job, 2);
    const bool is_gray = job->output_components == 1, stores_rgb = job->stores_rgb;
    void *output = job->base.output[0];

    uint32_t across = pixel_tiles_across(target.region);
    int top = target.region.top + (int)(tile / across * PIXEL_TILE_HEIGHT);
    int left = target.region.left + (int)(tile % across * PIXEL_TILE_WIDTH);
    HR_PARALLEL_FOR (i, PIXEL_TILE_WIDTH * hr_min(target.region.bottom - top, PIXEL_TILE_HEIGHT)) {
        int y = top + (int)(i / PIXEL_TILE_WIDTH), x = left + (int)(i % PIXEL_TILE_WIDTH);
        if (x >= target.region.right)
            continue;
        uint8_t *to = hr_target_pixel(&target, output, y, x);
        int luma = upsample(&first, y, x);
        if (is_gray)
            hr_put_pixel(to, target.colour, luma, luma, luma);
        else if (stores_rgb)
            hr_put_pixel(to, target.colour, luma, upsample(&second, y, x), upsample(&third, y, x));
        else
            jpeg_put_ycbcr(to, target.colour, luma, upsample(&second, y, x) - 128,
                           upsample(&third, y, x) - 128);
    }
}

HR_PASS(hr_jpeg_pixels_pass, hr_jpeg_job, hr_unshared, JPEG_THREADS, count_pixel_tiles,
        make_pixel_tile);
