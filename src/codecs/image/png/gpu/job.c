#include "codecs/image/png/gpu/job.h"

#include "codecs/image/png/chunks.h"

/* So that a bit's position fits in 30 bits. */
enum { MOST_STREAM_BYTES = 64 << 20 };

size_t hr_png_packed_bytes(hr_bytes file) {
    return HR_PNG_PALETTE_BYTES + hr_align(file.size, 16);
}

/* Deflate, with a window of at most 32 KiB and no preset dictionary. */
static bool has_zlib_header(const uint8_t *stream, size_t size) {
    return size >= 7 && (stream[0] & 0x8F) == 8 && !(stream[1] & 0x20) &&
           hr_read_big_endian(stream, 2) % 31 == 0;
}

bool hr_png_pack_job(const hr_decoding *decoding, void *opaque, uint8_t *packed) {
    hr_png_job *job = opaque;
    hr_png_contents c;
    hr_error *error = hr_png_find_contents(decoding->file, &c);
    const bool is_plain = !error && hr_png_is_plain(&c) && c.from_pixels.size <= MOST_STREAM_BYTES;
    hr_error_free(error);
    if (!is_plain)
        return false;
    const bool is_indexed = decoding->header->has_palette;
    *job = (hr_png_job){
        .target = *decoding->target,
        .dtype = decoding->dtype,
        .is_indexed = is_indexed,
        .keeps_indices = decoding->keeps_indices,
        .depth = c.depth,
        .samples = hr_png_samples_per_pixel(&c),
        .stream_at = is_indexed ? HR_PNG_PALETTE_BYTES : 0,
        .stride = (uint32_t)hr_png_filtered_row_bytes(&c, c.width),
        .rows = c.height,
    };
    if (is_indexed)
        hr_png_load_palette(&c, (hr_palette *)packed);
    uint8_t *stream = packed + job->stream_at;
    job->stream_bytes = (uint32_t)hr_png_join_image_data(&c, stream);
    memset(stream + job->stream_bytes, 0, -job->stream_bytes % 4); /* it is read in words */
    return has_zlib_header(stream, job->stream_bytes);
}

static size_t scratch_bytes(const void *job) {
    return sizeof(hr_png_progress) + (32 + sizeof(uint32_t)) * hr_png_mark_words(job);
}

extern const hr_pass hr_png_inflate_pass, hr_png_matches_pass, hr_png_unfilter_pass,
    hr_png_pixels_pass;

const hr_kernel hr_png_kernel = {
    sizeof(hr_png_job),
    {&hr_png_inflate_pass, &hr_png_matches_pass, &hr_png_unfilter_pass, &hr_png_pixels_pass},
    scratch_bytes,
};
