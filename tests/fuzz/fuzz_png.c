/* Our PNG decoders against libpng. The input gives a header's fields, and then the palette and the
 * filtered rows. They are wrapped here, since a mutated file would seldom pass its checksums. */
#include "codecs/image/png/gpu/job.h"
#include "codecs/image/png/libpng.h"
#include "codecs/image/png/plain.h"
#include "input.h"

#include <png.h>
#include <stdlib.h>
#include <zlib.h>

enum { FIELD_BYTES = 6, WRAPPING_BYTES = 2048 };

static uint8_t *put_chunk(uint8_t *to, const char *name, hr_bytes data) {
    png_save_uint_32(to, (uint32_t)data.size);
    memcpy(to + 4, name, 4);
    memcpy(to + 8, data.data, data.size);
    png_save_uint_32(to + 8 + data.size, (uint32_t)crc32_z(0, to + 4, 4 + data.size));
    return to + 12 + data.size;
}

static hr_bytes wrap(const uint8_t fields[FIELD_BYTES], hr_bytes rest) {
    hr_png_contents c = {fields[0] % 64 + 1, fields[1] % 16 + 1, 1 << fields[2] % 5, fields[3] % 7};
    size_t stride = hr_png_filtered_row_bytes(&c, c.width), size = stride * c.height;
    uint8_t *rows = allocate_exactly(size);
    for (size_t i = 0; i < size; i++)
        rows[i] = rest.data[i % rest.size];
    for (size_t i = 0; i < size; i += stride)
        if (rows[i] < UINT8_MAX) /* so that most rows name a filter that exists */
            rows[i] %= PNG_FILTER_VALUE_LAST;
    uLongf stream_bytes = compressBound(size);
    uint8_t *stream = allocate_exactly(stream_bytes);
    compress2(stream, &stream_bytes, rows, size, 1);

    uint8_t *file = allocate_exactly(stream_bytes + WRAPPING_BYTES), *to = file;
    uint8_t header[13] = {[3] = c.width, [7] = c.height, c.depth, c.colour_type};
    to = mempcpy(to, HR_PNG_SIGNATURE, strlen(HR_PNG_SIGNATURE));
    to = put_chunk(to, "IHDR", (hr_bytes){header, sizeof header});
    if (fields[4])
        to = put_chunk(to, "PLTE", hr_bytes_at_most(rest, (size_t)fields[4] * 4));
    if (fields[5])
        to = put_chunk(to, "tRNS", hr_bytes_at_most(rest, fields[5] - 1U));
    to = put_chunk(to, "IDAT", (hr_bytes){stream, stream_bytes / 2});
    to = put_chunk(to, "IDAT", hr_bytes_after((hr_bytes){stream, stream_bytes}, stream_bytes / 2));
    to = put_chunk(to, "IEND", (hr_bytes){header, 0});
    return (hr_bytes){file, (size_t)(to - file)};
}

static bool decode_as_the_gpu(const hr_decoding *decoding) {
    uint8_t *packed = allocate_exactly(hr_png_packed_bytes(decoding->file));
    uint32_t is_decoded = 0;
    hr_png_job job;
    if (!hr_png_pack_job(decoding, &job, packed))
        return false;
    job.base = (hr_job){{packed},
                        {decoding->output, &is_decoded},
                        allocate_exactly(hr_png_kernel.scratch_bytes(&job))};
    hr_kernel_run_passes(&hr_png_kernel, &job);
    return is_decoded;
}

void fuzz(hr_bytes input) {
    if (input.size <= FIELD_BYTES)
        return;
    hr_bytes file =
        wrap(input.data, (hr_bytes){input.data + FIELD_BYTES, input.size - FIELD_BYTES});
    hr_image_header header;
    hr_png_contents contents;
    if (!succeeds(hr_image_read_header(file, &header)) ||
        !succeeds(hr_png_find_contents(file, &contents)))
        return;
    hr_rect window = {draw(0, header.height - 1), draw(0, header.width - 1)};
    window.bottom = draw(window.top + 1, header.height);
    window.right = draw(window.left + 1, header.width);
    hr_rect all = {0, 0, window.bottom - window.top, window.right - window.left};
    bool keeps_indices = header.channels == 1 || header.has_palette ? draw(0, 1) : false;
    hr_colour colour = keeps_indices ? HR_COLOUR_GRAY : (hr_colour)draw(0, HR_COLOUR_AS_STORED);
    hr_decode_target target = hr_decode_target_for(&header, colour, window, all);
    hr_dtype dtype = draw(0, 1) ? HR_UINT8 : HR_UINT16;
    size_t bytes = (size_t)all.bottom * all.right * target.channels * hr_dtype_size(dtype);
    hr_decoding ours = {file, &header, &target, allocate_exactly(bytes), dtype, keeps_indices};
    hr_decoding theirs = ours, on_gpu = ours;
    theirs.output = allocate_exactly(bytes);
    on_gpu.output = allocate_exactly(bytes);
    const bool is_decoded = hr_png_decode_plain(&ours, &contents);
    if (decode_as_the_gpu(&on_gpu) != is_decoded)
        abort();
    if (is_decoded && (!succeeds(hr_png_decode_with_libpng(&theirs, &contents)) ||
                       memcmp(on_gpu.output, theirs.output, bytes) != 0 ||
                       memcmp(ours.output, theirs.output, bytes) != 0))
        abort();
}
