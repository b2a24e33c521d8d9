/* Listing a video's packets, and getting one again. Nothing here seeks by time, since demuxers do
 * not promise where that lands. A packet is known by its number. */
#include "video.h"

#include "codecs/video/nal_interface.h"

#include <libavutil/avstring.h>
#include <libavutil/murmur3.h>

static const char demuxers[] = "mov,matroska,avi,mpegts,mpeg,flv";

/* An AVI file that has lost only its index, or whose size was never put right, has its frames. So
 * has an FLV file with stray bytes at its end. */
static bool has_last_frame(const hr_video *video) {
    if (!video->packet_count)
        return false;
    const int64_t time = video->packets[video->packet_count - 1].time;
    if (is_format(&video->file, "flv"))
        return av_rescale_q(time, video->stream->time_base, AV_TIME_BASE_Q) >=
               av_sat_sub64(video->file.format->duration, AV_TIME_BASE / 2);
    return is_format(&video->file, "avi") && video->stream->nb_frames &&
           time >= video->stream->nb_frames - 1;
}

static bool check_whole(hr_video *video, hr_media_fault *fault) {
    return video->file.has_failed_read || has_last_frame(video) ||
           check_file_end(&video->file, fault);
}

static bool choose_stream(hr_video *video, hr_media_fault *fault) {
    const AVFormatContext *format = video->file.format;
    bool has_sound = false;
    video->stream = NULL;
    for (unsigned i = 0; i < format->nb_streams; i++) {
        AVStream *stream = format->streams[i];
        has_sound |= stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
        if (!video->stream && stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
            !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC))
            video->stream = stream;
        else
            stream->discard = AVDISCARD_ALL;
    }
    if (!video->stream)
        fail(fault, "the file has %sno video", has_sound ? "sound but " : "");
    return video->stream;
}

static bool start_demuxing(hr_video *video, hr_media_source source, hr_media_fault *fault) {
    video->next_packet = 0;
    if (!open_container(&video->file, &source, demuxers, fault))
        return false;
    if (is_format(&video->file, "mov,matroska"))
        video->file.format->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
    else if (!find_streams(&video->file, video_decoders, fault))
        return false;
    return choose_stream(video, fault);
}

static bool describe_coding(hr_video *video, hr_media_fault *fault) {
    const AVCodecParameters *given = video->stream->codecpar;
    size_t size = (size_t)given->extradata_size;
    video->coding = (hr_video_coding){.tag = given->codec_tag,
                                      .width = given->width,
                                      .height = given->height,
                                      .matrix = given->color_space,
                                      .range = given->color_range,
                                      .header_bytes = (uint32_t)size};
    av_strlcpy(video->coding.codec, avcodec_get_name(given->codec_id), sizeof video->coding.codec);
    if (!find_decoder(given->codec_id, video_decoders, fault))
        return false;
    if (size && !(video->header = av_memdup(given->extradata, size)))
        return fail_for_memory(fault);
    if (has_nal_units(video))
        video->length_bytes = hr_nal_length_bytes((hr_nal_bytes){video->header, size},
                                                  given->codec_id == AV_CODEC_ID_HEVC);
    return true;
}

static bool check_same_header(const hr_video *video, hr_media_fault *fault) {
    size_t size;
    const uint8_t *header =
        av_packet_get_side_data(video->packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
    if (!header || !size ||
        (size == video->coding.header_bytes && memcmp(header, video->header, size) == 0))
        return true;
    return fail(fault, "it joins parts that were encoded differently; encode it again as one");
}

static bool add_packet(hr_video *video, struct AVMurMur3 *digest, hr_media_fault *fault) {
    const AVPacket *packet = video->packet;
    if (video->packet_count == HR_VIDEO_MAX_PACKETS)
        return fail(fault, "the video is over the limit of %d frames", HR_VIDEO_MAX_PACKETS);
    indexed_packet entry = {.offset = packet->pos,
                            .time = packet->pts == AV_NOPTS_VALUE ? packet->dts : packet->pts,
                            .size = (uint32_t)packet->size,
                            .frame = -1,
                            .is_key = packet->flags & AV_PKT_FLAG_KEY,
                            .is_hidden = packet->flags & AV_PKT_FLAG_DISCARD || !packet->size};
    video->has_true_times &= packet->pts != AV_NOPTS_VALUE;
    if (video->has_digest) {
        packet_traits traits = inspect_packet(video, packet->data, entry.size);
        entry.is_inspected = true;
        entry.is_key &= traits.can_start;
        entry.is_hidden |= traits.is_hidden;
        video->is_irregular |= traits.is_irregular;
        video->has_b_frames |= traits.is_b_frame;
        av_murmur3_update(digest, (const uint8_t *)&entry.size, sizeof entry.size);
        av_murmur3_update(digest, packet->data, entry.size);
    }
    if (!av_dynarray2_add((void **)&video->packets, &video->packet_count, sizeof entry,
                          (const uint8_t *)&entry))
        return fail_for_memory(fault);
    return check_same_header(video, fault);
}

/* MP4's tables have all that the list needs, but FFmpeg gives a packet's time of showing only with
 * the packet. So the demuxer is let run, and the packets' bytes are not read for it. */
static void pass_over_next_packet(hr_video *video) {
    const AVIndexEntry *next = avformat_index_get_entry(video->stream, video->packet_count);
    if (next)
        pass_over(&video->file, (uint64_t)next->pos, next->size);
}

static bool scan(hr_video *video, struct AVMurMur3 *digest, hr_media_fault *fault) {
    av_murmur3_init(digest);
    if (video->header)
        av_murmur3_update(digest, video->header, video->coding.header_bytes);
    for (bool has_ended;; video->next_packet++) {
        if (!video->has_digest)
            pass_over_next_packet(video);
        if (!read_packet(&video->file, video->stream->index, video->packet, &has_ended, fault))
            return false;
        if (has_ended)
            break;
        if (!add_packet(video, digest, fault))
            return false;
    }
    av_murmur3_final(digest, video->digest);
    int listed = video->is_read_directly ? avformat_index_get_entries_count(video->stream) : 0;
    if (video->packet_count < listed)
        return fail(fault, "the file is cut short: it has %d of its %d frames", video->packet_count,
                    listed);
    return video->packet_count || fail(fault, "the video has no frames");
}

bool list_packets(hr_video *video, const hr_media_source *source, hr_media_fault *fault) {
    if (!start_demuxing(video, *source, fault) || !describe_coding(video, fault))
        return false;
    video->is_read_directly = is_format(&video->file, "mov");
    video->has_true_times = is_format(&video->file, "mov,matroska");
    video->is_irregular = !is_format(&video->file, "mov,matroska,avi");
    video->has_digest = !video->is_read_directly || codec_of(video) == AV_CODEC_ID_MPEG4 ||
                        codec_of(video) == AV_CODEC_ID_VP8;
    struct AVMurMur3 *digest = av_murmur3_alloc();
    bool is_done = digest && (video->packet = av_packet_alloc()) ? scan(video, digest, fault)
                                                                 : fail_for_memory(fault);
    av_free(digest);
    return check_whole(video, fault) && is_done; /* a cut explains any other fault */
}

static bool read_directly(hr_video *video, const indexed_packet *entry, hr_media_fault *fault) {
    const hr_media_source *source = &video->file.source;
    av_packet_unref(video->packet);
    if (av_new_packet(video->packet, (int)entry->size) < 0)
        return fail_for_memory(fault);
    return source->read(source->context, (uint64_t)entry->offset, video->packet->data,
                        entry->size) ||
           fail_for_callback(fault);
}

bool load_packet(hr_video *video, int32_t index, hr_media_fault *fault) {
    if (video->is_read_directly)
        return read_directly(video, &video->packets[index], fault);
    if (index < video->next_packet) {
        close_container(&video->file);
        if (!start_demuxing(video, video->file.source, fault))
            return false;
    }
    bool has_ended = false;
    for (; !has_ended && video->next_packet <= index; video->next_packet++)
        if (!read_packet(&video->file, video->stream->index, video->packet, &has_ended, fault))
            return false;
    return (!has_ended && (uint32_t)video->packet->size == video->packets[index].size) ||
           fail(fault, "the file changed while it was read");
}
