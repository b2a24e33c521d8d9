/* The upsampling and colour conversion of codecs/jpeg/gpu/pixels.cu, a row at a time. */
#include "codecs/image/codec.h"
#include "codecs/jpeg/cpu/planes.h"

/* The buffers that follow the job's own scratch memory. */
typedef enum row_buffer { CB_ROW, CR_ROW, SUMS_ROW, RGB_ROW, ROW_BUFFERS } row_buffer;

static size_t row_buffer_bytes(const hr_jpeg_job *job) {
    return hr_align(3 * (size_t)(job->target.region.right - job->target.region.left) + 128, 64);
}

size_t hr_jpeg_row_buffers_bytes(const hr_jpeg_job *job) {
    return ROW_BUFFERS * row_buffer_bytes(job);
}

static void *row_buffer_at(const hr_jpeg_job *job, row_buffer buffer) {
    return job->base.scratch + hr_align(job->at.end, 64) + buffer * row_buffer_bytes(job);
}

/* A chroma component's values under the region's pixels in row `y`. */
static const uint8_t *chroma_row(const hr_jpeg_job *job, size_t component, int y) {
    const hr_jpeg_component *c = &job->components[component];
    int left = job->target.region.left, right = job->target.region.right;
    if (c->upsampling == HR_JPEG_FULL_SIZE)
        return jpeg_sample_at(job, c, y, left);
    int near_y = y / c->y_ratio, far_y = c->y_ratio == 2 ? jpeg_neighbour(y, c->height - 1) : y;
    uint8_t *to = row_buffer_at(job, component == 1 ? CB_ROW : CR_ROW);
    if (c->upsampling == HR_JPEG_SMOOTH_Y) {
        hr_jpeg_dispatch.blend_rows(to, jpeg_sample_at(job, c, near_y, left),
                                    jpeg_sample_at(job, c, far_y, left), right - left, 1 + (y & 1));
        return to;
    }
    /* Where the region cuts a pair of pixels, the outer neighbour may lie outside the decoded
     * blocks. Only the pixel that is cut off depends on it, so index 0 is used in its place. */
    int first = left / 2;
    bool both_ways = c->upsampling == HR_JPEG_SMOOTH_XY;
    const jpeg_chroma_rows rows = {
        .near = jpeg_sample_at(job, c, near_y, first),
        .far = jpeg_sample_at(job, c, far_y, first),
        .count = (right - 1) / 2 - first + 1,
        .before = left & 1 ? 0 : jpeg_neighbour(left, c->width - 1) - first,
        .after = right & 1 ? 0 : jpeg_neighbour(right - 1, c->width - 1) - first,
        .even_bias = both_ways ? 8 : 4,
        .odd_bias = both_ways ? 7 : 8,
    };
    hr_jpeg_dispatch.double_row(to, &rows, row_buffer_at(job, SUMS_ROW));
    return to + (left & 1);
}

void hr_jpeg_write_pixels(const hr_jpeg_job *job) {
    const hr_decode_target *target = &job->target;
    void *output = job->base.output[0];
    const hr_decoding decoding = {.target = target, .output = output, .dtype = HR_UINT8};
    int left = target->region.left, width = target->region.right - left;
    bool in_place =
        target->colour == HR_COLOUR_RGB && target->pixel_step == 3 && width >= JPEG_LEAST_ROW_ROOM;
    for (int y = target->region.top; y < target->region.bottom; y++) {
        const uint8_t *luma = jpeg_sample_at(job, &job->components[0], y, left);
        if (job->output_components == 1) {
            hr_write_row(&decoding, y, (hr_row){luma, 1, HR_UINT8, left});
            continue;
        }
        uint8_t *row =
            in_place ? hr_target_pixel(target, output, y, left) : row_buffer_at(job, RGB_ROW);
        hr_jpeg_dispatch.convert_row(row, luma, chroma_row(job, 1, y), chroma_row(job, 2, y),
                                     width);
        if (!in_place)
            hr_write_row(&decoding, y, (hr_row){row, 3, HR_UINT8, left});
    }
}
