/* The media module's table for video.
 *
 * Reading and decoding are apart. An open video gives a *cut*: the packets that some frames need,
 * in one block that stands alone. A decoder turns a cut into pictures, and needs no file. */
#pragma once

#include "codecs/media/interface.h"

#define HR_VIDEO_TABLE "hr_media_video"
enum { HR_VIDEO_VERSION = 1 };

enum {
    HR_VIDEO_MAX_SIDE = 16384,
    HR_VIDEO_MAX_PIXELS = 1 << 26,
    HR_VIDEO_MAX_PACKETS = 1 << 22,
    HR_VIDEO_MAX_DEPTH = 12, /* bits of a sample */
};

/* How a stored picture is shown: it is transposed first, and the result is then flipped. */
typedef struct hr_video_turn {
    bool transposes, flips_x, flips_y;
} hr_video_turn;

typedef struct hr_video_frame {
    double time; /* in seconds from the first frame, never falling */
    bool is_keyframe;
} hr_video_frame;

/* The frames are those that FFmpeg gives for the first video stream, in its order. */
typedef struct hr_video_facts {
    const char *codec;
    int32_t width, height; /* as stored */
    hr_video_turn turn;
    int32_t frame_count; /* at least 1 */
    const hr_video_frame *frames;
    double duration; /* until the last frame ends */
} hr_video_facts;

/* All that a decoder is set up from, but for the codec's own header. */
typedef struct hr_video_coding {
    char codec[16]; /* FFmpeg's name */
    uint32_t tag;
    int32_t width, height;
    int32_t matrix, range; /* the container's, as FFmpeg numbers them; the stream may differ */
    uint32_t header_bytes;
} hr_video_coding;

typedef struct hr_cut_packet {
    uint32_t size;
    int32_t frame;   /* or -1 if it is not shown */
    bool starts_run; /* it does not follow on from the packet before */
    bool is_wanted;  /* its picture is to be delivered */
    bool may_skip;   /* unless other pictures refer to it */
    bool may_fail;   /* it may refer to pictures from before its run, and nothing needs it */
} hr_cut_packet;

/* After the table of packets come the codec's header, and then each packet's bytes. */
typedef struct hr_video_cut {
    hr_video_coding coding;
    int32_t reorder_depth; /* how many pictures may be decoded before one that is shown earlier */
    bool alters_decoder;   /* its packets set parameters, which would linger for the next cut */
    uint32_t packet_count;
    hr_cut_packet packets[];
} hr_video_cut;

/* The matrix coefficients of ITU-T H.273. */
enum {
    HR_MATRIX_GBR = 0,
    HR_MATRIX_BT709 = 1,
    HR_MATRIX_FCC = 4,
    HR_MATRIX_BT601 = 6,
    HR_MATRIX_SMPTE240 = 7,
    HR_MATRIX_YCGCO = 8,
    HR_MATRIX_BT2020 = 9,
};

/* A sample of over 8 bits is the low bits of a uint16_t. */
typedef struct hr_video_picture {
    const uint8_t *planes[3];
    int32_t strides[3];  /* in bytes */
    int32_t plane_count; /* 1 for gray, or 3 */
    int32_t chroma_shift_x, chroma_shift_y;
    int32_t depth;
    int32_t matrix;
    bool is_full_range;
} hr_video_picture;

/* Takes each wanted picture, in the order of the frames. The planes last only for the call. */
typedef bool hr_picture_sink(void *context, int32_t frame, const hr_video_picture *picture);
/* Gives memory that is aligned for any type, or NULL. */
typedef void *hr_cut_allocator(void *context, size_t bytes);

typedef struct hr_video hr_video;
/* Idle decoders, which any number of threads share. It is only a cache. */
typedef struct hr_decoder_pool hr_decoder_pool;

/* Where a callback fails, the fault is HR_MEDIA_READ_FAILED, and its owner keeps the reason. */
typedef struct hr_video_table {
    uint32_t version;
    /* Indexes the frames. `*video` must be closed even after a failure. */
    bool (*open)(const hr_media_source *source, hr_video **video, hr_video_facts *facts,
                 hr_media_fault *fault);
    void (*close)(hr_video *video);
    /* `frames` exist, and never fall. It allocates once. */
    bool (*cut)(hr_video *video, const int32_t *frames, size_t count, hr_cut_allocator *allocate,
                void *context, hr_media_fault *fault);

    hr_decoder_pool *(*create_pool)(void); /* NULL without memory */
    void (*destroy_pool)(hr_decoder_pool *pool);
    /* Delivers every wanted picture, each of the size in the cut's coding, or fails. */
    bool (*decode)(hr_decoder_pool *pool, const hr_video_cut *cut, hr_picture_sink *sink,
                   void *context, hr_media_fault *fault);
} hr_video_table;
