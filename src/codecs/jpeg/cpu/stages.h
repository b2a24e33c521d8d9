/* The stages of our CPU decoders that follow unstuffing. */
#pragma once

#include "codecs/jpeg/scans.h"
#include "codecs/jpeg/scratch.h"

/* They follow the job's own scratch memory: two chroma rows, their sums, and a row of pixels. */
enum { JPEG_ROW_BUFFERS = 4 };

static inline size_t jpeg_row_buffer_bytes(const hr_jpeg_job *job) {
    return hr_align(3 * (size_t)(job->target.region.right - job->target.region.left) + 128, 64);
}

static inline void *jpeg_row_buffer(const hr_jpeg_job *job, size_t index) {
    return job->base.scratch + hr_align(job->at.end, 64) + index * jpeg_row_buffer_bytes(job);
}

/* From the stream to the components' planes. Returns false if the stream is damaged. */
bool hr_jpeg_decode_planes_avx2(const hr_jpeg_job *job);
bool hr_jpeg_decode_scans_avx2(const hr_jpeg_job *job, const hr_jpeg_scans *scans);
void hr_jpeg_write_pixels_avx2(const hr_jpeg_job *job);
