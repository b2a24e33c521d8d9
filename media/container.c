#include "container.h"

#include <libavutil/avstring.h>
#include <stdarg.h>
#include <stdio.h>

enum { BUFFER_BYTES = 32 << 10, PROBED_BYTES = 1 << 20, MOST_STREAMS = 256 };

/* FFmpeg has one log for the process, and other libraries may share a system's FFmpeg. So only the
 * threads that have worked in this module are silenced. */
static _Thread_local bool is_silenced;

static void log_unless_silenced(void *context, int level, const char *format, va_list arguments) {
    if (!is_silenced)
        av_log_default_callback(context, level, format, arguments);
}

__attribute__((constructor)) static void take_over_log(void) {
    av_log_set_callback(log_unless_silenced);
}

void silence_log(void) {
    is_silenced = true;
}

bool fail(hr_media_fault *fault, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    fault->kind = HR_MEDIA_BAD_DATA;
    return false;
}

static bool fail_as(hr_media_fault *fault, hr_media_fault_kind kind) {
    *fault = (hr_media_fault){kind};
    return false;
}

bool fail_for_memory(hr_media_fault *fault) {
    return fail_as(fault, HR_MEDIA_NO_MEMORY);
}

bool fail_for_callback(hr_media_fault *fault) {
    return fail_as(fault, HR_MEDIA_READ_FAILED);
}

/* FFmpeg also gives ENOMEM for an absurd size in a damaged file, so that counts as bad data. */
bool fail_with_code(hr_media_fault *fault, const container *file, int code, const char *what) {
    if (file && file->has_failed_read)
        return fail_as(fault, HR_MEDIA_READ_FAILED);
    return fail(fault, "%s: %s", what, av_err2str(code));
}

static int read_bytes(void *opaque, uint8_t *to, int wanted) {
    container *file = opaque;
    if (file->position >= file->source.size)
        return AVERROR_EOF;
    int size = (int)FFMIN((uint64_t)wanted, file->source.size - file->position);
    bool is_unread = file->position == file->unread_offset && wanted == file->unread_size;
    if (file->has_failed_read ||
        (!is_unread &&
         !file->source.read(file->source.context, file->position, to, (size_t)size))) {
        file->has_failed_read = true;
        return AVERROR(EIO);
    }
    file->position += (uint64_t)size;
    return size;
}

void pass_over(container *file, uint64_t offset, int size) {
    file->io->direct = 1; /* packets then go round FFmpeg's buffer */
    file->unread_offset = offset;
    file->unread_size = size;
}

static int64_t seek(void *opaque, int64_t offset, int whence) {
    container *file = opaque;
    whence &= ~AVSEEK_FORCE;
    if (whence == AVSEEK_SIZE)
        return (int64_t)file->source.size;
    uint64_t origin = whence == SEEK_CUR   ? file->position
                      : whence == SEEK_END ? file->source.size
                                           : 0;
    uint64_t position = origin + (uint64_t)offset;
    if (position > INT64_MAX)
        return AVERROR(EINVAL);
    file->position = position;
    return (int64_t)position;
}

static int refuse_to_open(AVFormatContext *format, AVIOContext **io, const char *address, int flags,
                          AVDictionary **options) {
    return AVERROR(EPERM);
}

/* The format is told by the content alone. A playlist, which names other files, is never allowed.
 */
static bool find_demuxer(container *file, const char *demuxers, const AVInputFormat **demuxer,
                         hr_media_fault *fault) {
    int code = av_probe_input_buffer2(file->io, demuxer, "", NULL, 0, PROBED_BYTES);
    if (file->has_failed_read)
        return fail_as(fault, HR_MEDIA_READ_FAILED);
    if (code < 0 || av_match_list((*demuxer)->name, demuxers, ',') <= 0)
        return fail_as(fault, HR_MEDIA_WRONG_FORMAT);
    return true;
}

bool open_container(container *file, const hr_media_source *source, const char *demuxers,
                    hr_media_fault *fault) {
    silence_log();
    *file = (container){.source = *source};
    uint8_t *buffer = av_malloc(BUFFER_BYTES);
    if (buffer)
        file->io = avio_alloc_context(buffer, BUFFER_BYTES, 0, file, read_bytes, NULL, seek);
    if (!file->io) {
        av_free(buffer);
        return fail_for_memory(fault);
    }
    const AVInputFormat *demuxer = NULL;
    if (!find_demuxer(file, demuxers, &demuxer, fault))
        return false;
    AVFormatContext *format = file->format = avformat_alloc_context();
    if (!format || !(format->protocol_whitelist = av_strdup("none")) ||
        !(format->format_whitelist = av_strdup(demuxers)))
        return fail_for_memory(fault);
    format->pb = file->io;
    format->io_open = refuse_to_open;
    format->max_streams = MOST_STREAMS;
    int code = avformat_open_input(&file->format, "", demuxer, NULL);
    if (code < 0 || file->has_failed_read)
        return fail_with_code(fault, file, code, "the file's header is damaged or cut short");
    return true;
}

void close_container(container *file) {
    avformat_close_input(&file->format);
    if (file->io)
        av_freep(&file->io->buffer);
    avio_context_free(&file->io);
}

bool is_format(const container *file, const char *names) {
    return av_match_list(file->format->iformat->name, names, ',') > 0;
}

bool find_streams(container *file, const char *const *decoders, hr_media_fault *fault) {
    if (!is_format(file, "flv,mpeg,mpegts"))
        return true;
    char names[512] = "";
    for (; *decoders; decoders++)
        av_strlcatf(names, sizeof names, "%s,", *decoders);
    if (!(file->format->codec_whitelist = av_strdup(names)))
        return fail_for_memory(fault);
    int code = avformat_find_stream_info(file->format, NULL);
    return code >= 0 || fail_with_code(fault, file, code, "its streams cannot be found");
}

bool read_packet(container *file, int stream, AVPacket *packet, bool *has_ended,
                 hr_media_fault *fault) {
    int code;
    do {
        av_packet_unref(packet);
        code = av_read_frame(file->format, packet);
    } while (code >= 0 && packet->stream_index != stream);
    *has_ended = code == AVERROR_EOF;
    if (file->has_failed_read || (code < 0 && !*has_ended))
        return fail_with_code(fault, file, code, "the file is damaged or cut short");
    if (packet->flags & AV_PKT_FLAG_CORRUPT)
        return fail(fault, "the file is damaged or cut short: a packet is incomplete");
    return true;
}

const AVCodec *find_decoder(enum AVCodecID id, const char *const *decoders, hr_media_fault *fault) {
    for (; *decoders; decoders++) {
        const AVCodec *codec = avcodec_find_decoder_by_name(*decoders);
        if (codec && codec->id == id)
            return codec;
    }
    fail(fault, "its codec, %s, is not supported",
         id == AV_CODEC_ID_NONE ? "which FFmpeg does not know" : avcodec_get_name(id));
    return NULL;
}

bool make_decoder(const AVStream *stream, const char *const *decoders, AVCodecContext **decoder,
                  hr_media_fault *fault) {
    const AVCodec *codec = find_decoder(stream->codecpar->codec_id, decoders, fault);
    if (!codec)
        return false;
    if (!(*decoder = avcodec_alloc_context3(codec)) ||
        avcodec_parameters_to_context(*decoder, stream->codecpar) < 0) {
        avcodec_free_context(decoder);
        return fail_for_memory(fault);
    }
    (*decoder)->pkt_timebase = stream->time_base;
    (*decoder)->thread_count = 1;
    return true;
}
