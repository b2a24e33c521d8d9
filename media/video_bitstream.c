/* The few facts that are read from a packet's own bytes. FFmpeg's parsers do not give them. */
#include "video.h"

#include "codecs/video/nal_interface.h"

/* Whether H.264's SEI unit has a recovery point from which pictures are right at once. */
static bool recovers_at_once(hr_nal_bytes unit) {
    enum { RECOVERY_POINT = 6, LAST_BYTE = 0x80 };
    for (size_t at = 1; at + 2 < unit.size && unit.data[at] != LAST_BYTE;) {
        size_t type = unit.data[at], size = unit.data[at + 1];
        if (type == RECOVERY_POINT)
            return unit.data[at + 2] & 0x80; /* the Exp-Golomb code of 0 frames */
        if (type == 0xFF || size == 0xFF)
            break;
        at += 2 + size;
    }
    return false;
}

static packet_traits inspect_h264(hr_nal_bytes rest, size_t length_bytes) {
    enum { IDR_SLICE = 5, SEI = 6, SPS = 7, PPS = 8 };
    packet_traits traits = {0};
    for (hr_nal_bytes unit; hr_next_nal_unit(&rest, length_bytes, &unit);) {
        int type = unit.size ? unit.data[0] & 31 : 0;
        traits.can_start |= type == IDR_SLICE || (type == SEI && recovers_at_once(unit));
        traits.has_parameters |= type == SPS || type == PPS;
    }
    return traits;
}

static packet_traits inspect_hevc(hr_nal_bytes rest, size_t length_bytes) {
    enum { FIRST_IRAP = 16, LAST_IRAP = 23, VPS = 32, PPS = 34 };
    packet_traits traits = {0};
    for (hr_nal_bytes unit; hr_next_nal_unit(&rest, length_bytes, &unit);) {
        if (unit.size < 2)
            continue;
        int type = unit.data[0] >> 1 & 63;
        traits.can_start |= type >= FIRST_IRAP && type <= LAST_IRAP;
        traits.has_parameters |= type >= VPS && type <= PPS;
        if (type < VPS)
            traits.temporal_layer = FFMAX(traits.temporal_layer, (unit.data[1] & 7) - 1);
    }
    return traits;
}

/* DivX and Xvid may pack two pictures into one packet, and follow it with a tiny one that is not
 * coded. Such a one also stands for a dropped frame. */
static packet_traits inspect_mpeg4(hr_nal_bytes rest) {
    enum { PICTURE = 0xB6, INTRA = 0, BIDIRECTIONAL = 2, LARGEST_UNCODED = 19 };
    packet_traits traits = {.is_irregular = rest.size <= LARGEST_UNCODED};
    int pictures = 0;
    while (hr_pass_start_code(&rest)) {
        if (rest.size < 2 || rest.data[0] != PICTURE)
            continue;
        traits.can_start |= !pictures++ && rest.data[1] >> 6 == INTRA;
        traits.is_b_frame |= rest.data[1] >> 6 == BIDIRECTIONAL;
    }
    traits.can_start &= !traits.is_irregular;
    traits.is_irregular |= pictures != 1;
    return traits;
}

static packet_traits inspect_vp8(hr_nal_bytes packet) {
    return (packet_traits){.can_start = !(packet.data[0] & 1), .is_hidden = !(packet.data[0] & 16)};
}

/* A hidden picture usually shares a packet with a shown one, and an index then ends the packet. */
static packet_traits inspect_vp9(hr_nal_bytes packet) {
    bool has_index = (packet.data[packet.size - 1] & 0xE0) == 0xC0;
    bool is_profile_3 = (packet.data[0] & 0x30) == 0x30;
    int flags = packet.data[0] << is_profile_3;
    bool repeats_picture = flags & 8, is_shown = flags & 2;
    return (packet_traits){.can_start = !repeats_picture && !(flags & 4),
                           .is_irregular = !has_index && !repeats_picture && !is_shown};
}

packet_traits inspect_packet(const hr_video *video, const uint8_t *data, size_t size) {
    hr_nal_bytes packet = {data, size};
    if (!size)
        return (packet_traits){.is_hidden = true};
    switch (codec_of(video)) {
    case AV_CODEC_ID_H264:
        return inspect_h264(packet, video->length_bytes);
    case AV_CODEC_ID_HEVC:
        return inspect_hevc(packet, video->length_bytes);
    case AV_CODEC_ID_MPEG4:
        return inspect_mpeg4(packet);
    case AV_CODEC_ID_VP8:
        return inspect_vp8(packet);
    case AV_CODEC_ID_VP9:
        return inspect_vp9(packet);
    default:
        return (packet_traits){.can_start = true};
    }
}
