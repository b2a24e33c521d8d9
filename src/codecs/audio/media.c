/* The formats that the media module decodes. */
#include "codecs/audio/sink.h"
#include "codecs/media/audio_interface.h"
#include "codecs/media/module.h"
#include "storage/sniff.h"

/* A file's own word for its length is believed up to this. */
enum { MOST_LIKELY_SAMPLES_PER_BYTE = 64 };

typedef struct listening {
    hr_audio_sink *sink;
    int64_t file_bytes;
    hr_error *error;
} listening;

static bool begin(void *context, int rate, int channels, int64_t likely_length, int64_t *first) {
    listening *l = context;
    const int64_t most = l->file_bytes * MOST_LIKELY_SAMPLES_PER_BYTE;
    /* A stated length is often a little short. */
    likely_length = likely_length ? likely_length + rate / 4 : l->file_bytes;
    l->error = hr_audio_sink_begin(l->sink,
                                   (hr_audio_header){rate, channels, HR_UNKNOWN_LENGTH,
                                                     likely_length < most ? likely_length : most});
    *first = l->sink->first;
    return !l->error;
}

static bool take_block(void *context, const hr_audio_block *block) {
    listening *l = context;
    l->error = hr_audio_sink_write(l->sink, block);
    return !l->error && !hr_audio_sink_is_full(l->sink);
}

/* Whether a file starts as one of the module's formats does. An MP3 file may also have other
 * bytes before its first frame. */
static bool looks_like_media(hr_bytes start) {
    const bool has_frame_sync = start.size > 1 && start.data[0] == 0xFF && start.data[1] >= 0xE0;
    return has_frame_sync || HR_BYTES_HAVE(start, 0, "OggS") || HR_BYTES_HAVE(start, 4, "ftyp") ||
           HR_BYTES_HAVE(start, 0, "\x1A\x45\xDF\xA3") || HR_BYTES_HAVE(start, 8, "WAVE") ||
           HR_BYTES_HAVE(start, 8, "AVI ") || HR_BYTES_HAVE(start, 0, "FORM") ||
           HR_BYTES_HAVE(start, 0, "NIST_1A") || HR_BYTES_HAVE(start, 0, ".snd") ||
           HR_BYTES_HAVE(start, 0, "caff") || HR_BYTES_HAVE(start, 0, "riff");
}

/* Without the module, a file that is no sound at all is still only a bad sample. */
hr_error *hr_decode_media(const hr_file *file, hr_bytes start, hr_audio_sink *sink) {
    const hr_media_audio_table *table;
    hr_error *error = hr_media_table(HR_MEDIA_AUDIO_SYMBOL, HR_MEDIA_AUDIO_VERSION,
                                     "sound that is not plain WAV or FLAC", (const void **)&table);
    if (error && !looks_like_media(start)) {
        hr_error_free(error);
        return hr_explain_wrong_format(start, "a sound that can be read without the media module");
    }
    HR_TRY(error);
    listening l = {sink, (int64_t)file->size};
    hr_media_input input = {file};
    const hr_media_source source = hr_media_source_of(&input);
    hr_media_fault fault;
    if (!table->decode(&source, &(hr_media_listener){&l, begin, take_block}, &fault))
        return hr_media_error(&fault, &input, "a sound");
    if (!l.error)
        return input.error;
    hr_error_free(input.error);
    return l.error;
}
