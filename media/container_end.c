/* Noticing that a file is cut short, in the formats whose demuxers take a cut for the end. */
#include "container.h"

#include <inttypes.h>
#include <libavutil/intreadwrite.h>

/* Reads one of Matroska's numbers, whose first byte gives its length. All ones, which stands for an
 * unknown size, becomes 0. */
static uint64_t read_ebml_number(const uint8_t **at) {
    int length = **at ? 8 - av_log2(**at) : 8;
    uint64_t all_ones = ((uint64_t)1 << 7 * length) - 1;
    uint64_t number = AV_RB64(*at) >> (64 - 8 * length) & all_ones;
    *at += length;
    return number == all_ones ? 0 : number;
}

/* The size that a Matroska or AVI file says it has, or 0. */
static uint64_t declared_size(const container *file, const uint8_t *start, size_t size) {
    enum { SEGMENT = 0x18538067 };
    if (is_format(file, "avi"))
        return AV_RL32(start + 4) == UINT32_MAX ? 0 : AV_RL32(start + 4);
    const uint8_t *at = start + 4;
    uint64_t header = read_ebml_number(&at);
    if (header > size - 24 || AV_RB32(at + header) != SEGMENT)
        return 0;
    at += header + 4;
    uint64_t segment = read_ebml_number(&at);
    return (uint64_t)(at - start) + segment;
}

static bool check_declared_size(const container *file, hr_media_fault *fault) {
    const hr_media_source *source = &file->source;
    uint8_t start[128] = {0};
    if (!source->read(source->context, 0, start, FFMIN(sizeof start, source->size)))
        return fail_for_callback(fault);
    uint64_t declared = declared_size(file, start, sizeof start);
    return declared <= source->size ||
           fail(fault, "the file is cut short: it has %" PRIu64 " of its %" PRIu64 " bytes",
                source->size, declared);
}

/* An FLV tag has the size of its content in its header, and is followed by its whole size. */
static bool check_last_flv_tag(const container *file, hr_media_fault *fault) {
    enum { HEADER_BYTES = 11, SIZE_BYTES = 4 };
    const hr_media_source *source = &file->source;
    const uint64_t end = source->size - SIZE_BYTES;
    uint8_t trailer[SIZE_BYTES], header[HEADER_BYTES] = {0};
    if (!source->read(source->context, end, trailer, sizeof trailer))
        return fail_for_callback(fault);
    const uint32_t size = AV_RB32(trailer);
    const bool fits = size >= HEADER_BYTES && size <= end;
    if (fits && !source->read(source->context, end - size, header, sizeof header))
        return fail_for_callback(fault);
    return (fits && (uint32_t)AV_RB24(header + 1) == size - HEADER_BYTES) ||
           fail(fault, "the file is cut short: its last packet is incomplete");
}

/* Every stream counts, since a cut in one stream's part of a fragment loses the later fragments of
 * them all. */
static bool check_index(const container *file, hr_media_fault *fault) {
    for (unsigned i = 0; i < file->format->nb_streams; i++) {
        AVStream *stream = file->format->streams[i];
        const enum AVMediaType type = stream->codecpar->codec_type;
        const int count = avformat_index_get_entries_count(stream);
        if (!count || (type != AVMEDIA_TYPE_AUDIO && type != AVMEDIA_TYPE_VIDEO))
            continue;
        const AVIndexEntry *last = avformat_index_get_entry(stream, count - 1);
        if ((uint64_t)last->pos + (uint64_t)last->size > file->source.size)
            return fail(fault, "the file is cut short: its last packets are missing");
    }
    return true;
}

bool check_file_end(const container *file, hr_media_fault *fault) {
    if (is_format(file, "mov"))
        return check_index(file, fault);
    if (is_format(file, "avi"))
        return check_declared_size(file, fault) && check_index(file, fault);
    if (is_format(file, "matroska"))
        return check_declared_size(file, fault);
    /* A live recording states no duration, and may stop anywhere. */
    const bool states_duration =
        file->format->duration_estimation_method == AVFMT_DURATION_FROM_STREAM;
    return !is_format(file, "flv") || !states_duration || check_last_flv_tag(file, fault);
}
