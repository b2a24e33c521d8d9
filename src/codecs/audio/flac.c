/* FLAC, through libFLAC. It carries on after damage and puts silence in the gap, so here its first
 * complaint ends the decoding. */
#include "codecs/audio/sink.h"

#include <FLAC/stream_decoder.h>
#include <inttypes.h>

/* Only near silence packs more samples than this into a byte. */
enum { LIKELY_SAMPLES_PER_BYTE = 8 };

typedef struct flac {
    const hr_file *file;
    uint64_t start, position; /* the position counts from the start */
    hr_audio_sink *sink;
    FLAC__StreamMetadata_StreamInfo info;
    bool has_info;
    int frames; /* that the latest call of the decoder gave */
    hr_error *error;
} flac;

static uint64_t count_bytes(const flac *f) {
    return f->file->size - f->start;
}

static FLAC__StreamDecoderReadStatus read_bytes(const FLAC__StreamDecoder *decoder, FLAC__byte *to,
                                                size_t *size, void *context) {
    flac *f = context;
    const uint64_t left = f->position < count_bytes(f) ? count_bytes(f) - f->position : 0;
    *size = *size < left ? *size : (size_t)left;
    if (!f->error && *size)
        f->error = hr_file_read(f->file, f->start + f->position, to, *size);
    f->position += *size;
    return f->error ? FLAC__STREAM_DECODER_READ_STATUS_ABORT
           : *size  ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE
                    : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
}

static FLAC__StreamDecoderSeekStatus seek(const FLAC__StreamDecoder *decoder, FLAC__uint64 position,
                                          void *context) {
    ((flac *)context)->position = position;
    return FLAC__STREAM_DECODER_SEEK_STATUS_OK;
}

static FLAC__StreamDecoderTellStatus tell(const FLAC__StreamDecoder *decoder,
                                          FLAC__uint64 *position, void *context) {
    *position = ((const flac *)context)->position;
    return FLAC__STREAM_DECODER_TELL_STATUS_OK;
}

static FLAC__StreamDecoderLengthStatus measure(const FLAC__StreamDecoder *decoder,
                                               FLAC__uint64 *size, void *context) {
    *size = count_bytes(context);
    return FLAC__STREAM_DECODER_LENGTH_STATUS_OK;
}

static FLAC__bool is_at_end(const FLAC__StreamDecoder *decoder, void *context) {
    return ((const flac *)context)->position >= count_bytes(context);
}

static void take_metadata(const FLAC__StreamDecoder *decoder, const FLAC__StreamMetadata *metadata,
                          void *context) {
    flac *f = context;
    if (metadata->type == FLAC__METADATA_TYPE_STREAMINFO && !f->has_info) {
        f->info = metadata->data.stream_info;
        f->has_info = true;
    }
}

static hr_error *fail_damaged(const flac *f, const char *cause) {
    return hr_fail(HR_ERROR_DATA, "the file is damaged or cut short: %s at sample %" PRId64, cause,
                   hr_audio_sink_position(f->sink));
}

static void take_complaint(const FLAC__StreamDecoder *decoder,
                           FLAC__StreamDecoderErrorStatus status, void *context) {
    flac *f = context;
    if (!f->error)
        f->error = fail_damaged(f, status == FLAC__STREAM_DECODER_ERROR_STATUS_FRAME_CRC_MISMATCH
                                       ? "a checksum is wrong"
                                       : "no frame can be read");
}

static hr_error *write_frame(flac *f, const FLAC__FrameHeader *header,
                             const FLAC__int32 *const *channels) {
    if (!f->sink->audio.rate || f->frames++)
        return fail_damaged(f, "something is missing");
    if (header->channels != f->info.channels || header->sample_rate != f->info.sample_rate)
        return fail_damaged(f, "the rate or the channels change");
    hr_audio_block block = {(int64_t)header->number.sample_number, (int)header->blocksize,
                            HR_SAMPLES_INT32, 32 - (int)header->bits_per_sample, sizeof(int32_t)};
    for (uint32_t c = 0; c < header->channels; c++)
        block.channels[c] = (const uint8_t *)channels[c];
    return hr_audio_sink_write(f->sink, &block);
}

static FLAC__StreamDecoderWriteStatus take_frame(const FLAC__StreamDecoder *decoder,
                                                 const FLAC__Frame *frame,
                                                 const FLAC__int32 *const *channels,
                                                 void *context) {
    flac *f = context;
    if (!f->error)
        f->error = write_frame(f, &frame->header, channels);
    return f->error ? FLAC__STREAM_DECODER_WRITE_STATUS_ABORT
                    : FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE;
}

/* The error for a call of the decoder that has failed. A callback's own error comes before it. */
static hr_error *explain(const flac *f, const FLAC__StreamDecoder *decoder, const char *cause) {
    if (FLAC__stream_decoder_get_state(decoder) == FLAC__STREAM_DECODER_MEMORY_ALLOCATION_ERROR)
        return hr_out_of_memory();
    return fail_damaged(f, cause);
}

/* A file that was written to a pipe does not state its length, and ends with its last frame. */
static hr_error *decode_frames(flac *f, FLAC__StreamDecoder *decoder) {
    while (!hr_audio_sink_is_full(f->sink) && !f->error) {
        FLAC__uint64 position = 0;
        if (!f->info.total_samples &&
            FLAC__stream_decoder_get_decode_position(decoder, &position) &&
            position == count_bytes(f))
            break;
        f->frames = 0;
        if (!FLAC__stream_decoder_process_single(decoder) || !f->frames)
            return explain(f, decoder, "it ends");
    }
    return NULL;
}

static hr_error *decode(flac *f, FLAC__StreamDecoder *decoder) {
    if (FLAC__stream_decoder_init_stream(decoder, read_bytes, seek, tell, measure, is_at_end,
                                         take_frame, take_metadata, take_complaint,
                                         f) != FLAC__STREAM_DECODER_INIT_STATUS_OK)
        return hr_out_of_memory();
    /* A damaged size in the header also fails as a lack of memory. */
    if (!FLAC__stream_decoder_process_until_end_of_metadata(decoder) || !f->has_info)
        return hr_fail(HR_ERROR_DATA, "the file's header is damaged or cut short");
    const int64_t length = (int64_t)f->info.total_samples;
    HR_TRY(hr_audio_sink_begin(
        f->sink,
        (hr_audio_header){f->info.sample_rate, (int)f->info.channels,
                          length ? length : HR_UNKNOWN_LENGTH,
                          (int64_t)count_bytes(f) * (length ? LIKELY_SAMPLES_PER_BYTE : 1)}));
    if (f->sink->first && !FLAC__stream_decoder_seek_absolute(decoder, (uint64_t)f->sink->first))
        return explain(f, decoder, "there is no frame");
    return decode_frames(f, decoder);
}

hr_error *hr_decode_flac(const hr_file *file, uint64_t start, hr_audio_sink *sink) {
    flac f = {file, start, .sink = sink};
    FLAC__StreamDecoder *decoder = FLAC__stream_decoder_new();
    if (!decoder)
        return hr_out_of_memory();
    hr_error *error = decode(&f, decoder);
    FLAC__stream_decoder_delete(decoder);
    if (!f.error)
        return error;
    hr_error_free(error);
    return f.error;
}
