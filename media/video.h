/* What the files of the module's video side share. */
#pragma once

#include "codecs/video/interface.h"
#include "container.h"

/* A packet's place in the order of showing, if it gives no picture. */
#define NO_PLACE INT64_MIN

typedef struct indexed_packet {
    int64_t offset; /* in the file, if packets are read directly */
    int64_t time;   /* in the stream's units, or AV_NOPTS_VALUE */
    int64_t place;  /* rises in the order of showing */
    uint32_t size;
    int32_t frame;     /* or -1 if it is not shown */
    bool is_key;       /* decoding can start here, as far as is known */
    bool is_inspected; /* its bytes have confirmed `is_key` */
    bool is_hidden;    /* by an edit list, or by the codec */
} indexed_packet;

struct hr_video {
    container file;
    AVStream *stream;
    AVPacket *packet;      /* the one that load_packet gave */
    int32_t next_packet;   /* the one that the demuxer gives next */
    bool is_read_directly; /* each packet is a stretch of the file, so the demuxer is not needed */

    hr_video_coding coding;
    uint8_t *header;
    size_t length_bytes; /* of the length before each NAL unit, or 0 for start codes */

    indexed_packet *packets; /* in the order of decoding */
    int32_t packet_count;
    bool has_true_times; /* the container says when each packet is shown */
    bool is_irregular;   /* packets and pictures may not match one for one */
    bool has_b_frames;   /* of MPEG-4 */
    uint8_t digest[16];  /* of the packets, unless their bytes were passed over */
    bool has_digest;

    int32_t frame_count, reorder_depth;
    int32_t *packet_of_frame;
    hr_video_frame *frames;
};

static inline enum AVCodecID codec_of(const hr_video *video) {
    return video->stream->codecpar->codec_id;
}

static inline bool has_nal_units(const hr_video *video) {
    return codec_of(video) == AV_CODEC_ID_H264 || codec_of(video) == AV_CODEC_ID_HEVC;
}

/* video_packets.c */

/* Opens the container, and lists the first video stream's packets. */
bool list_packets(hr_video *video, const hr_media_source *source, hr_media_fault *fault);
/* Puts a packet into `video->packet`. Unless packets are read directly, going back is slow. */
bool load_packet(hr_video *video, int32_t index, hr_media_fault *fault);

/* video_bitstream.c */

typedef struct packet_traits {
    bool can_start;      /* false if its picture is known to need earlier ones */
    bool is_hidden;      /* the codec does not show its picture */
    bool is_irregular;   /* it may hold no picture, or several */
    bool is_b_frame;     /* of MPEG-4 */
    bool has_parameters; /* of H.264 or HEVC */
    int temporal_layer;  /* of HEVC */
} packet_traits;

packet_traits inspect_packet(const hr_video *video, const uint8_t *data, size_t size);

/* video_order.c */

/* Gives each packet its place, and sets the frames' size. */
bool place_packets(hr_video *video, hr_media_fault *fault);

/* video_cut.c */

bool cut_video(hr_video *video, const int32_t *frames, size_t count, hr_cut_allocator *allocate,
               void *context, hr_media_fault *fault);

/* video_decoder.c */

/* FFmpeg's names, ending in NULL. */
extern const char *const video_decoders[];

bool check_frame_size(int width, int height, hr_media_fault *fault);
/* `*decoder` must be freed even after a failure. */
bool open_video_decoder(const hr_video_coding *coding, const uint8_t *header,
                        AVCodecContext **decoder, hr_media_fault *fault);
/* A decoder's get_buffer2, after which `has_gap` can tell that part of a picture was not written.
 */
int get_marked_buffer(AVCodecContext *decoder, AVFrame *frame, int flags);
bool has_gap(const AVFrame *frame);
hr_decoder_pool *create_pool(void);
void destroy_pool(hr_decoder_pool *pool);
bool decode_cut(hr_decoder_pool *pool, const hr_video_cut *cut, hr_picture_sink *sink,
                void *context, hr_media_fault *fault);
