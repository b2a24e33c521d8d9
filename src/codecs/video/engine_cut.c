#include "codecs/video/engine_cut.h"

#include "codecs/video/nal_interface.h"

#include <stdlib.h>

/* Each run starts with all the parameter sets so far, so there may not be too many. */
enum { MOST_PARAMETER_BYTES = 64 << 10, START_CODE_BYTES = 3 };

bool hr_cut_has_codec(const hr_video_cut *cut, const char *name) {
    return strcmp(cut->coding.codec, name) == 0;
}

typedef struct writer {
    bool is_hevc;
    size_t length_bytes;
    uint8_t *parameters, *next;
    size_t parameter_bytes;
} writer;

static uint8_t *put_unit(uint8_t *to, hr_nal_bytes unit) {
    return mempcpy(mempcpy(to, "\0\0\1", START_CODE_BYTES), unit.data, unit.size);
}

static bool add_parameters(writer *w, hr_nal_bytes unit) {
    if (START_CODE_BYTES + unit.size > MOST_PARAMETER_BYTES - w->parameter_bytes)
        return false;
    w->parameter_bytes =
        (size_t)(put_unit(w->parameters + w->parameter_bytes, unit) - w->parameters);
    return true;
}

/* In a header, a list of units is their count, and then each after a length of two bytes. */
static bool add_listed_parameters(writer *w, hr_nal_bytes *rest, size_t count_bytes,
                                  uint32_t mask) {
    if (rest->size < count_bytes)
        return false;
    uint32_t count = hr_read_big_endian(rest->data, (int)count_bytes) & mask;
    *rest = (hr_nal_bytes){rest->data + count_bytes, rest->size - count_bytes};
    for (hr_nal_bytes unit; count; count--)
        if (!hr_next_nal_unit(rest, 2, &unit) || !add_parameters(w, unit))
            return false;
    return true;
}

static bool add_header(writer *w, hr_nal_bytes header) {
    enum { AVCC_LISTS = 5, HVCC_LISTS = 23 };
    if (!w->length_bytes) {
        for (hr_nal_bytes unit; hr_next_nal_unit(&header, 0, &unit);)
            if (!add_parameters(w, unit))
                return false;
        return true;
    }
    const size_t start = w->is_hevc ? HVCC_LISTS : AVCC_LISTS;
    if (header.size < start)
        return false;
    hr_nal_bytes rest = {header.data + start, header.size - start};
    if (!w->is_hevc)
        return add_listed_parameters(w, &rest, 1, 31) && add_listed_parameters(w, &rest, 1, 255);
    for (int lists = header.data[start - 1]; lists; lists--) /* each starts with its units' type */
        if (!add_listed_parameters(w, &rest, 3, 0xFFFF))
            return false;
    return true;
}

typedef enum unit_role { OTHER, PARAMETERS, REFERENCE_SLICE, DISPOSABLE_SLICE, IGNORED } unit_role;

static unit_role role_in_h264(const uint8_t *unit) {
    enum { IDR_SLICE = 5, SPS = 7, PPS = 8, FIRST_EXTENSION = 13 };
    const int type = unit[0] & 31;
    if (type >= 1 && type <= IDR_SLICE)
        return unit[0] & 0x60 ? REFERENCE_SLICE : DISPOSABLE_SLICE;
    return type == SPS || type == PPS ? PARAMETERS : type >= FIRST_EXTENSION ? IGNORED : OTHER;
}

/* FFmpeg shows only the base layer. The others hold such things as alpha, or a second view. */
static unit_role role_in_hevc(const uint8_t *unit) {
    enum { LAST_DISPOSABLE = 14, VPS = 32, PPS = 34, FIRST_RESERVED = 41 };
    const int type = unit[0] >> 1 & 63, layer = (unit[0] & 1) << 5 | unit[1] >> 3;
    if (layer || type >= FIRST_RESERVED)
        return IGNORED;
    if (type < VPS)
        return type <= LAST_DISPOSABLE && type % 2 == 0 ? DISPOSABLE_SLICE : REFERENCE_SLICE;
    return type <= PPS ? PARAMETERS : OTHER;
}

/* Writes a packet with start codes, unless it may be skipped and nothing refers to its picture. */
static bool write_units(writer *w, hr_nal_bytes rest, bool may_skip) {
    uint8_t *start = w->next;
    unsigned roles = 0;
    for (hr_nal_bytes unit; hr_next_nal_unit(&rest, w->length_bytes, &unit);) {
        const unit_role role = unit.size < 1U + w->is_hevc ? IGNORED
                               : w->is_hevc                ? role_in_hevc(unit.data)
                                                           : role_in_h264(unit.data);
        if (role == PARAMETERS && !add_parameters(w, unit))
            return false;
        if (role != IGNORED)
            w->next = put_unit(w->next, unit);
        roles |= 1U << role;
    }
    if (may_skip && (roles & ~(1U << OTHER | 1U << IGNORED)) == 1U << DISPOSABLE_SLICE)
        w->next = start;
    return !w->length_bytes || !rest.size;
}

/* A run that has no wanted picture is in the cut only for its parameters. */
static size_t drop_idle_run(const hr_engine_packet *packets, size_t count) {
    size_t start = count;
    while (start && packets[start - 1].frame < 0)
        if (packets[--start].starts_run)
            return start;
    return count;
}

static bool write_packets(const hr_video_cut *cut, const uint8_t *data, writer *w,
                          hr_engine_cut *made) {
    hr_engine_packet *packets = made->memory;
    size_t count = 0;
    for (const hr_cut_packet *p = cut->packets; p < cut->packets + cut->packet_count;
         data += p++->size) {
        count = p->starts_run ? drop_idle_run(packets, count) : count;
        hr_engine_packet packet = {{w->next},
                                   w->parameter_bytes,
                                   p->is_wanted ? p->frame : -1,
                                   p->starts_run,
                                   p->may_fail};
        if (!write_units(w, (hr_nal_bytes){data, p->size}, p->may_skip && !p->starts_run))
            return false;
        packet.bytes.size = (size_t)(w->next - packet.bytes.data);
        if (packet.bytes.size)
            packets[count++] = packet;
        else if (p->is_wanted || p->starts_run)
            return false;
    }
    made->stream.packets = packets;
    made->stream.packet_count = drop_idle_run(packets, count);
    return true;
}

bool hr_make_engine_cut(const hr_video_cut *cut, hr_engine_cut *made) {
    const hr_video_coding *coding = &cut->coding;
    const hr_nal_bytes header = {(const uint8_t *)(cut->packets + cut->packet_count),
                                 coding->header_bytes};
    const bool is_hevc = hr_cut_has_codec(cut, "hevc");
    writer w = {is_hevc, hr_nal_length_bytes(header, is_hevc)};
    size_t table_bytes = cut->packet_count * sizeof(hr_engine_packet), packet_bytes = 0;
    for (uint32_t i = 0; i < cut->packet_count; i++)
        packet_bytes += cut->packets[i].size;
    if (w.length_bytes == 1 || w.length_bytes == 2) /* so the start codes are longer */
        packet_bytes *= 2;
    *made = (hr_engine_cut){{w.is_hevc, coding->width, coding->height}, coding};
    if (!(made->memory = malloc(table_bytes + MOST_PARAMETER_BYTES + packet_bytes)))
        return false;
    made->stream.parameters = w.parameters = (uint8_t *)made->memory + table_bytes;
    w.next = w.parameters + MOST_PARAMETER_BYTES;
    return add_header(&w, header) && write_packets(cut, header.data + header.size, &w, made);
}

bool hr_describe_engine_picture(const hr_engine_cut *cut, const hr_engine_picture *given,
                                hr_video_picture *picture) {
    enum { UNKNOWN_MATRIX = 2, UNKNOWN_RANGE = 0, FULL_RANGE = 2 }; /* FFmpeg's numbers */
    const hr_video_coding *coding = cut->coding;
    *picture = (hr_video_picture){
        .plane_count = 3,
        .chroma_shift_x = 1,
        .chroma_shift_y = 1,
        .depth = given->depth,
        .matrix = given->matrix == HR_MATRIX_GBR ? HR_MATRIX_BT601 : given->matrix,
        .is_full_range = given->is_full_range,
    };
    return (coding->matrix == UNKNOWN_MATRIX || coding->matrix == given->matrix) &&
           (coding->range == UNKNOWN_RANGE ||
            (coding->range == FULL_RANGE) == given->is_full_range);
}
