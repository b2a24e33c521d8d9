/* Finding which packets give pictures, and in what order those are shown. Usually the container's
 * times say. Where they cannot be trusted, the whole stream is decoded to see. */
#include "video.h"

#include <pthread.h>
#include <stdlib.h>

enum { PARSED_PACKETS = 8, DEEPEST_REORDERING = 16 };

/* What decoding showed is remembered under the packets' digest, since a video is opened once for
 * each of its clips. A thread that finds the lock taken does without, so a fork cannot hang. */
enum { REMEMBERED_VIDEOS = 1 << 14, MOST_REMEMBERED_PACKETS = 8 << 20 };

typedef struct known_order {
    uint8_t digest[16];
    int32_t width, height, packet_count;
    int32_t places[]; /* -1 for none */
} known_order;

static pthread_mutex_t memory_lock = PTHREAD_MUTEX_INITIALIZER;
static known_order *known_orders[REMEMBERED_VIDEOS];
static int32_t remembered_packets;

static known_order **slot_of(const hr_video *video) {
    return &known_orders[(video->digest[0] << 8 | video->digest[1]) % REMEMBERED_VIDEOS];
}

static bool recall(hr_video *video) {
    if (!video->has_digest || pthread_mutex_trylock(&memory_lock) != 0)
        return false;
    const known_order *known = *slot_of(video);
    bool is_known = known && known->packet_count == video->packet_count &&
                    memcmp(known->digest, video->digest, sizeof known->digest) == 0;
    if (is_known) {
        video->coding.width = known->width;
        video->coding.height = known->height;
        for (int32_t i = 0; i < known->packet_count; i++)
            video->packets[i].place = known->places[i] < 0 ? NO_PLACE : known->places[i];
    }
    pthread_mutex_unlock(&memory_lock);
    return is_known;
}

static void remember(const hr_video *video) {
    if (!video->has_digest || pthread_mutex_trylock(&memory_lock) != 0)
        return;
    known_order **slot = slot_of(video), *known = NULL;
    int32_t count = video->packet_count;
    remembered_packets -= *slot ? (*slot)->packet_count : 0;
    free(*slot);
    if (remembered_packets + count <= MOST_REMEMBERED_PACKETS)
        known = malloc(sizeof *known + (size_t)count * sizeof *known->places);
    if ((*slot = known)) {
        *known = (known_order){{0}, video->coding.width, video->coding.height, count};
        memcpy(known->digest, video->digest, sizeof known->digest);
        for (int32_t i = 0; i < count; i++)
            known->places[i] = (int32_t)FFMAX(video->packets[i].place, -1);
        remembered_packets += count;
    }
    pthread_mutex_unlock(&memory_lock);
}

/* Each packet is sent with its number as its time, so each picture says where it came from. */
static void take_pictures(hr_video *video, AVCodecContext *decoder, AVFrame *frame,
                          int64_t *pictures) {
    while (avcodec_receive_frame(decoder, frame) >= 0) {
        if (!*pictures && frame->flags & AV_FRAME_FLAG_CORRUPT)
            continue;
        if (!*pictures) {
            video->coding.width = frame->width;
            video->coding.height = frame->height;
        }
        if (frame->pts >= 0 && frame->pts < video->packet_count &&
            video->packets[frame->pts].place == NO_PLACE)
            video->packets[frame->pts].place = (*pictures)++;
    }
}

/* A stream may begin with packets that cannot be decoded, which FFmpeg passes over. */
static bool watch_decoding(hr_video *video, AVCodecContext *decoder, AVFrame *frame,
                           hr_media_fault *fault) {
    int64_t pictures = 0;
    decoder->skip_loop_filter = AVDISCARD_ALL;
    if (codec_of(video) == AV_CODEC_ID_H264)
        decoder->has_b_frames = DEEPEST_REORDERING;
    for (int32_t i = 0; i < video->packet_count; i++) {
        if (!load_packet(video, i, fault))
            return false;
        video->packet->pts = i;
        video->packet->dts = AV_NOPTS_VALUE;
        video->packet->flags &= ~AV_PKT_FLAG_DISCARD;
        int code = video->packet->size ? avcodec_send_packet(decoder, video->packet) : 0;
        if (code < 0 && pictures)
            return fail(fault, "the video is damaged at packet %d: %s", i, av_err2str(code));
        take_pictures(video, decoder, frame, &pictures);
    }
    avcodec_send_packet(decoder, NULL);
    take_pictures(video, decoder, frame, &pictures);
    return pictures || fail(fault, "none of the video's frames can be decoded");
}

static bool place_by_decoding(hr_video *video, hr_media_fault *fault) {
    if (recall(video))
        return true;
    for (int32_t i = 0; i < video->packet_count; i++)
        video->packets[i].place = NO_PLACE;
    AVCodecContext *decoder = NULL;
    AVFrame *frame = av_frame_alloc();
    if (!frame)
        return fail_for_memory(fault);
    bool is_done = open_video_decoder(&video->coding, video->header, &decoder, fault) &&
                   watch_decoding(video, decoder, frame, fault);
    avcodec_free_context(&decoder);
    av_frame_free(&frame);
    if (is_done)
        remember(video);
    return is_done;
}

/* A container may give a size that the stream does not have. FFmpeg follows it only for H.264, and
 * only where it trims the last macroblocks. */
static void take_parsed_size(hr_video *video, int width, int height) {
    hr_video_coding *coding = &video->coding;
    bool trims = codec_of(video) == AV_CODEC_ID_H264 && coding->width <= width &&
                 coding->height <= height && FFALIGN(coding->width, 16) == FFALIGN(width, 16) &&
                 FFALIGN(coding->height, 16) == FFALIGN(height, 16);
    if (!trims) {
        coding->width = width;
        coding->height = height;
    }
}

/* Parses the first packets of H.264 or HEVC, for the frames' size and for two signs that the times
 * mislead: fields as pictures, and times that were made up in the order of decoding. */
static bool parse_start(hr_video *video, AVCodecParserContext *parser, AVCodecContext *context,
                        bool times_rise, hr_media_fault *fault) {
    parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    int count = times_rise ? FFMIN(PARSED_PACKETS, video->packet_count) : 1;
    for (int i = 0, last_picture = 0, size; i < count; i++) {
        uint8_t *parsed;
        if (!load_packet(video, i, fault))
            return false;
        av_parser_parse2(parser, context, &parsed, &size, video->packet->data, video->packet->size,
                         AV_NOPTS_VALUE, AV_NOPTS_VALUE, -1);
        if (!i && parser->width > 0)
            take_parsed_size(video, parser->width, parser->height);
        video->is_irregular |=
            parser->width <= 0 || parser->picture_structure == AV_PICTURE_STRUCTURE_TOP_FIELD ||
            parser->picture_structure == AV_PICTURE_STRUCTURE_BOTTOM_FIELD ||
            (i && !video->packets[i].is_key && parser->output_picture_number < last_picture) ||
            (!i && !inspect_packet(video, video->packet->data, video->packets->size).can_start);
        last_picture = parser->output_picture_number;
    }
    return true;
}

static bool check_start(hr_video *video, bool times_rise, hr_media_fault *fault) {
    AVCodecContext *context = NULL;
    AVCodecParserContext *parser = av_parser_init((int)codec_of(video));
    if (!parser)
        return fail_for_memory(fault);
    bool is_done = make_decoder(video->stream, video_decoders, &context, fault) &&
                   parse_start(video, parser, context, times_rise, fault);
    av_parser_close(parser);
    avcodec_free_context(&context);
    return is_done;
}

/* Two frames with one time have no order. One that is shown before the first packet's picture may
 * refer to packets that the file lacks. */
static bool times_give_order(const hr_video *video, bool *times_rise) {
    const indexed_packet *packets = video->packets;
    *times_rise = true;
    for (int32_t i = 1; i < video->packet_count; i++) {
        *times_rise &= packets[i].time > packets[i - 1].time;
        if (packets[i].is_hidden)
            continue;
        if (packets[i].time < packets[0].time)
            return false;
        for (int32_t k = FFMAX(i - DEEPEST_REORDERING, 0); k < i; k++)
            if (packets[k].time == packets[i].time && !packets[k].is_hidden)
                return false;
    }
    return video->has_true_times;
}

static bool shows_in_packet_order(const hr_video *video) {
    enum AVCodecID codec = codec_of(video);
    return codec == AV_CODEC_ID_VP8 || codec == AV_CODEC_ID_VP9 || codec == AV_CODEC_ID_AV1 ||
           codec == AV_CODEC_ID_MJPEG || codec == AV_CODEC_ID_PRORES ||
           (codec == AV_CODEC_ID_MPEG4 && !video->has_b_frames);
}

bool place_packets(hr_video *video, hr_media_fault *fault) {
    bool is_in_order = shows_in_packet_order(video), times_rise = false;
    bool is_by_time = !is_in_order && times_give_order(video, &times_rise) &&
                      (has_nal_units(video) || (video->has_b_frames && !times_rise));
    if (is_by_time && has_nal_units(video) && !check_start(video, times_rise, fault))
        return false;
    video->is_irregular |= !(is_in_order || is_by_time) || !video->packets->is_key ||
                           video->coding.width <= 0 || video->coding.height <= 0;
    if (video->is_irregular)
        return place_by_decoding(video, fault);
    for (int32_t i = 0; i < video->packet_count; i++)
        video->packets[i].place = is_by_time ? video->packets[i].time : i;
    return true;
}
