/* Where every decoder puts its samples. A sink keeps the part that was asked for, and gives it the
 * wanted channels and type. */
#pragma once

#include "codecs/audio/audio.h"

#define HR_UNKNOWN_LENGTH INT64_MAX

/* Starts zeroed, but for the first two members. */
typedef struct hr_audio_sink {
    hr_audio_request request;
    hr_allocator allocator;
    hr_audio audio;
    int stored_channels;
    int64_t first, end; /* the positions that are wanted */
    int64_t capacity;
} hr_audio_sink;

typedef struct hr_audio_header {
    int64_t rate;
    int channels;
    int64_t length;        /* or HR_UNKNOWN_LENGTH */
    int64_t likely_length; /* no more memory is taken than this needs, until the samples come */
} hr_audio_header;

/* Checks the limits, and works out `first` and `end`. */
hr_error *hr_audio_sink_begin(hr_audio_sink *sink, hr_audio_header header);
/* Blocks come in order and without gaps, from `first` or before it. */
hr_error *hr_audio_sink_write(hr_audio_sink *sink, const hr_audio_block *block);

static inline int64_t hr_audio_sink_position(const hr_audio_sink *sink) {
    return sink->first + sink->audio.length;
}

static inline bool hr_audio_sink_is_full(const hr_audio_sink *sink) {
    return hr_audio_sink_position(sink) >= sink->end;
}

/* `start` is where the file begins after any ID3 tag. For a codec that is not PCM or IMA ADPCM,
 * this leaves `*is_known` false, and the sink untouched. */
hr_error *hr_decode_wav(const hr_file *file, uint64_t start, hr_audio_sink *sink, bool *is_known);
hr_error *hr_decode_flac(const hr_file *file, uint64_t start, hr_audio_sink *sink);
/* For any other format. `start` has the first bytes after any ID3 tag. */
hr_error *hr_decode_media(const hr_file *file, hr_bytes start, hr_audio_sink *sink);
