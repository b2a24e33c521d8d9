/* A block starts with four bytes for each channel: its first sample, and the index of its first
 * step. The channels then take turns, each with a group of eight codes in four bytes. */
#include "codecs/audio/ima_adpcm.h"

#include "base/portable.h"

enum { GROUP_BYTES = 4, GROUP_LENGTH = 8 };

/* The step sizes that the standard lays down. */
static const int16_t steps[] = {
    7,     8,     9,     10,    11,    12,    13,    14,    16,    17,    19,   21,    23,
    25,    28,    31,    34,    37,    41,    45,    50,    55,    60,    66,   73,    80,
    88,    97,    107,   118,   130,   143,   157,   173,   190,   209,   230,  253,   279,
    307,   337,   371,   408,   449,   494,   544,   598,   658,   724,   796,  876,   963,
    1060,  1166,  1282,  1411,  1552,  1707,  1878,  2066,  2272,  2499,  2749, 3024,  3327,
    3660,  4026,  4428,  4871,  5358,  5894,  6484,  7132,  7845,  8630,  9493, 10442, 11487,
    12635, 13899, 15289, 16818, 18500, 20350, 22385, 24623, 27086, 29794, 32767};

typedef struct predictor {
    int sample, step_index;
} predictor;

static int16_t decode_code(predictor *state, int code) {
    const int step = steps[state->step_index], magnitude = code & 7;
    const int change =
        step / 8 + (code & 4 ? step : 0) + (code & 2 ? step / 2 : 0) + (code & 1 ? step / 4 : 0);
    state->sample = hr_clamp(state->sample + (code & 8 ? -change : change), INT16_MIN, INT16_MAX);
    state->step_index = hr_clamp(state->step_index + (magnitude < 4 ? -1 : 2 * (magnitude - 3)), 0,
                                 (int)HR_COUNT_OF(steps) - 1);
    return (int16_t)state->sample;
}

int hr_ima_block_length(size_t bytes, int channels) {
    int groups = (int)(bytes / GROUP_BYTES / (size_t)channels);
    return groups ? 1 + (groups - 1) * GROUP_LENGTH : 0;
}

hr_error *hr_decode_ima_block(hr_bytes bytes, int64_t position, hr_audio_sink *sink) {
    const int channels = sink->stored_channels;
    const int64_t end = position + hr_ima_block_length(bytes.size, channels);
    const uint8_t *next = bytes.data;
    predictor states[HR_MAX_AUDIO_CHANNELS];
    int16_t samples[HR_MAX_AUDIO_CHANNELS][GROUP_LENGTH];
    hr_audio_block block = {position, 1, HR_SAMPLES_INT16, .stride = sizeof(int16_t)};
    for (int c = 0; c < channels; c++, next += GROUP_BYTES) {
        samples[c][0] = (int16_t)hr_read_little_endian(next, 2);
        states[c] = (predictor){samples[c][0], next[2]};
        block.channels[c] = (const uint8_t *)samples[c];
        if (next[2] >= HR_COUNT_OF(steps))
            return hr_fail(HR_ERROR_DATA, "the file is damaged: a block has the step %d", next[2]);
    }
    for (;;) {
        HR_TRY(hr_audio_sink_write(sink, &block));
        block.position += block.length;
        block.length = GROUP_LENGTH;
        if (block.position >= end || hr_audio_sink_is_full(sink))
            return NULL;
        for (int c = 0; c < channels; c++, next += GROUP_BYTES)
            for (int i = 0; i < GROUP_LENGTH; i++)
                samples[c][i] = decode_code(&states[c], next[i / 2] >> i % 2 * 4 & 15);
    }
}
