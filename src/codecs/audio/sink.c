#include "codecs/audio/sink.h"

#include "kernels/convert.h"

#include <inttypes.h>

/* Samples are converted so many at a time, which stay in the cache between the loops. */
enum { STRIP = 512 };

static hr_error *check_length(const hr_audio *audio, int64_t length) {
    const int most = HR_MAX_AUDIO_SAMPLES / audio->channels;
    if (length <= most)
        return NULL;
    return hr_fail(HR_ERROR_DATA,
                   "the sound is over the limit of %d samples, which %d channel(s) at %d Hz reach "
                   "in %d seconds; decode a part of it",
                   HR_MAX_AUDIO_SAMPLES, audio->channels, audio->rate, most / audio->rate);
}

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* Rounds down, as NeMo and DALI do. */
static int64_t count_samples(double seconds, int64_t rate) {
    return (int64_t)fmin(seconds * (double)rate, 0x1p60);
}

static size_t count_bytes(const hr_audio_sink *sink, int64_t length) {
    return (size_t)length * (size_t)(sink->audio.channels * hr_dtype_size(sink->audio.dtype));
}

static hr_error *make_room(hr_audio_sink *sink, int64_t length) {
    hr_audio *audio = &sink->audio;
    const void *before = audio->samples;
    sink->capacity =
        least(least(length, sink->end - sink->first), HR_MAX_AUDIO_SAMPLES / audio->channels);
    HR_TRY(sink->allocator.allocate(sink->allocator.context, count_bytes(sink, sink->capacity),
                                    &audio->samples));
    if (before)
        memcpy(audio->samples, before, count_bytes(sink, audio->length));
    return NULL;
}

hr_error *hr_audio_sink_begin(hr_audio_sink *sink, hr_audio_header header) {
    const hr_audio_request *request = &sink->request;
    if (header.rate < 1 || header.rate > HR_MAX_SAMPLE_RATE)
        return hr_fail(HR_ERROR_DATA, "its rate is %" PRId64 " Hz, but must be from 1 to %d",
                       header.rate, HR_MAX_SAMPLE_RATE);
    if (header.channels < 1 || header.channels > HR_MAX_AUDIO_CHANNELS)
        return hr_fail(HR_ERROR_DATA, "it has %d channels, but must have from 1 to %d",
                       header.channels, HR_MAX_AUDIO_CHANNELS);
    sink->audio.rate = (int)header.rate;
    sink->audio.channels = request->downmixes ? 1 : header.channels;
    const bool is_resampled =
        request->wanted_rate > 0 && request->wanted_rate != (float)header.rate;
    sink->audio.dtype = is_resampled ? HR_FLOAT32 : request->dtype;
    sink->stored_channels = header.channels;
    sink->first = count_samples(request->offset, header.rate);
    sink->end = header.length;
    if (!header.length)
        return hr_fail(HR_ERROR_DATA, "the file has no samples");
    if (sink->first >= header.length)
        return hr_fail(HR_ERROR_DATA, "the offset is %g seconds, but the sound lasts only %g",
                       request->offset, (double)header.length / (double)header.rate);
    if (request->duration > 0)
        sink->end = least(sink->end, sink->first + count_samples(request->duration, header.rate));
    if (sink->end == sink->first)
        return hr_fail(HR_ERROR_DATA, "a duration of %g seconds is less than one sample",
                       request->duration);
    if (request->only_counts)
        return NULL;
    if (header.length != HR_UNKNOWN_LENGTH)
        HR_TRY(check_length(&sink->audio, sink->end - sink->first));
    return make_room(sink, header.likely_length > STRIP ? header.likely_length : STRIP);
}

/* The two companded codes of G.711 are each a sign, a 3-bit exponent and a 4-bit fraction. */
static int expand_a_law(int code) {
    code ^= 0x55;
    int exponent = code >> 4 & 7, fraction = (code & 15) * 16 + 8;
    int magnitude = exponent ? (fraction + 256) << (exponent - 1) : fraction;
    return code & 128 ? magnitude : -magnitude;
}

static int expand_mu_law(int code) {
    code ^= 0xFF;
    int magnitude = (((code & 15) * 8 + 132) << (code >> 4 & 7)) - 132;
    return code & 128 ? -magnitude : magnitude;
}

/* `size` is a constant. Samples that lie side by side get a loop of their own, which vectorises. */
static inline void load_pcm(uint32_t *restrict to, const uint8_t *from, size_t stride, int count,
                            size_t size, int shift) {
    if (size == 2 && stride == 2) {
        for (size_t i = 0; i < (size_t)count; i++) {
            uint16_t half;
            memcpy(&half, from + 2 * i, sizeof half);
            to[i] = (uint32_t)half << shift;
        }
    } else if (size == 4 && stride == 4) {
        memcpy(to, from, (size_t)count * size);
        for (int i = 0; i < count; i++)
            to[i] <<= shift;
    } else {
        for (int i = 0; i < count; i++) {
            uint32_t word = 0;
            memcpy(&word, from + (size_t)i * stride, size);
            to[i] = word << shift;
        }
    }
}

/* Gives integers that fill the range of int32. */
static void load_integers(uint32_t *restrict to, const hr_audio_block *block, const uint8_t *from,
                          int count) {
    const size_t stride = block->stride;
    if (block->format == HR_SAMPLES_INT16)
        load_pcm(to, from, stride, count, 2, 16);
    else if (block->format == HR_SAMPLES_INT24)
        load_pcm(to, from, stride, count, 3, 8);
    else if (block->format == HR_SAMPLES_INT32)
        load_pcm(to, from, stride, count, 4, block->unused_bits);
    else
        for (int i = 0; i < count; i++, from += stride)
            to[i] = (uint32_t)(block->format == HR_SAMPLES_A_LAW    ? expand_a_law(*from)
                               : block->format == HR_SAMPLES_MU_LAW ? expand_mu_law(*from)
                                                                    : (*from - 128) * 256)
                    << 16;
}

static void load_floats(float *restrict to, const hr_audio_block *block, const uint8_t *from,
                        int count) {
    if (block->format == HR_SAMPLES_FLOAT32) {
        load_pcm((uint32_t *)to, from, block->stride, count, 4, 0);
    } else if (block->format == HR_SAMPLES_FLOAT64) {
        for (int i = 0; i < count; i++) {
            double value;
            memcpy(&value, from + (size_t)i * block->stride, sizeof value);
            to[i] = fabs(value) > 0x1p127 ? copysignf(INFINITY, value < 0 ? -1 : 1) : (float)value;
        }
    } else {
        uint32_t integers[STRIP];
        load_integers(integers, block, from, count);
        for (int i = 0; i < count; i++)
            to[i] = (float)(int32_t)integers[i] * 0x1p-31F;
    }
}

/* Where a strip goes in the output: the index of its first sample, and the step to the next. */
typedef struct destination {
    size_t at, step;
} destination;

static void store_floats(const hr_audio *audio, destination to, const float *values, int count) {
    float *floats = audio->samples;
    if (audio->dtype != HR_FLOAT32) {
        const float largest = (float)hr_dtype_white(audio->dtype);
        for (int i = 0; i < count; i++)
            hr_store_rounded(audio->samples, to.at + i * to.step, audio->dtype,
                             values[i] * largest);
    } else if (to.step == 1) {
        memcpy(floats + to.at, values, (size_t)count * sizeof *values);
    } else {
        for (int i = 0; i < count; i++)
            floats[to.at + i * to.step] = values[i];
    }
}

static void convert_strip(const hr_audio *audio, destination to, const hr_audio_block *block,
                          const uint8_t *from, int count) {
    if (audio->dtype == HR_FLOAT32 || block->format >= HR_SAMPLES_FLOAT32) {
        float values[STRIP];
        load_floats(values, block, from, count);
        store_floats(audio, to, values, count);
        return;
    }
    uint32_t integers[STRIP];
    load_integers(integers, block, from, count);
    if (audio->dtype == HR_INT16)
        for (int i = 0; i < count; i++)
            ((uint16_t *)audio->samples)[to.at + i * to.step] = (uint16_t)(integers[i] >> 16);
    else
        for (int i = 0; i < count; i++)
            ((uint32_t *)audio->samples)[to.at + i * to.step] = integers[i];
}

/* These append `count` samples of each channel, at most a strip, from `offset` bytes into the
 * block. */

static void convert_channels(const hr_audio *audio, const hr_audio_block *block, size_t offset,
                             int count) {
    const size_t channels = (size_t)audio->channels, at = (size_t)audio->length * channels;
    if (!block->is_interleaved) {
        for (size_t c = 0; c < channels; c++)
            convert_strip(audio, (destination){at + c, channels}, block,
                          block->channels[c] + offset, count);
        return;
    }
    /* The samples are already in the output's order, so they pass for one channel. */
    const hr_audio_block flat = {.format = block->format, .stride = block->stride / channels};
    for (size_t done = 0, total = (size_t)count * channels; done < total; done += STRIP)
        convert_strip(audio, (destination){at + done, 1}, &flat,
                      block->channels[0] + offset + done * flat.stride,
                      hr_min((int)(total - done), STRIP));
}

static void mix_channels(const hr_audio_sink *sink, const hr_audio_block *block, size_t offset,
                         int count) {
    const float weight = 1.0F / (float)sink->stored_channels;
    float sums[STRIP] = {0}, values[STRIP];
    for (int channel = 0; channel < sink->stored_channels; channel++) {
        load_floats(values, block, block->channels[channel] + offset, count);
        for (int i = 0; i < count; i++)
            sums[i] += values[i] * weight;
    }
    store_floats(&sink->audio, (destination){(size_t)sink->audio.length, 1}, sums, count);
}

hr_error *hr_audio_sink_write(hr_audio_sink *sink, const hr_audio_block *block) {
    hr_audio *audio = &sink->audio;
    int64_t position = hr_audio_sink_position(sink);
    if (block->position > position || (audio->length && block->position < position))
        return hr_fail(HR_ERROR_DATA,
                       "the file is damaged: sample %" PRId64 " comes in place of %" PRId64,
                       block->position, position);
    const int64_t end = least(block->position + block->length, sink->end);
    if (sink->request.only_counts) {
        audio->length += end > position ? end - position : 0;
        return NULL;
    }
    if (end - sink->first > sink->capacity) {
        HR_TRY(check_length(audio, end - sink->first));
        HR_TRY(make_room(sink, 2 * (end - sink->first)));
    }
    for (int count; position < end; position += count, audio->length += count) {
        const size_t offset = (size_t)(position - block->position) * block->stride;
        count = (int)least(end - position, STRIP);
        if (audio->channels < sink->stored_channels)
            mix_channels(sink, block, offset, count);
        else
            convert_channels(audio, block, offset, count);
    }
    return NULL;
}
