/* The components' planes of samples, which the entropy decoders fill and `hr_jpeg_write_pixels`
 * reads. They lie in the job's scratch memory, and hold only the blocks that the region needs. */
#pragma once

#include "codecs/jpeg/cpu/functions.h"

/* The address of sample (y, x) of a component. */
static inline uint8_t *jpeg_sample_at(const hr_jpeg_job *job, const hr_jpeg_component *c, int y,
                                      int x) {
    return (uint8_t *)job->base.scratch + c->plane_at +
           (size_t)(y - 8 * c->blocks.top) * jpeg_plane_stride(c) + (x - 8 * c->blocks.left);
}

/* `places` comes from `order_coefficients`. */
static inline void jpeg_load_quantizers(jpeg_quantizers *quantizers, const hr_jpeg_job *job,
                                        const hr_jpeg_component *c, const uint8_t places[64]) {
    for (uint32_t z = 0; z < 64; z++) {
        int factor = (int)jpeg_quantizer(job, c, z);
        quantizers->factors[places[z]] = (int16_t)factor;
        quantizers->largest_safe[places[z]] =
            (int16_t)(JPEG_LARGEST_SAFE_VALUE / hr_max(factor, 1));
    }
}

/* The size of the row buffers that `hr_jpeg_write_pixels` needs, after the job's own scratch
 * memory. */
size_t hr_jpeg_row_buffers_bytes(const hr_jpeg_job *job);
/* Upsamples the planes, converts their colours, and stores the region in the job's output. */
void hr_jpeg_write_pixels(const hr_jpeg_job *job);
