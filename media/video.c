/* Opening a video: numbering its frames, and finding their times and which way up they are. */
#include "video.h"

#include <stdlib.h>

static int compare_places(const void *first, const void *second, void *packets) {
    int64_t a = ((const indexed_packet *)packets)[*(const int32_t *)first].place;
    int64_t b = ((const indexed_packet *)packets)[*(const int32_t *)second].place;
    return (a > b) - (a < b);
}

static int compare_times(const void *first, const void *second) {
    double a = ((const hr_video_frame *)first)->time, b = ((const hr_video_frame *)second)->time;
    return (a > b) - (a < b);
}

static int32_t measure_reordering(const hr_video *video) {
    enum { DEEPEST = 16, LOOKED_BACK = 64 };
    int32_t depth = 0;
    for (int32_t i = 0; i < video->packet_count; i++) {
        int32_t later = 0;
        for (int32_t k = FFMAX(i - LOOKED_BACK, 0); k < i; k++)
            later += video->packets[k].place > video->packets[i].place;
        depth = video->packets[i].place == NO_PLACE ? depth : FFMAX(depth, later);
    }
    return FFMIN(depth, DEEPEST);
}

static bool number_frames(hr_video *video, hr_media_fault *fault) {
    size_t room = (size_t)video->packet_count;
    if (!(video->packet_of_frame = calloc(room, sizeof *video->packet_of_frame)) ||
        !(video->frames = calloc(room, sizeof *video->frames)))
        return fail_for_memory(fault);
    for (int32_t i = 0; i < video->packet_count; i++)
        if (!video->packets[i].is_hidden && video->packets[i].place != NO_PLACE)
            video->packet_of_frame[video->frame_count++] = i;
    qsort_r(video->packet_of_frame, (size_t)video->frame_count, sizeof(int32_t), compare_places,
            video->packets);
    for (int32_t frame = 0; frame < video->frame_count; frame++)
        video->packets[video->packet_of_frame[frame]].frame = frame;
    video->reorder_depth = measure_reordering(video);
    return video->frame_count || fail(fault, "the video has no frames");
}

/* Where a container has only the times of decoding, the frames take those in their own order. Where
 * it lacks some, they are spaced evenly. Gives the duration. */
static double time_frames(hr_video *video) {
    const AVStream *stream = video->stream;
    hr_video_frame *frames = video->frames;
    int32_t count = video->frame_count;
    AVRational rate =
        stream->avg_frame_rate.num > 0 ? stream->avg_frame_rate : stream->r_frame_rate;
    double period = rate.num > 0 && rate.den > 0 ? 1 / av_q2d(rate) : 1.0 / 25;
    bool has_times = stream->time_base.num > 0 && stream->time_base.den > 0;
    for (int32_t i = 0; i < count; i++) {
        int64_t time = video->packets[video->packet_of_frame[i]].time;
        has_times &= time != AV_NOPTS_VALUE;
        frames[i].time = (double)time;
    }
    qsort(frames, (size_t)count, sizeof *frames, compare_times);
    double first = frames->time;
    for (int32_t i = 0; i < count; i++) {
        double ticks = frames[i].time - first;
        frames[i].time =
            has_times ? ticks * stream->time_base.num / stream->time_base.den : i * period;
        frames[i].is_keyframe = video->packets[video->packet_of_frame[i]].is_key;
    }
    double last = frames[count - 1].time;
    return last + (last > 0 ? last / (count - 1) : period);
}

static const int32_t *find_display_matrix(const AVStream *stream, size_t *size) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100)
    const AVPacketSideData *found =
        av_packet_side_data_get(stream->codecpar->coded_side_data,
                                stream->codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    *size = found ? found->size : 0;
    return found ? (const int32_t *)found->data : NULL;
#else
    return (const int32_t *)av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, size);
#endif
}

/* The matrix takes (x, y) to (m[0] x + m[3] y, m[1] x + m[4] y). An angle that is no multiple of 90
 * degrees counts as the nearest one. */
static hr_video_turn find_turn(const AVStream *stream) {
    size_t size;
    const int32_t *m = find_display_matrix(stream, &size);
    if (!m || size < 9 * sizeof *m)
        return (hr_video_turn){0};
    bool transposes = llabs(m[1]) > llabs(m[0]);
    return (hr_video_turn){transposes, m[transposes ? 3 : 0] < 0, m[transposes ? 1 : 4] < 0};
}

static bool open_video(const hr_media_source *source, hr_video **result, hr_video_facts *facts,
                       hr_media_fault *fault) {
    hr_video *video = *result = calloc(1, sizeof *video);
    if (!video)
        return fail_for_memory(fault);
    if (!list_packets(video, source, fault) || !place_packets(video, fault) ||
        !check_frame_size(video->coding.width, video->coding.height, fault) ||
        !number_frames(video, fault))
        return false;
    *facts = (hr_video_facts){.codec = avcodec_get_name(codec_of(video)),
                              .width = video->coding.width,
                              .height = video->coding.height,
                              .turn = find_turn(video->stream),
                              .frame_count = video->frame_count,
                              .frames = video->frames,
                              .duration = time_frames(video)};
    return true;
}

static void close_video(hr_video *video) {
    if (!video)
        return;
    close_container(&video->file);
    av_packet_free(&video->packet);
    av_free(video->header);
    av_free(video->packets);
    free(video->packet_of_frame);
    free(video->frames);
    free(video);
}

HR_MEDIA_EXPORT const hr_video_table hr_media_video = {
    HR_VIDEO_VERSION, open_video, close_video, cut_video, create_pool, destroy_pool, decode_cut};
