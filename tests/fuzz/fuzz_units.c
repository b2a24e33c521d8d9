/* The input is a byte of flags, and then a codec's header and packets, each after its length. */
#include "input.h"

#include "codecs/video/engine_cut.h"

enum { MOST_PACKETS = 8 };

static hr_video_cut *make_cut(hr_bytes input) {
    const uint8_t flags = input.data[0];
    hr_bytes parts[1 + MOST_PACKETS] = {0};
    size_t bytes = 0;
    uint32_t count = 0;
    for (input = hr_bytes_after(input, 1); input.size && count <= MOST_PACKETS; count++) {
        parts[count] = hr_bytes_at_most(hr_bytes_after(input, 1), input.data[0]);
        input = hr_bytes_after(input, 1 + parts[count].size);
        bytes += parts[count].size;
    }
    const uint32_t packets = count - 1;
    hr_video_cut *cut = allocate_exactly(sizeof *cut + packets * sizeof(hr_cut_packet) + bytes);
    *cut = (hr_video_cut){.coding.header_bytes = (uint32_t)parts[0].size, .packet_count = packets};
    memcpy(cut->coding.codec, flags & 1 ? "hevc" : "h264", sizeof "hevc");
    uint8_t *to = (uint8_t *)(cut->packets + packets);
    for (uint32_t i = 0; i < count; i++)
        to = mempcpy(to, parts[i].data, parts[i].size);
    for (uint32_t i = 0; i < packets; i++) {
        const bool is_wanted = flags >> i & 2;
        cut->packets[i] = (hr_cut_packet){(uint32_t)parts[1 + i].size, (int32_t)i, i % 3 == 0,
                                          is_wanted, !is_wanted};
    }
    return cut;
}

void fuzz(hr_bytes input) {
    if (input.size < 2)
        return;
    const hr_video_cut *cut = make_cut(input);
    hr_engine_cut made;
    if (hr_make_engine_cut(cut, &made)) {
        int wanted = 0;
        for (uint32_t i = 0; i < cut->packet_count; i++)
            wanted += cut->packets[i].is_wanted;
        for (size_t i = 0; i < made.stream.packet_count; i++) {
            const hr_engine_packet *packet = &made.stream.packets[i];
            assert_true(HR_BYTES_HAVE(packet->bytes, 0, "\0\0\1"));
            assert_true(i || packet->starts_run);
            touch(packet->bytes.data, packet->bytes.size);
            touch(made.stream.parameters, packet->parameter_bytes);
            wanted -= packet->frame >= 0;
        }
        assert_int_equal(wanted, 0);
    }
    free(made.memory);
}
