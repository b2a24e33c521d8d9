/* Pass 4: convert the region's pixels, turn them and store them, as rows.c does on the CPU. */
#include "codecs/image/png/gpu/job.h"
#include "codecs/image/wide.h"

enum { PNG_PIXEL_THREADS = 256, PNG_PIXELS_PER_BLOCK = 4 * PNG_PIXEL_THREADS };

typedef struct png_pixel {
    int values[4];
    int channels;
} png_pixel;

HR_INLINE int png_sample(const hr_png_job *job, const uint8_t *row, size_t index) {
    if (job->depth == 8)
        return row[index];
    if (job->depth == 16)
        return row[2 * index] << 8 | row[2 * index + 1];
    const size_t bit = index * (size_t)job->depth;
    const int most = (1 << job->depth) - 1,
              level = row[bit / 8] >> (8 - job->depth - (int)(bit % 8)) & most;
    return job->is_indexed ? level : level * (UINT8_MAX / most);
}

HR_INLINE png_pixel read_png_pixel(const hr_png_job *job, int y, int x) {
    const uint8_t *row = hr_png_filtered(job) + (size_t)y * job->stride + 1;
    png_pixel pixel = {{0}, job->samples};
    HR_UNROLL
    for (int c = 0; c < 4; c++)
        if (c < job->samples)
            pixel.values[c] = png_sample(job, row, (size_t)x * (size_t)job->samples + (size_t)c);
    if (!job->is_indexed || job->keeps_indices)
        return pixel;
    const uint32_t colour = ((const uint32_t *)job->base.input[0])[pixel.values[0]];
    pixel.channels = job->target.channels == 4 ? 4 : 3;
    HR_UNROLL
    for (int c = 0; c < 4; c++)
        pixel.values[c] = (int)(colour >> 8 * c & 255);
    return pixel;
}

HR_INLINE void store_png_bytes(const hr_png_job *job, int y, int x, png_pixel pixel) {
    uint8_t *to = hr_target_pixel(&job->target, job->base.output[0], y, x);
    const int shift = job->depth == 16 ? 8 : 0;
    if (job->target.colour != HR_COLOUR_AS_STORED) {
        const bool is_gray = pixel.channels < 3;
        hr_put_pixel(to, job->target.colour, pixel.values[0] >> shift,
                     (is_gray ? pixel.values[0] : pixel.values[1]) >> shift,
                     (is_gray ? pixel.values[0] : pixel.values[2]) >> shift);
        return;
    }
    HR_UNROLL
    for (int c = 0; c < 4; c++)
        if (c < pixel.channels)
            to[c] = (uint8_t)(pixel.values[c] >> shift);
}

HR_CALLED void store_wide_png_pixel(const hr_png_job *job, int y, int x, png_pixel pixel) {
    const hr_decode_target *target = &job->target;
    double values[] = {(double)pixel.values[0], (double)pixel.values[1], (double)pixel.values[2],
                       (double)pixel.values[3]};
    hr_store_wide_pixel(
        job->base.output[0],
        (size_t)(target->origin + (int64_t)y * target->row_step + (int64_t)x * target->pixel_step),
        target,
        hr_widening_of(job->depth == 16 ? HR_UINT16 : HR_UINT8, job->dtype, job->keeps_indices),
        values, pixel.channels);
}

HR_INLINE uint32_t count_png_pixels(const hr_png_job *job) {
    const hr_rect region = job->target.region;
    return (uint32_t)(region.bottom - region.top) * (uint32_t)(region.right - region.left);
}

HR_INLINE uint32_t count_png_pixel_blocks(const hr_png_job *job) {
    return hr_divide_up(count_png_pixels(job), PNG_PIXELS_PER_BLOCK);
}

HR_INLINE void store_png_pixels(const hr_png_job *__restrict__ job, uint32_t block,
                                hr_unshared *shared) {
    const hr_rect region = job->target.region;
    const uint32_t first = block * PNG_PIXELS_PER_BLOCK,
                   width = (uint32_t)(region.right - region.left);
    if (!hr_png_progress_of(job)->is_sound)
        return;
    HR_PARALLEL_FOR (i, hr_min(PNG_PIXELS_PER_BLOCK, (int)(count_png_pixels(job) - first))) {
        const int y = region.top + (int)((first + i) / width),
                  x = region.left + (int)((first + i) % width);
        if (job->dtype == HR_UINT8)
            store_png_bytes(job, y, x, read_png_pixel(job, y, x));
        else
            store_wide_png_pixel(job, y, x, read_png_pixel(job, y, x));
    }
}

HR_PASS(hr_png_pixels_pass, hr_png_job, hr_unshared, PNG_PIXEL_THREADS, count_png_pixel_blocks,
        store_png_pixels);
