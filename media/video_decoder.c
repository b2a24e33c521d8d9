/* Decoding a cut with libavcodec. Each packet is sent with its number as its time, so a picture is
 * never taken for another: one that is missing, damaged or out of order is a fault. */
#include "video.h"

#include <libavutil/pixdesc.h>
#include <pthread.h>
#include <stdlib.h>

const char *const video_decoders[] = {"h264",       "hevc",  "vp8",     "vp9",    "libdav1d",
                                      "libaom-av1", "mpeg4", "mjpeg",   "prores", "mpeg2video",
                                      "mpeg1video", "h263",  "msmpeg4", "flv",    NULL};

bool check_frame_size(int width, int height, hr_media_fault *fault) {
    if (FFMAX(width, height) <= HR_VIDEO_MAX_SIDE && (int64_t)width * height <= HR_VIDEO_MAX_PIXELS)
        return true;
    return fail(fault, "its frames are %d x %d, over the limit of %d pixels, or %d a side", width,
                height, HR_VIDEO_MAX_PIXELS, HR_VIDEO_MAX_SIDE);
}

bool open_video_decoder(const hr_video_coding *coding, const uint8_t *header,
                        AVCodecContext **result, hr_media_fault *fault) {
    const AVCodecDescriptor *descriptor = avcodec_descriptor_get_by_name(coding->codec);
    const AVCodec *codec =
        find_decoder(descriptor ? descriptor->id : AV_CODEC_ID_NONE, video_decoders, fault);
    if (!codec || !check_frame_size(coding->width, coding->height, fault))
        return false;
    AVCodecContext *decoder = *result = avcodec_alloc_context3(codec);
    if (!decoder)
        return fail_for_memory(fault);
    if (coding->header_bytes) {
        if (!(decoder->extradata = av_mallocz(coding->header_bytes + AV_INPUT_BUFFER_PADDING_SIZE)))
            return fail_for_memory(fault);
        memcpy(decoder->extradata, header, coding->header_bytes);
        decoder->extradata_size = (int)coding->header_bytes;
    }
    decoder->codec_tag = coding->tag;
    decoder->width = coding->width;
    decoder->height = coding->height;
    decoder->colorspace = (enum AVColorSpace)coding->matrix;
    decoder->color_range = (enum AVColorRange)coding->range;
    decoder->max_pixels = HR_VIDEO_MAX_PIXELS + (int64_t)HR_VIDEO_MAX_SIDE * 256; /* with padding */
    decoder->thread_count = 1;
    decoder->flags |= AV_CODEC_FLAG_UNALIGNED; /* or a crop at the left is not applied in full */
    /* After the keyframe of an open GOP, H.264's decoder doubts every picture until it has given
     * that one, and at the end of a run it would drop those that it still doubts. */
    if (codec->id == AV_CODEC_ID_H264)
        decoder->flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
    if (codec->id == AV_CODEC_ID_HEVC)
        decoder->get_buffer2 = get_marked_buffer;
    int code = avcodec_open2(decoder, codec, NULL);
    /* These two say nothing of damage otherwise. */
    if (codec->id == AV_CODEC_ID_HEVC || codec->id == AV_CODEC_ID_MJPEG)
        decoder->err_recognition = AV_EF_EXPLODE;
    return code >= 0 || fail_with_code(fault, NULL, code, "the video's header is damaged");
}

typedef struct pooled_decoder {
    struct pooled_decoder *next;
    hr_video_coding coding;
    AVCodecContext *context;
    uint8_t header[];
} pooled_decoder;

struct hr_decoder_pool {
    pthread_mutex_t lock;
    pooled_decoder *idle; /* the latest first */
};

hr_decoder_pool *create_pool(void) {
    hr_decoder_pool *pool = malloc(sizeof *pool);
    if (pool)
        *pool = (hr_decoder_pool){PTHREAD_MUTEX_INITIALIZER};
    return pool;
}

static void free_decoder(pooled_decoder *decoder) {
    if (decoder)
        avcodec_free_context(&decoder->context);
    free(decoder);
}

void destroy_pool(hr_decoder_pool *pool) {
    for (pooled_decoder *next; pool->idle; pool->idle = next) {
        next = pool->idle->next;
        free_decoder(pool->idle);
    }
    free(pool);
}

static bool suits(const pooled_decoder *decoder, const hr_video_cut *cut, const uint8_t *header) {
    return memcmp(&decoder->coding, &cut->coding, sizeof cut->coding) == 0 &&
           memcmp(decoder->header, header, cut->coding.header_bytes) == 0;
}

/* A new decoder takes the place of the oldest idle one, so there are never more decoders than have
 * been in use at once. `*result` must be freed or given back even after a failure. */
static bool lease(hr_decoder_pool *pool, const hr_video_cut *cut, const uint8_t *header,
                  pooled_decoder **result, hr_media_fault *fault) {
    pthread_mutex_lock(&pool->lock);
    pooled_decoder **link = &pool->idle;
    while (*link && (*link)->next && !suits(*link, cut, header))
        link = &(*link)->next;
    pooled_decoder *decoder = *result = *link;
    if (decoder)
        *link = decoder->next;
    pthread_mutex_unlock(&pool->lock);
    if (decoder && suits(decoder, cut, header))
        return true;
    free_decoder(decoder);
    if (!(decoder = *result = calloc(1, sizeof *decoder + cut->coding.header_bytes)))
        return fail_for_memory(fault);
    decoder->coding = cut->coding;
    memcpy(decoder->header, header, cut->coding.header_bytes);
    return open_video_decoder(&cut->coding, header, &decoder->context, fault);
}

static void give_back(hr_decoder_pool *pool, pooled_decoder *decoder) {
    pthread_mutex_lock(&pool->lock);
    decoder->next = pool->idle;
    pool->idle = decoder;
    pthread_mutex_unlock(&pool->lock);
}

static bool describe_picture(const AVFrame *frame, hr_video_picture *picture,
                             hr_media_fault *fault) {
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(frame->format);
    bool is_gray = format->nb_components == 1, is_rgb = format->flags & AV_PIX_FMT_FLAG_RGB;
    if (format->flags & (AV_PIX_FMT_FLAG_BE | AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_BITSTREAM) ||
        (!is_gray && av_pix_fmt_count_planes(frame->format) < 3) || format->comp->depth < 8 ||
        format->comp->depth > HR_VIDEO_MAX_DEPTH)
        return fail(fault, "its pixel format, %s, is not supported", format->name);
    /* GBR is believed only from the pixel format, since it is also what a zeroed field means. */
    int matrix = frame->colorspace == AVCOL_SPC_RGB ? HR_MATRIX_BT601 : (int)frame->colorspace;
    *picture = (hr_video_picture){
        .plane_count = is_gray ? 1 : 3,
        .chroma_shift_x = format->log2_chroma_w,
        .chroma_shift_y = format->log2_chroma_h,
        .depth = format->comp->depth,
        .matrix = is_rgb ? HR_MATRIX_GBR : matrix,
        .is_full_range = is_rgb || frame->color_range == AVCOL_RANGE_JPEG ||
                         strncmp(format->name, "yuvj", 4) == 0,
    };
    for (int i = 0; i < picture->plane_count; i++) {
        picture->planes[i] = frame->data[i];
        picture->strides[i] = frame->linesize[i];
    }
    return true;
}

typedef struct decoding {
    const hr_video_cut *cut;
    hr_picture_sink *sink;
    void *context;
    hr_media_fault *fault;
    AVCodecContext *decoder;
    AVPacket *packet;
    AVFrame *frame;
    int32_t last_frame; /* that has come out of this run */
    uint32_t delivered;
} decoding;

static bool fail_at(const decoding *d, const hr_cut_packet *packet) {
    return packet->frame < 0 ? fail(d->fault, "the video is damaged")
                             : fail(d->fault, "the video is damaged at frame %d", packet->frame);
}

static bool take_picture(decoding *d) {
    const AVFrame *frame = d->frame;
    const hr_video_coding *coding = &d->cut->coding;
    if (frame->pts < 0 || frame->pts >= d->cut->packet_count)
        return true;
    const hr_cut_packet *packet = &d->cut->packets[frame->pts];
    if (packet->may_fail)
        return true;
    const enum AVCodecID codec = d->decoder->codec_id;
    if (frame->decode_error_flags ||
        (frame->flags & AV_FRAME_FLAG_CORRUPT && codec != AV_CODEC_ID_H264) ||
        (codec == AV_CODEC_ID_HEVC && has_gap(frame)))
        return fail_at(d, packet);
    if (packet->frame < 0 || packet->frame == d->last_frame)
        return true;
    if (packet->frame < d->last_frame)
        return fail(d->fault, "the video is damaged, or its times are wrong: frame %d follows %d",
                    packet->frame, d->last_frame);
    d->last_frame = packet->frame;
    if (!packet->is_wanted)
        return true;
    if (frame->width != coding->width || frame->height != coding->height)
        return fail(d->fault, "frame %d is %d x %d, but the video is %d x %d", packet->frame,
                    frame->width, frame->height, coding->width, coding->height);
    hr_video_picture picture;
    d->delivered++;
    return describe_picture(frame, &picture, d->fault) &&
           (d->sink(d->context, packet->frame, &picture) || fail_for_callback(d->fault));
}

/* Sends a packet, or with NULL the end of the run, and takes the pictures that come of it. */
static bool exchange(decoding *d, const AVPacket *sent, const hr_cut_packet *blamed) {
    int code = avcodec_send_packet(d->decoder, sent);
    while (code >= 0 && (code = avcodec_receive_frame(d->decoder, d->frame)) >= 0)
        if (!take_picture(d))
            return false;
    return code == AVERROR(EAGAIN) || code == AVERROR_EOF || blamed->may_fail || fail_at(d, blamed);
}

static bool decode_packets(decoding *d, const uint8_t *data) {
    const hr_cut_packet *packets = d->cut->packets, *end = packets + d->cut->packet_count;
    uint32_t wanted = 0;
    for (const hr_cut_packet *p = packets; p < end; data += p++->size) {
        /* Unless it is told the depth, H.264's decoder drops pictures while it finds that out. */
        if (p->starts_run && d->decoder->codec_id == AV_CODEC_ID_H264)
            d->decoder->has_b_frames = d->cut->reorder_depth;
        wanted += p->is_wanted;
        d->decoder->skip_frame = p->may_skip ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
        d->packet->data = (uint8_t *)data;
        d->packet->size = (int)p->size;
        d->packet->pts = p - packets;
        if (p->size && !exchange(d, d->packet, p))
            return false;
        if (p + 1 < end && !p[1].starts_run)
            continue;
        if (!exchange(d, NULL, p))
            return false;
        avcodec_flush_buffers(d->decoder);
        if (d->delivered != wanted)
            return fail(d->fault, "the video is damaged: a frame up to %d is missing", p->frame);
    }
    return true;
}

bool decode_cut(hr_decoder_pool *pool, const hr_video_cut *cut, hr_picture_sink *sink,
                void *context, hr_media_fault *fault) {
    silence_log();
    const uint8_t *header = (const uint8_t *)(cut->packets + cut->packet_count);
    decoding d = {cut, sink, context, fault, NULL, av_packet_alloc(), av_frame_alloc(), -1};
    pooled_decoder *leased = NULL;
    bool is_done =
        d.packet && d.frame ? lease(pool, cut, header, &leased, fault) : fail_for_memory(fault);
    if (is_done && leased) {
        d.decoder = leased->context;
        is_done = decode_packets(&d, header + cut->coding.header_bytes);
    }
    av_packet_free(&d.packet);
    av_frame_free(&d.frame);
    if (is_done && leased && !cut->alters_decoder)
        give_back(pool, leased);
    else
        free_decoder(leased);
    return is_done;
}
