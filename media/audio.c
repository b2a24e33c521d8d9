/* Decoding sound with FFmpeg. FFmpeg passes over damage and ends quietly where a file is cut, so
 * this looks for the signs of both. */
#include "codecs/media/audio_interface.h"
#include "container.h"

#include <string.h>

/* After a seek, a decoder needs some of the sound before the part, since packets overlap and borrow
 * bits from earlier ones. */
enum { LEAD_IN_SECONDS = 1 };
/* Delay, padding and rounded timestamps account for up to this many samples. */
enum { SLACK_SAMPLES = 4096 };
/* A quarter of Vorbis's longest block. */
enum { LONGEST_VORBIS_ERROR = 2048 };
enum { OGG_HEADER_BYTES = 27, MOST_OGG_PAGE_BYTES = OGG_HEADER_BYTES + 255 * 256 };

static const char demuxers[] =
    "aac,aiff,au,avi,caf,flv,matroska,mov,mp3,mpeg,mpegts,nistsphere,ogg,w64,wav";
static const char *const decoders[] = {
    "aac",       "ac3",       "adpcm_ima_wav", "adpcm_ms",  "alac",      "eac3",      "flac",
    "gsm_ms",    "mp2float",  "mp3float",      "opus",      "pcm_alaw",  "pcm_f32be", "pcm_f32le",
    "pcm_mulaw", "pcm_s16be", "pcm_s16le",     "pcm_s24be", "pcm_s24le", "pcm_s32be", "pcm_s32le",
    "pcm_s8",    "pcm_u8",    "vorbis",        NULL};

typedef struct sound {
    container file;
    AVStream *stream;
    AVCodecContext *decoder;
    AVPacket *packet;
    AVFrame *frame;
    const hr_media_listener *listener;
    hr_media_fault *fault;
    int rate, channels; /* 0 until the first frame */
    int64_t origin;     /* the first frame's timestamp */
    int64_t first;      /* the first position that is wanted */
    int64_t position;   /* of the next frame, by counting samples */
    int64_t timed_end;  /* the same, by the timestamps */
    int64_t failed_packets;
    bool is_in_lead_in; /* after a seek, so only the timestamps tell the position */
    bool has_just_sought, has_lost_packet, is_done;
} sound;

static bool open_stream(sound *s) {
    if (!find_streams(&s->file, decoders, s->fault))
        return false;
    const AVFormatContext *format = s->file.format;
    for (unsigned i = 0; i < format->nb_streams; i++) {
        if (!s->stream && format->streams[i]->codecpar->codec_type == AVMEDIA_TYPE_AUDIO)
            s->stream = format->streams[i];
        else
            format->streams[i]->discard = AVDISCARD_ALL;
    }
    if (!s->stream)
        return fail(s->fault, "the file has no sound");
    if (!make_decoder(s->stream, decoders, &s->decoder, s->fault))
        return false;
    const int code = avcodec_open2(s->decoder, NULL, NULL);
    if (code < 0)
        return fail_with_code(s->fault, NULL, code, "the sound's header is damaged");
    s->packet = av_packet_alloc();
    s->frame = av_frame_alloc();
    return (s->packet && s->frame) || fail_for_memory(s->fault);
}

/* Timestamps can be anything, so this keeps its result far from overflow. */
static int64_t count_samples(const sound *s, int64_t ticks, AVRational unit) {
    const int64_t most = INT64_C(1) << 52;
    return av_clip64(av_rescale_q(ticks, unit, (AVRational){1, s->rate}), -most, most);
}

/* The length that the file states, or 0. */
static int64_t stated_length(const sound *s) {
    const AVFormatContext *format = s->file.format;
    if (s->stream->duration > 0)
        return count_samples(s, s->stream->duration, s->stream->time_base);
    return format->nb_streams == 1 && format->duration > 0
               ? count_samples(s, format->duration, AV_TIME_BASE_Q)
               : 0;
}

/* Only these formats time their packets to the sample. The others are decoded from the start. */
static bool can_seek(const sound *s) {
    const AVRational unit = s->stream->time_base;
    return s->origin != AV_NOPTS_VALUE && (int64_t)unit.num * s->rate <= unit.den &&
           is_format(&s->file, "mov,mp3,ogg");
}

static bool seek_to_part(sound *s) {
    const int64_t start = s->first - (int64_t)LEAD_IN_SECONDS * s->rate;
    const int64_t ticks = av_rescale_q(start, (AVRational){1, s->rate}, s->stream->time_base);
    const int code = av_seek_frame(s->file.format, s->stream->index, av_sat_add64(s->origin, ticks),
                                   AVSEEK_FLAG_BACKWARD);
    if (code < 0)
        return fail_with_code(s->fault, &s->file, code, "the offset cannot be reached");
    avcodec_flush_buffers(s->decoder);
    s->is_in_lead_in = s->has_just_sought = true;
    return true;
}

/* A header may not have the true rate and channels, so they are taken from the first frame. */
static bool begin(sound *s) {
    s->rate = s->frame->sample_rate;
    s->channels = s->frame->ch_layout.nb_channels;
    s->origin = s->frame->pts;
    s->is_done = !s->listener->begin(s->listener->context, s->rate, s->channels,
                                     s->rate > 0 ? stated_length(s) : 0, &s->first);
    const bool is_far = s->first > 2 * (int64_t)LEAD_IN_SECONDS * s->rate;
    return s->is_done || !is_far || !can_seek(s) || seek_to_part(s);
}

static bool describe_frame(const sound *s, hr_audio_block *block) {
    const AVFrame *frame = s->frame;
    const size_t size = (size_t)av_get_bytes_per_sample(frame->format);
    const bool is_planar = av_sample_fmt_is_planar(frame->format);
    switch (av_get_packed_sample_fmt(frame->format)) {
    case AV_SAMPLE_FMT_U8:
        block->format = HR_SAMPLES_UINT8;
        break;
    case AV_SAMPLE_FMT_S16:
        block->format = HR_SAMPLES_INT16;
        break;
    case AV_SAMPLE_FMT_S32:
        block->format = HR_SAMPLES_INT32;
        break;
    case AV_SAMPLE_FMT_FLT:
        block->format = HR_SAMPLES_FLOAT32;
        break;
    default:
        return fail(s->fault, "its type of sample is not supported");
    }
    block->stride = is_planar ? size : size * (size_t)s->channels;
    for (int c = 0; c < s->channels; c++)
        block->channels[c] =
            is_planar ? frame->extended_data[c] : frame->data[0] + (size_t)c * size;
    return true;
}

static bool fail_damaged(const sound *s, const char *cause) {
    return fail(s->fault, "the file is damaged at %.2f seconds: %s", (double)s->position / s->rate,
                cause);
}

/* FFmpeg drops a damaged page of Ogg or cluster of Matroska, which leaves a gap in the timestamps.
 * So does a lost part of a stream. Opus in Matroska may also pause for 0.4 seconds in silence. */
static bool is_gap(const sound *s, int64_t jump) {
    return (jump > LONGEST_VORBIS_ERROR && is_format(&s->file, "ogg")) ||
           (jump > s->rate / 2 && is_format(&s->file, "matroska,flv,mpeg,mpegts"));
}

/* Moves `position` and `timed_end` to the frame's start. FFmpeg stamps a Vorbis frame too late
 * where the blocks turn short, so a timestamp counts only if it follows on from the one before. */
static bool place_frame(sound *s) {
    const AVFrame *frame = s->frame;
    const int64_t expected = s->timed_end;
    if (frame->pts != AV_NOPTS_VALUE && s->origin != AV_NOPTS_VALUE)
        s->timed_end = count_samples(s, av_sat_sub64(frame->pts, s->origin), s->stream->time_base);
    if (s->is_in_lead_in && (s->has_just_sought || s->timed_end == expected))
        s->position = s->timed_end;
    const bool has_gap = !s->has_just_sought && is_gap(s, s->timed_end - expected);
    s->has_just_sought = false;
    if (frame->sample_rate != s->rate || frame->ch_layout.nb_channels != s->channels)
        return fail_damaged(s, "the rate or the channels change");
    return !(s->has_lost_packet || has_gap) ||
           fail_damaged(s, "some of the sound cannot be decoded");
}

static bool take_frame(sound *s) {
    if (!s->rate) {
        if (!begin(s))
            return false;
        if (s->is_done || s->is_in_lead_in)
            return true;
    }
    hr_audio_block block = {.length = s->frame->nb_samples};
    if (!place_frame(s) || !describe_frame(s, &block))
        return false;
    block.position = s->position;
    s->position += block.length;
    s->timed_end += block.length;
    if (s->position > s->first) {
        s->is_in_lead_in = false;
        s->is_done = !s->listener->write(s->listener->context, &block);
    }
    return true;
}

/* An MP3 file often has tags or other bytes before and after its frames, which look like damaged
 * ones. An MPEG stream may start and stop inside a frame, but more failures than those two mean
 * damage, or that FFmpeg guessed the wrong codec. */
static bool may_be_at_an_edge(const sound *s) {
    return is_format(&s->file, "mp3") ||
           (is_format(&s->file, "mpeg,mpegts") && s->failed_packets <= 2);
}

/* A packet that may be at an edge is a fault only if it turns out to lie between two frames. */
static bool decode_packet(sound *s, const AVPacket *packet) {
    int code = avcodec_send_packet(s->decoder, packet);
    while (code >= 0 && !s->is_done && (code = avcodec_receive_frame(s->decoder, s->frame)) >= 0)
        if (!take_frame(s))
            return false;
    if (code >= 0 || code == AVERROR(EAGAIN) || code == AVERROR_EOF)
        return true;
    s->has_lost_packet = s->rate && !s->is_in_lead_in;
    s->failed_packets++;
    return may_be_at_an_edge(s) ||
           fail_with_code(s->fault, NULL, code, "the sound is damaged or cut short");
}

/* Whether the last page that starts in `tail` goes on past its end. */
static bool ends_inside_ogg_page(const uint8_t *tail, size_t size) {
    static const char signature[] = "OggS"; /* and the version, 0 */
    for (size_t left = sizeof signature; left <= size; left++) {
        const uint8_t *page = tail + size - left;
        if (memcmp(page, signature, sizeof signature) != 0)
            continue;
        const size_t segments = left < OGG_HEADER_BYTES ? 0 : page[OGG_HEADER_BYTES - 1];
        size_t bytes = OGG_HEADER_BYTES + segments;
        for (size_t i = 0; i < segments && bytes <= left; i++)
            bytes += page[OGG_HEADER_BYTES + i];
        return bytes > left;
    }
    return false;
}

static bool check_last_ogg_page(const sound *s) {
    const hr_media_source *source = &s->file.source;
    uint8_t tail[MOST_OGG_PAGE_BYTES];
    const size_t size = FFMIN(sizeof tail, source->size);
    if (!source->read(source->context, source->size - size, tail, size))
        return fail_for_callback(s->fault);
    return !ends_inside_ogg_page(tail, size) ||
           fail(s->fault, "the file is cut short: its last page is incomplete");
}

/* A file's length may be counted from its first timestamp or from 0. */
static bool reaches(const sound *s, int64_t length) {
    const int64_t start = s->origin > 0 ? count_samples(s, s->origin, s->stream->time_base) : 0;
    return start + FFMAX(s->position, s->timed_end) + SLACK_SAMPLES >= length;
}

static bool check_length(const sound *s) {
    const int64_t stated = stated_length(s);
    return reaches(s, stated) ||
           fail(s->fault, "the file is cut short: it has %.2f of its %.2f seconds",
                (double)FFMAX(s->position, s->timed_end) / s->rate, (double)stated / s->rate);
}

/* A file that has lost only its index, or has stray bytes at its end, has all its sound. FFmpeg
 * shortens a cut AVI file's duration to match, but not its count of frames. The duration of a
 * fragmented MP4 file is that of the fragments that are left. */
static bool has_last_sample(const sound *s) {
    if (!s->rate || is_format(&s->file, "mov"))
        return false;
    const int64_t length = is_format(&s->file, "avi")
                               ? count_samples(s, s->stream->nb_frames, s->stream->time_base)
                               : count_samples(s, s->file.format->duration, AV_TIME_BASE_Q);
    return length > 0 && reaches(s, length);
}

/* The length that an MP4 or AVI file states is too often wrong, and for FLV and MPEG streams FFmpeg
 * may only have guessed it. */
static bool check_end(const sound *s) {
    if (!has_last_sample(s) && !check_file_end(&s->file, s->fault))
        return false;
    if (is_format(&s->file, "ogg") && !check_last_ogg_page(s))
        return false;
    return !s->rate || s->has_just_sought || is_format(&s->file, "mov,avi,flv,mpeg,mpegts") ||
           check_length(s);
}

static bool decode_stream(sound *s) {
    for (bool has_ended = false; !has_ended && !s->is_done;) {
        /* Matroska's padding is counted at the stream's rate, and for Opus the demuxer keeps
         * putting back the recording's rate in place of the decoder's. */
        if (s->rate)
            s->stream->codecpar->sample_rate = s->rate;
        if (!read_packet(&s->file, s->stream->index, s->packet, &has_ended, s->fault) ||
            ((has_ended || s->packet->size) && !decode_packet(s, has_ended ? NULL : s->packet)))
            return false;
    }
    return s->is_done || check_end(s);
}

static bool decode(const hr_media_source *source, const hr_media_listener *listener,
                   hr_media_fault *fault) {
    sound s = {.listener = listener, .fault = fault};
    const bool has_worked =
        open_container(&s.file, source, demuxers, fault) && open_stream(&s) && decode_stream(&s);
    av_frame_free(&s.frame);
    av_packet_free(&s.packet);
    avcodec_free_context(&s.decoder);
    close_container(&s.file);
    return has_worked;
}

HR_MEDIA_EXPORT const hr_media_audio_table hr_media_audio = {HR_MEDIA_AUDIO_VERSION, decode};
