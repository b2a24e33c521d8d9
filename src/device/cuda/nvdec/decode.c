/* Decoding one stream. NVDEC's parser reads each packet's headers, picks a surface for its picture,
 * and calls back. The engine then works by itself. A picture is collected only when its surface is
 * needed again, or its run ends, so the engine has work queued meanwhile. */
#include "device/cuda/nvdec/decoders.h"

#include "base/clock.h"

typedef struct surface {
    int32_t frame;     /* if its picture is wanted and not yet collected, or else -1 */
    bool is_unchecked; /* nobody has asked yet whether its picture was damaged */
} surface;

typedef struct decoding {
    hr_video_engines *engines;
    const hr_engine_stream *stream;
    hr_engine_sink *sink;
    void *context;
    hr_nvdec_decoder *decoder;
    CUVIDEOFORMAT sequence;
    surface surfaces[HR_MOST_SURFACES];
    const hr_engine_packet *packet; /* that is being parsed */
    int pictures;                   /* that it has given */
    bool has_failed;
} decoding;

/* The parser's callbacks give 0 for a failure. */
static int fail(decoding *d) {
    d->has_failed = true;
    return 0;
}

/* Waits for a surface's picture, and says whether the engine found it sound. */
static bool is_sound(const decoding *d, int index) {
    enum { NAP = 100000, PATIENCE = 2000000000 };
    CUVIDGETDECODESTATUS status = {0};
    for (int64_t end = hr_now() + PATIENCE;; nanosleep(&(struct timespec){0, NAP}, NULL)) {
        if (hr_nvdec.cuvidGetDecodeStatus(d->decoder->handle, index, &status) != CUDA_SUCCESS)
            return false;
        if (status.decodeStatus != cuvidDecodeStatus_InProgress || hr_now() > end)
            return status.decodeStatus == cuvidDecodeStatus_Success;
    }
}

static bool deliver(decoding *d, int index, int32_t frame) {
    const hr_nvdec_decoder *decoder = d->decoder;
    CUVIDPROCPARAMS how = {.progressive_frame = true, .output_stream = decoder->stream};
    unsigned long long address;
    unsigned pitch;
    if (hr_nvdec.cuvidMapVideoFrame64(decoder->handle, index, &address, &pitch, &how))
        return false;
    const char *luma;
    memcpy(&luma, &address, sizeof luma);
    const hr_engine_picture picture = {
        .luma = luma,
        .chroma = luma + (size_t)decoder->format.height * pitch,
        .pitch = pitch,
        .depth = (int)decoder->format.depth,
        .matrix = d->sequence.video_signal_description.matrix_coefficients,
        .is_full_range = d->sequence.video_signal_description.video_full_range_flag,
        .stream = decoder->stream,
    };
    const bool is_taken = d->sink(d->context, frame, &picture);
    return hr_nvdec.cuvidUnmapVideoFrame64(decoder->handle, address) == CUDA_SUCCESS && is_taken;
}

static bool collect(decoding *d, int index) {
    const surface held = d->surfaces[index];
    if (held.is_unchecked && !is_sound(d, index))
        return fail(d);
    d->surfaces[index] = (surface){-1};
    return held.frame < 0 || deliver(d, index, held.frame) || fail(d);
}

static bool collect_all(decoding *d) {
    for (int index = 0; index < HR_MOST_SURFACES; index++)
        if (!collect(d, index))
            return false;
    return true;
}

/* The parser gives 0 for a crop at the left or the top, so such a picture comes out too large. */
static bool is_plain(const hr_engine_stream *stream, const CUVIDEOFORMAT *s) {
    return s->chroma_format == cudaVideoChromaFormat_420 && s->progressive_sequence &&
           s->bit_depth_luma_minus8 == s->bit_depth_chroma_minus8 && !s->display_area.left &&
           !s->display_area.top && s->display_area.right == stream->width &&
           s->display_area.bottom == stream->height && stream->width <= (int)s->coded_width &&
           stream->height <= (int)s->coded_height;
}

/* Gives the number of surfaces that the parser may use. */
static int start_sequence(void *context, CUVIDEOFORMAT *sequence) {
    decoding *d = context;
    if (d->has_failed || !collect_all(d) || !is_plain(d->stream, sequence))
        return fail(d);
    const hr_nvdec_format format = {sequence->codec, 8U + sequence->bit_depth_luma_minus8,
                                    sequence->coded_width, sequence->coded_height,
                                    (unsigned)hr_max(sequence->min_num_decode_surfaces, 2)};
    if (!d->decoder)
        d->decoder = hr_nvdec_lease(d->engines, format);
    const hr_nvdec_format *has = d->decoder ? &d->decoder->format : NULL;
    if (!has || has->depth != format.depth || has->width != format.width ||
        has->height != format.height || has->surfaces < format.surfaces)
        return fail(d);
    d->sequence = *sequence;
    return (int)has->surfaces;
}

static int decode_picture(void *context, CUVIDPICPARAMS *picture) {
    decoding *d = context;
    const int index = picture->CurrPicIdx;
    if (d->has_failed || !d->decoder || index < 0 || index >= (int)d->decoder->format.surfaces ||
        picture->field_pic_flag || !collect(d, index) ||
        hr_nvdec.cuvidDecodePicture(d->decoder->handle, picture) != CUDA_SUCCESS)
        return fail(d);
    d->surfaces[index] = (surface){d->packet->frame, !d->packet->may_fail};
    d->pictures++;
    return 1;
}

/* Each packet says which frame it is, so the order of showing is of no interest. */
static int show_picture(void *context, CUVIDPARSERDISPINFO *picture) {
    return 1;
}

static bool parse(decoding *d, CUvideoparser parser, hr_bytes bytes, unsigned long flags) {
    CUVIDSOURCEDATAPACKET packet = {flags, bytes.size, bytes.data};
    return (hr_nvdec.cuvidParseVideoData(parser, &packet) == CUDA_SUCCESS || fail(d)) &&
           !d->has_failed;
}

/* With exactly one picture from each packet, none can be taken for another. */
static bool parse_packet(decoding *d, CUvideoparser parser) {
    d->pictures = 0;
    return parse(d, parser, d->packet->bytes, CUVID_PKT_ENDOFPICTURE) &&
           (d->pictures == 1 || (d->pictures == 0 && d->packet->may_fail) || fail(d));
}

/* Each run has a parser of its own, which knows nothing of the pictures before. */
static bool decode_run(decoding *d, const hr_engine_packet *end) {
    CUVIDPARSERPARAMS setup = {.CodecType =
                                   d->stream->is_hevc ? cudaVideoCodec_HEVC : cudaVideoCodec_H264,
                               .ulMaxNumDecodeSurfaces = 1, /* until start_sequence says */
                               .ulErrorThreshold = 100,
                               .pUserData = d,
                               .pfnSequenceCallback = start_sequence,
                               .pfnDecodePicture = decode_picture,
                               .pfnDisplayPicture = show_picture};
    const hr_bytes parameters = {d->stream->parameters, d->packet->parameter_bytes};
    CUvideoparser parser;
    if (hr_nvdec.cuvidCreateVideoParser(&parser, &setup) != CUDA_SUCCESS)
        return false;
    bool is_done = !parameters.size || parse(d, parser, parameters, 0);
    do
        is_done = is_done && parse_packet(d, parser);
    while (is_done && ++d->packet < end && !d->packet->starts_run);
    is_done = is_done && collect_all(d);
    d->has_failed = true; /* so that nothing comes of any callback while the parser ends */
    hr_nvdec.cuvidDestroyVideoParser(parser);
    d->has_failed = !is_done;
    return is_done;
}

bool hr_video_engines_decode(hr_video_engines *engines, const hr_engine_stream *stream,
                             hr_engine_sink *sink, void *context) {
    hr_device *device = hr_nvdec_device(engines);
    const hr_engine_packet *end = stream->packets + stream->packet_count;
    decoding d = {engines, stream, sink, context, .packet = stream->packets};
    for (int index = 0; index < HR_MOST_SURFACES; index++)
        d.surfaces[index].frame = -1;
    bool is_done = true;
    hr_cuda_enter(device);
    while (is_done && d.packet < end)
        is_done = decode_run(&d, end);
    hr_cuda_leave(CUDA_SUCCESS);
    if (!d.decoder)
        return is_done;
    hr_error *error = device->methods->finish(device, d.decoder->stream, &d.decoder->alarm);
    hr_nvdec_give_back(engines, d.decoder, !error);
    is_done &= !error;
    hr_error_free(error);
    return is_done;
}
