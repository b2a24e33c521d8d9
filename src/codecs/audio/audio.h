/* Decoding sound, whose format is told by the file's content. */
#pragma once

#include "codecs/audio/block.h"
#include "storage/file.h"

enum {
    HR_MAX_SAMPLE_RATE = 768000,
    HR_MAX_AUDIO_SAMPLES = 1 << 29, /* of all the channels that are given, together */
};

typedef struct hr_audio_request {
    double offset, duration; /* in seconds; a duration of 0 reaches to the end */
    bool downmixes;          /* gives the mean of the channels */
    hr_dtype dtype;          /* int16, int32 or float32 */
    /* If this is above 0 and not the file's rate, the samples are float32, to be resampled. */
    float wanted_rate;
    bool only_counts; /* keeps no samples, and so needs no memory and has no limit on length */
} hr_audio_request;

typedef struct hr_audio {
    void *samples; /* [length][channels] */
    int64_t length;
    int rate, channels;
    hr_dtype dtype;
} hr_audio;

/* Gives at least one sample, in the allocator's memory. The part may reach past the file's end. */
hr_error *hr_decode_audio(const hr_file *file, hr_audio_request request, hr_allocator allocator,
                          hr_audio *audio);
