/* Opening a container and its decoders with FFmpeg, which gets at nothing but the one source. */
#pragma once

#include "codecs/media/interface.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

/* It must not move while it is open. */
typedef struct container {
    AVFormatContext *format;
    AVIOContext *io;
    hr_media_source source;
    uint64_t position;
    bool has_failed_read;
    uint64_t unread_offset; /* see pass_over */
    int unread_size;
} container;

/* Reads the header, and no packets. `demuxers` has FFmpeg's names of those that are allowed, with
 * commas between them. The container must be closed even after a failure. */
bool open_container(container *file, const hr_media_source *source, const char *demuxers,
                    hr_media_fault *fault);
void close_container(container *file);
/* Whether the container is of one of these formats, which are named as the demuxers are. */
bool is_format(const container *file, const char *names);

/* Reads on to find the streams, if the format has no header that lists them. FFmpeg may use the
 * `decoders`, which are as for make_decoder. */
bool find_streams(container *file, const char *const *decoders, hr_media_fault *fault);
/* Fails if an MP4, Matroska, AVI or FLV file has lost its end, whichever stream that held. */
bool check_file_end(const container *file, hr_media_fault *fault);

/* Reads the next packet of one stream. At the end of the file, `*has_ended` is set instead. A
 * packet that the file holds only a part of is a fault. */
bool read_packet(container *file, int stream, AVPacket *packet, bool *has_ended,
                 hr_media_fault *fault);

/* If the demuxer asks for exactly this stretch, it is not read, and the packet has no content. */
void pass_over(container *file, uint64_t offset, int size);

/* Keeps FFmpeg from printing on this thread. open_container does so too. */
void silence_log(void);

/* The first of `decoders`, which are as below, that is for this codec. NULL is a fault. */
const AVCodec *find_decoder(enum AVCodecID id, const char *const *decoders, hr_media_fault *fault);
/* Makes a single-threaded decoder for a stream, for the caller to adjust, open and free. `decoders`
 * has FFmpeg's names of those that are allowed, the preferred ones first, and ends in NULL. */
bool make_decoder(const AVStream *stream, const char *const *decoders, AVCodecContext **decoder,
                  hr_media_fault *fault);

/* These fill in the fault, and return false. */

__attribute__((format(printf, 2, 3))) bool fail(hr_media_fault *fault, const char *format, ...);
bool fail_for_memory(hr_media_fault *fault);
bool fail_for_callback(hr_media_fault *fault);
/* For one of FFmpeg's error codes: "WHAT: FFmpeg's text". `file` is optional. */
bool fail_with_code(hr_media_fault *fault, const container *file, int code, const char *what);
