/* Every format of sound. A part of a WAV file must equal that stretch of the whole. */
#include "input.h"

#include "codecs/audio/audio.h"
#include "tensor/dtype.h"

/* A few bytes of FLAC can hold hours of silence. */
enum { MOST_BYTES = 1 << 22 };

static hr_error *allocate_little(const void *context, size_t bytes, void **data) {
    if (bytes > MOST_BYTES)
        return hr_out_of_memory();
    *data = allocate_exactly(bytes);
    return NULL;
}

static bool decodes(hr_bytes input, hr_audio_request request, hr_audio *audio) {
    const hr_file file = hr_file_in_memory("input", (hr_file_part){0, input});
    return succeeds(hr_decode_audio(&file, request, (hr_allocator){allocate_little}, audio));
}

void fuzz(hr_bytes input) {
    static const hr_dtype dtypes[] = {HR_FLOAT32, HR_INT16, HR_INT32};
    hr_audio_request request = {0, 0, draw(0, 1), dtypes[draw(0, 2)]};
    hr_audio whole = {.rate = 8000}, part;
    const bool is_whole = decodes(input, request, &whole);
    const size_t stride = (size_t)whole.channels * (size_t)hr_dtype_size(request.dtype);
    if (is_whole)
        touch(whole.samples, (size_t)whole.length * stride);
    const int first = draw(0, 3) ? draw(0, 700) : draw(0, 3 * hr_max(whole.rate, 1));
    request.only_counts = !draw(0, 9);
    request.offset = (first + 0.5) / hr_max(whole.rate, 1);
    request.duration = draw(0, 300) / (double)hr_max(whole.rate, 1);
    if (!decodes(input, request, &part) || !is_whole || request.only_counts ||
        !HR_BYTES_HAVE(input, 8, "WAVE"))
        return;
    assert_true(first + part.length <= whole.length);
    assert_memory_equal(part.samples, (char *)whole.samples + (size_t)first * stride,
                        (size_t)part.length * stride);
}
