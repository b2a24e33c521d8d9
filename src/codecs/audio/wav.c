/* WAV, and RF64, which is WAV with 64-bit sizes. Only the bytes of the wanted part are read. */
#include "base/portable.h"
#include "codecs/audio/ima_adpcm.h"

#include <inttypes.h>

enum { PCM = 1, FLOAT = 3, A_LAW = 6, MU_LAW = 7, IMA_ADPCM = 0x11, EXTENSIBLE = 0xFFFE };
enum {
    FILE_HEADER_BYTES = 12,
    CHUNK_HEADER_BYTES = 8,
    MOST_CHUNKS = 1000,
    LEAST_FORMAT_BYTES = 16,
    EXTENSIBLE_FORMAT_BYTES = 40,
    PIECE_BYTES = 1 << 16, /* a block's size has 16 bits, so any block fits */
};

typedef struct wav {
    const hr_file *file;
    uint64_t stated_end; /* of the file */
    bool has_format, has_data;
    int codec, channels, bits;
    int64_t rate;
    size_t block_bytes; /* one sample of every channel, or one ADPCM block */
    uint64_t data_at, data_bytes;
    uint64_t long_data_bytes; /* RF64's, or 0 */
} wav;

static hr_error *read_header(const wav *w, uint64_t at, uint8_t *to, size_t size) {
    if (at + size > w->file->size)
        return hr_fail(HR_ERROR_DATA, "the file is cut short: it ends before its %s",
                       w->has_data ? "format" : "samples");
    return hr_file_read(w->file, at, to, size);
}

static hr_error *read_format(wav *w, uint64_t at, uint64_t size) {
    uint8_t format[EXTENSIBLE_FORMAT_BYTES] = {0};
    if (size < LEAST_FORMAT_BYTES)
        return hr_fail(HR_ERROR_DATA, "the file is damaged: its format has only %d bytes",
                       (int)size);
    HR_TRY(read_header(w, at, format, size < sizeof format ? size : sizeof format));
    w->codec = (int)hr_read_little_endian(format, 2);
    w->channels = (int)hr_read_little_endian(format + 2, 2);
    w->rate = (int64_t)hr_read_little_endian(format + 4, 4);
    w->block_bytes = hr_read_little_endian(format + 12, 2);
    w->bits = (int)hr_read_little_endian(format + 14, 2);
    if (w->codec == EXTENSIBLE) /* the codec is then the start of a GUID */
        w->codec = (int)hr_read_little_endian(format + 24, 2);
    w->has_format = true;
    return NULL;
}

/* A program that writes to a pipe cannot go back to fill in the size. It leaves 0, or a number near
 * the largest that fits in 31 or 32 bits. */
static bool may_be_placeholder(uint64_t size) {
    return !size || (size >= 0x7FFF0000 && size <= 0x80000000) ||
           (size >= 0xFFFF0000 && size <= UINT32_MAX);
}

static hr_error *find_samples(wav *w, uint64_t at, uint64_t size) {
    const uint64_t left = w->file->size - at;
    if (size == UINT32_MAX && w->long_data_bytes)
        size = w->long_data_bytes;
    else if (may_be_placeholder(size) && (size > left || w->stated_end != w->file->size))
        size = left;
    else if (size < left) /* over 4 GiB, some programs keep only the size's low bits */
        size += (left - size) >> 32 << 32;
    if (size > left)
        return hr_fail(HR_ERROR_DATA,
                       "the file is cut short: it has %" PRIu64 " of its %" PRIu64
                       " bytes of samples",
                       left, size);
    w->data_at = at;
    w->data_bytes = size;
    w->has_data = true;
    return NULL;
}

/* Moves `at` on to the next chunk. */
static hr_error *read_chunk(wav *w, uint64_t *at) {
    uint8_t header[CHUNK_HEADER_BYTES], sizes[16];
    HR_TRY(read_header(w, *at, header, sizeof header));
    uint64_t size = hr_read_little_endian(header + 4, 4);
    *at += sizeof header;
    if (memcmp(header, "fmt ", 4) == 0) {
        HR_TRY(read_format(w, *at, size));
    } else if (memcmp(header, "ds64", 4) == 0) {
        HR_TRY(read_header(w, *at, sizes, sizeof sizes));
        w->long_data_bytes = hr_read_little_endian(sizes + 8, 8);
    } else if (memcmp(header, "data", 4) == 0) {
        HR_TRY(find_samples(w, *at, size));
        size = w->data_bytes;
    }
    *at += size;
    /* A zero should follow a chunk of an odd size, but some programs leave it out. */
    if (size % 2 && !(w->has_format && w->has_data)) {
        HR_TRY(read_header(w, *at, header, 1));
        *at += header[0] < 'A';
    }
    return NULL;
}

static hr_error *read_chunks(wav *w, uint64_t start) {
    uint8_t header[FILE_HEADER_BYTES];
    HR_TRY(read_header(w, start, header, sizeof header));
    w->stated_end = start + CHUNK_HEADER_BYTES + hr_read_little_endian(header + 4, 4);
    uint64_t at = start + sizeof header;
    for (int count = 0; !w->has_format || !w->has_data; count++) {
        if (count == MOST_CHUNKS)
            return hr_fail(HR_ERROR_DATA, "the file is damaged: its first %d chunks lack its %s",
                           MOST_CHUNKS, w->has_data ? "format" : "samples");
        HR_TRY(read_chunk(w, &at));
    }
    return NULL;
}

static hr_error *fail_block_size(const wav *w) {
    return hr_fail(HR_ERROR_DATA,
                   "the file is damaged: %d channel(s) of %d bits do not make blocks of %zu bytes",
                   w->channels, w->bits, w->block_bytes);
}

/* Samples with fewer bits than their bytes hold, such as 20 in 3, have them at the top. */
static hr_error *choose_format(const wav *w, hr_sample_format *format) {
    static const struct {
        int codec, bytes;
        hr_sample_format format;
    } formats[] = {
        {PCM, 1, HR_SAMPLES_UINT8},     {PCM, 2, HR_SAMPLES_INT16},
        {PCM, 3, HR_SAMPLES_INT24},     {PCM, 4, HR_SAMPLES_INT32},
        {FLOAT, 4, HR_SAMPLES_FLOAT32}, {FLOAT, 8, HR_SAMPLES_FLOAT64},
        {A_LAW, 1, HR_SAMPLES_A_LAW},   {MU_LAW, 1, HR_SAMPLES_MU_LAW},
    };
    const int bytes = (w->bits + 7) / 8;
    if (w->block_bytes != (size_t)bytes * (size_t)w->channels)
        return fail_block_size(w);
    for (size_t i = 0; i < HR_COUNT_OF(formats); i++) {
        *format = formats[i].format;
        if (formats[i].codec == w->codec && formats[i].bytes == bytes)
            return NULL;
    }
    return hr_fail(HR_ERROR_DATA, "its samples of %d bits are not supported", w->bits);
}

static hr_error *begin(const wav *w, int64_t length, hr_audio_sink *sink) {
    return hr_audio_sink_begin(sink, (hr_audio_header){w->rate, w->channels, length, length});
}

static hr_error *decode_pcm(const wav *w, hr_audio_sink *sink) {
    uint8_t piece[PIECE_BYTES];
    hr_audio_block block = {.stride = w->block_bytes, .is_interleaved = true};
    HR_TRY(choose_format(w, &block.format));
    HR_TRY(begin(w, (int64_t)(w->data_bytes / w->block_bytes), sink));
    for (int c = 0; c < w->channels; c++)
        block.channels[c] = piece + w->block_bytes / (size_t)w->channels * (size_t)c;
    const int64_t most = (int64_t)(sizeof piece / w->block_bytes);
    for (block.position = sink->first; block.position < sink->end; block.position += most) {
        block.length = (int)(sink->end - block.position < most ? sink->end - block.position : most);
        HR_TRY(hr_file_read(w->file, w->data_at + (uint64_t)block.position * w->block_bytes, piece,
                            (size_t)block.length * w->block_bytes));
        HR_TRY(hr_audio_sink_write(sink, &block));
    }
    return NULL;
}

/* The last block may be short. Its padding counts as sound, as it does in FFmpeg. */
static hr_error *decode_adpcm(const wav *w, hr_audio_sink *sink) {
    uint8_t piece[PIECE_BYTES];
    const int per_block = hr_ima_block_length(w->block_bytes, w->channels);
    if (!per_block)
        return fail_block_size(w);
    HR_TRY(begin(w,
                 (int64_t)(w->data_bytes / w->block_bytes) * per_block +
                     hr_ima_block_length(w->data_bytes % w->block_bytes, w->channels),
                 sink));
    for (int64_t index = sink->first / per_block; !hr_audio_sink_is_full(sink); index++) {
        const uint64_t at = (uint64_t)index * w->block_bytes;
        hr_bytes bytes = hr_bytes_at_most((hr_bytes){piece, w->block_bytes}, w->data_bytes - at);
        HR_TRY(hr_file_read(w->file, w->data_at + at, piece, bytes.size));
        HR_TRY(hr_decode_ima_block(bytes, index * per_block, sink));
    }
    return NULL;
}

hr_error *hr_decode_wav(const hr_file *file, uint64_t start, hr_audio_sink *sink, bool *is_known) {
    wav w = {file};
    HR_TRY(read_chunks(&w, start));
    const bool is_adpcm = w.codec == IMA_ADPCM && w.bits == 4;
    *is_known =
        is_adpcm || w.codec == PCM || w.codec == FLOAT || w.codec == A_LAW || w.codec == MU_LAW;
    if (!*is_known)
        return NULL;
    if (!w.channels)
        return hr_fail(HR_ERROR_DATA, "the file is damaged: it has no channels");
    return is_adpcm ? decode_adpcm(&w, sink) : decode_pcm(&w, sink);
}
