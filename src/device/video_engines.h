/* A GPU's video decoding engines, which NVIDIA calls NVDEC. */
#pragma once

#include "base/bytes.h"
#include "device/device.h"

/* It has a start code before each NAL unit. */
typedef struct hr_engine_packet {
    hr_bytes bytes;
    size_t parameter_bytes; /* how much of the stream's `parameters` came before it */
    int32_t frame;          /* if its picture is wanted, or else -1 */
    bool starts_run;        /* it does not follow on from the packet before */
    bool may_fail;          /* it may refer to pictures from before its run, and nothing needs it */
} hr_engine_packet;

/* H.264 and HEVC define their pictures exactly, so an engine gives FFmpeg's bytes. */
typedef struct hr_engine_stream {
    bool is_hevc; /* or else H.264 */
    int width, height;
    const uint8_t *parameters; /* every parameter set, in order, to start each run with */
    const hr_engine_packet *packets;
    size_t packet_count;
} hr_engine_stream;

/* A 4:2:0 picture in GPU memory, whose Cb and Cr samples alternate in one plane. A sample of over 8
 * bits is the high bits of a uint16_t. Only work that is queued on `stream` may read it. */
typedef struct hr_engine_picture {
    const char *luma, *chroma;
    size_t pitch; /* from row to row, in bytes */
    int depth;
    int matrix; /* in the numbers of ITU-T H.273 */
    bool is_full_range;
    hr_stream stream;
} hr_engine_picture;

/* Takes each wanted picture, in any order. False stops the decoding. */
typedef bool hr_engine_sink(void *context, int32_t frame, const hr_engine_picture *picture);

/* Decoders that are kept from one stream to the next. Any number of threads may share them. */
typedef struct hr_video_engines hr_video_engines;

/* Why no GPU's engines can be used in this process, or NULL. */
const char *hr_video_engines_obstacle(void);
/* NULL if the device has no engines that can be used. */
hr_video_engines *hr_video_engines_open(hr_device *device);
void hr_video_engines_close(hr_video_engines *engines);
/* How many streams must be decoded at once to keep the engines busy. */
int hr_video_engines_capacity(const hr_video_engines *engines);
/* Whether `sink` got every wanted picture, and none was reported as damaged. The work that it
 * queued has finished on return. There is no error, since the CPU is to have the last word. */
bool hr_video_engines_decode(hr_video_engines *engines, const hr_engine_stream *stream,
                             hr_engine_sink *sink, void *context);
