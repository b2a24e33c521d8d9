/* Gathering the packets that some frames need. They form runs, each from a keyframe to a last
 * wanted packet. */
#include "video.h"

#include <stdlib.h>

/* What becomes of each packet of the video. */
enum { TAKEN = 1, WANTED = 2 };

static bool confirm_key(hr_video *video, int32_t index, hr_media_fault *fault) {
    indexed_packet *entry = &video->packets[index];
    if (entry->is_inspected)
        return true;
    if (!load_packet(video, index, fault))
        return false;
    entry->is_key = inspect_packet(video, video->packet->data, entry->size).can_start;
    entry->is_inspected = true;
    return true;
}

/* Takes the packets back to a keyframe that is shown no later than the wanted one: in an open GOP,
 * a picture that is shown before its keyframe refers to the GOP before. Frames are taken in order,
 * so a packet that is already taken leads back to such a keyframe too. */
static bool take_run(hr_video *video, uint8_t *fates, int32_t wanted, hr_media_fault *fault) {
    fates[wanted] |= WANTED;
    for (int32_t i = wanted; i >= 0 && !(fates[i] & TAKEN); i--) {
        const indexed_packet *entry = &video->packets[i];
        fates[i] |= TAKEN;
        if (!entry->is_key || entry->place == NO_PLACE ||
            entry->place > video->packets[wanted].place)
            continue;
        if (!confirm_key(video, i, fault))
            return false;
        if (entry->is_key)
            break;
    }
    return true;
}

/* Whether the first packet may say something that holds for the whole stream: its parameters, or
 * the name of an encoder whose faults FFmpeg makes up for, as it does for old x264 at 4:4:4. */
static bool needs_first_packet(const hr_video *video) {
    enum { HIGH_444_PROFILE = 244, SHORTEST_HEADER = 24 };
    switch (codec_of(video)) {
    case AV_CODEC_ID_H264:
        return !video->length_bytes || video->header[1] == HIGH_444_PROFILE ||
               video->coding.header_bytes < 8;
    case AV_CODEC_ID_HEVC:
        return !video->length_bytes || video->coding.header_bytes < SHORTEST_HEADER;
    case AV_CODEC_ID_VP8:
    case AV_CODEC_ID_VP9:
    case AV_CODEC_ID_AV1:
    case AV_CODEC_ID_PRORES:
        return false;
    default:
        return true;
    }
}

/* FFmpeg tells for itself which pictures nothing refers to. For HEVC it looks only within a
 * temporal layer, so it is right only in the top one. */
static void allow_skipping(const hr_video *video, hr_video_cut *cut, const uint8_t *data) {
    int top_layer = 0;
    for (int pass = 0; pass < 2; pass++) {
        const uint8_t *at = data;
        for (hr_cut_packet *p = cut->packets; p < cut->packets + cut->packet_count; p++) {
            packet_traits traits = inspect_packet(video, at, p->size);
            top_layer = FFMAX(top_layer, traits.temporal_layer);
            cut->alters_decoder |= traits.has_parameters;
            p->may_skip = !p->is_wanted && traits.temporal_layer == top_layer;
            at += p->size;
        }
    }
}

static bool fill_cut(hr_video *video, const uint8_t *fates, hr_video_cut *cut,
                     hr_media_fault *fault) {
    hr_cut_packet *next = cut->packets;
    uint8_t *to = (uint8_t *)(cut->packets + cut->packet_count);
    if (video->header)
        to = mempcpy(to, video->header, cut->coding.header_bytes);
    const uint8_t *data = to;
    int64_t run_place = NO_PLACE;
    for (int32_t i = 0; i < video->packet_count; i++) {
        const indexed_packet *entry = &video->packets[i];
        if (!fates[i])
            continue;
        if (!load_packet(video, i, fault))
            return false;
        if (entry->size)
            to = mempcpy(to, video->packet->data, entry->size);
        bool starts_run = !i || !fates[i - 1], is_wanted = fates[i] & WANTED;
        run_place = starts_run ? entry->place : run_place;
        bool is_leading = entry->place < run_place || entry->place == NO_PLACE;
        *next++ = (hr_cut_packet){entry->size, entry->frame, starts_run, is_wanted,
                                  .may_fail = is_leading && !is_wanted};
    }
    if (has_nal_units(video))
        allow_skipping(video, cut, data);
    return true;
}

static bool make_cut(hr_video *video, uint8_t *fates, hr_cut_allocator *allocate, void *context,
                     hr_media_fault *fault) {
    hr_video_cut head = {video->coding, video->reorder_depth, needs_first_packet(video)};
    size_t bytes = sizeof head + head.coding.header_bytes;
    fates[0] |= head.alters_decoder ? TAKEN : 0;
    for (int32_t i = 0; i < video->packet_count; i++) {
        head.packet_count += fates[i] != 0;
        bytes += fates[i] ? sizeof(hr_cut_packet) + video->packets[i].size : 0;
    }
    hr_video_cut *cut = allocate(context, bytes);
    if (!cut)
        return fail_for_callback(fault);
    *cut = head;
    return fill_cut(video, fates, cut, fault);
}

bool cut_video(hr_video *video, const int32_t *frames, size_t count, hr_cut_allocator *allocate,
               void *context, hr_media_fault *fault) {
    uint8_t *fates = calloc((size_t)video->packet_count, 1);
    bool is_done = fates || fail_for_memory(fault);
    for (size_t i = 0; fates && is_done && i < count; i++)
        is_done = take_run(video, fates, video->packet_of_frame[frames[i]], fault);
    is_done = fates && is_done && make_cut(video, fates, allocate, context, fault);
    free(fates);
    return is_done;
}
