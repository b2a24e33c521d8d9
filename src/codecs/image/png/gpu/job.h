/* The GPU decoder for PNG. docs/png.md explains the method.
 *
 * The job's input is what hr_png_pack_job wrote. Its first output is the image, and its second a
 * uint32 that becomes 1 if the pixels are the CPU's, or 0 if the file must be decoded there. The
 * host has checked the chunks; nothing is assumed about the compressed data. */
#pragma once

#include "kernels/block.h"
#include "kernels/colour/colour.h"
#include "tensor/dtype.h"

enum { HR_PNG_PALETTE_BYTES = 4 * 256 };

typedef struct hr_png_job {
    hr_job base;
    hr_decode_target target;
    hr_dtype dtype;
    bool is_indexed, keeps_indices;
    int depth, samples;    /* bits in a sample, and samples in a pixel */
    uint32_t stream_at;    /* in the input, which starts with the palette if there is one */
    uint32_t stream_bytes; /* of zlib's format, with its header and checksum */
    uint32_t stride, rows; /* of the filtered image, whose rows start with their filter's number */
} hr_png_job;

/* What one pass leaves for the next. */
typedef struct hr_png_progress {
    uint32_t is_sound;
    uint32_t checksum; /* that the stream states */
} __attribute__((aligned(16))) hr_png_progress;

/* The scratch memory has the progress, the filtered image, and a bit for each byte of that image
 * that says whether a match starts there. */

HR_INLINE uint32_t hr_png_filtered_bytes(const hr_png_job *job) {
    return job->stride * job->rows;
}

HR_INLINE uint32_t hr_png_mark_words(const hr_png_job *job) {
    return hr_divide_up(hr_png_filtered_bytes(job), 32);
}

HR_INLINE hr_png_progress *hr_png_progress_of(const hr_png_job *job) {
    return (hr_png_progress *)job->base.scratch;
}

HR_INLINE uint8_t *hr_png_filtered(const hr_png_job *job) {
    return (uint8_t *)(hr_png_progress_of(job) + 1);
}

HR_INLINE uint32_t *hr_png_marks(const hr_png_job *job) {
    return (uint32_t *)(hr_png_filtered(job) + (size_t)32 * hr_png_mark_words(job));
}

/* For the passes in which one thread block takes a whole file. */
HR_INLINE uint32_t hr_png_one_block(const hr_png_job *job) {
    return 1;
}

#ifndef __CUDACC__
#include "codecs/image/codec.h"

extern const hr_kernel hr_png_kernel;

/* The room that hr_png_pack_job needs. It is a multiple of 16. */
size_t hr_png_packed_bytes(hr_bytes file);
/* Describes an hr_png_job, apart from its hr_job, and writes its input to `packed`. Returns false
 * for a file that only the CPU can decode, or refuse. */
bool hr_png_pack_job(const hr_decoding *decoding, void *job, uint8_t *packed);
#endif
