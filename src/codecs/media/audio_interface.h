/* The media module's table for sound. */
#pragma once

#include "codecs/audio/block.h"
#include "codecs/media/interface.h"

#define HR_MEDIA_AUDIO_SYMBOL "hr_media_audio"
enum { HR_MEDIA_AUDIO_VERSION = 1 };

/* Takes the samples. Either function returns false to end the decoding, which is no fault. */
typedef struct hr_media_listener {
    void *context;
    /* Comes once, before any block, and gives the position of the first sample that is wanted.
     * `likely_length` is 0 if the file does not say. */
    bool (*begin)(void *context, int rate, int channels, int64_t likely_length, int64_t *first);
    /* Blocks follow each other without gaps, from the one that holds the first wanted sample. */
    bool (*write)(void *context, const hr_audio_block *block);
} hr_media_listener;

typedef struct hr_media_audio_table {
    uint32_t version;
    /* Decodes the file's first stream of sound, without the codec's delay and padding. */
    bool (*decode)(const hr_media_source *source, const hr_media_listener *listener,
                   hr_media_fault *fault);
} hr_media_audio_table;
