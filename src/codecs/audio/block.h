/* Samples as a decoder has them. The media module includes this too, so it needs only standard
 * headers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HR_MAX_AUDIO_CHANNELS = 64 };

/* All are little-endian. The floats come last. */
typedef enum hr_sample_format {
    HR_SAMPLES_UINT8,
    HR_SAMPLES_A_LAW,
    HR_SAMPLES_MU_LAW,
    HR_SAMPLES_INT16,
    HR_SAMPLES_INT24,
    HR_SAMPLES_INT32,
    HR_SAMPLES_FLOAT32,
    HR_SAMPLES_FLOAT64,
} hr_sample_format;

/* A stretch of every channel. Positions and lengths count the samples of one channel. */
typedef struct hr_audio_block {
    int64_t position; /* of its first sample in the file */
    int length;
    hr_sample_format format;
    int unused_bits; /* at the top of an HR_SAMPLES_INT32 */
    size_t stride;   /* the bytes from one sample of a channel to its next */
    const uint8_t *channels[HR_MAX_AUDIO_CHANNELS]; /* which need not be aligned */
    bool is_interleaved; /* the channels take turns without gaps, and no bits are unused */
} hr_audio_block;
