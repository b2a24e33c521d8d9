/* The GPU's inflation against libdeflate. The input is a bare deflate stream, which gets its header
 * and the right checksum here. */
#include "codecs/image/png/gpu/job.h"
#include "input.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <zlib.h>

enum { MOST_BYTES = 1 << 17 };

extern const hr_pass hr_png_inflate_pass, hr_png_matches_pass;

/* zlib also says how far a damaged stream goes. */
static size_t inflate_with_zlib(hr_bytes input, uint8_t *to, size_t *used) {
    z_stream stream = {(uint8_t *)input.data, (uInt)input.size, .next_out = to, MOST_BYTES};
    assert_int_equal(inflateInit2(&stream, -MAX_WBITS), Z_OK);
    *used = inflate(&stream, Z_FINISH) == Z_STREAM_END ? stream.total_in : input.size;
    inflateEnd(&stream);
    return stream.total_out;
}

void fuzz(hr_bytes input) {
    static uint8_t expected[MOST_BYTES];
    size_t used, size = inflate_with_zlib(input, expected, &used);
    if (!size)
        return;
    hr_png_job job = {.stream_bytes = (uint32_t)used + 6, .stride = (uint32_t)size, .rows = 1};
    const size_t room = hr_align(job.stream_bytes, 4);
    const uint32_t checksum = __builtin_bswap32(libdeflate_adler32(1, expected, size));
    uint8_t *stream = memset(allocate_exactly(room), 0, room);
    memcpy(mempcpy(mempcpy(stream, "\x78\x01", 2), input.data, used), &checksum, sizeof checksum);
    job.base.input[0] = stream;
    job.base.scratch = allocate_exactly(hr_png_kernel.scratch_bytes(&job));
    hr_pass_run_on_cpu(&hr_png_inflate_pass, &job);
    hr_pass_run_on_cpu(&hr_png_matches_pass, &job);
    if (!hr_png_progress_of(&job)->is_sound)
        return;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (libdeflate_zlib_decompress(inflater, stream, job.stream_bytes, expected, size, NULL) ||
        memcmp(expected, hr_png_filtered(&job), size) != 0)
        abort();
    libdeflate_free_decompressor(inflater);
}
