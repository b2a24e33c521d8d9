#include "codecs/audio/sink.h"

enum { SNIFFED_BYTES = 256, ID3_HEADER_BYTES = 10, ID3_HAS_FOOTER = 0x10 };

static hr_error *sniff(const hr_file *file, uint64_t at, uint8_t *room, hr_bytes *bytes) {
    *bytes =
        hr_bytes_at_most((hr_bytes){room, SNIFFED_BYTES}, at < file->size ? file->size - at : 0);
    return bytes->size ? hr_file_read(file, at, room, bytes->size) : NULL;
}

/* Taggers put one in front of any kind of file. Its size has seven bits in each byte. */
static uint64_t measure_id3_tag(hr_bytes start) {
    if (!HR_BYTES_HAVE(start, 0, "ID3") || start.size < ID3_HEADER_BYTES)
        return 0;
    uint64_t size = 0;
    for (int i = 6; i < ID3_HEADER_BYTES; i++)
        size = size << 7 | (start.data[i] & 127);
    return size + (start.data[5] & ID3_HAS_FOOTER ? 2 * ID3_HEADER_BYTES : ID3_HEADER_BYTES);
}

static bool is_wav(hr_bytes start) {
    return HR_BYTES_HAVE(start, 8, "WAVE") &&
           (HR_BYTES_HAVE(start, 0, "RIFF") || HR_BYTES_HAVE(start, 0, "RF64") ||
            HR_BYTES_HAVE(start, 0, "BW64"));
}

static hr_error *decode(const hr_file *file, hr_audio_sink *sink) {
    uint8_t room[SNIFFED_BYTES];
    hr_bytes start;
    HR_TRY(sniff(file, 0, room, &start));
    const uint64_t tag_bytes = measure_id3_tag(start);
    if (tag_bytes && tag_bytes >= file->size)
        return hr_fail(HR_ERROR_DATA, "the file is cut short: it ends with its ID3 tag");
    if (tag_bytes)
        HR_TRY(sniff(file, tag_bytes, room, &start));
    if (HR_BYTES_HAVE(start, 0, "fLaC"))
        return hr_decode_flac(file, tag_bytes, sink);
    bool is_known = false;
    if (is_wav(start))
        HR_TRY(hr_decode_wav(file, tag_bytes, sink, &is_known));
    return is_known ? NULL : hr_decode_media(file, start, sink);
}

hr_error *hr_decode_audio(const hr_file *file, hr_audio_request request, hr_allocator allocator,
                          hr_audio *audio) {
    hr_audio_sink sink = {request, allocator};
    HR_TRY(decode(file, &sink));
    *audio = sink.audio;
    if (audio->length)
        return NULL;
    return sink.first ? hr_fail(HR_ERROR_DATA, "the sound ends before the offset of %g seconds",
                                request.offset)
                      : hr_fail(HR_ERROR_DATA, "the file has no samples");
}
