#include "codecs/jpeg/markers.h"

static bool has_tag(hr_bytes segment, const char *tag, size_t tag_size, size_t least_size) {
    return segment.size >= least_size && memcmp(segment.data, tag, tag_size) == 0;
}

static size_t count_symbols(const uint8_t *counts) {
    size_t total = 0;
    for (int i = 0; i < 16; i++)
        total += counts[i];
    return total;
}

static bool read_huffman_tables(jpeg_markers *h, hr_bytes rest) {
    while (rest.size > 16) {
        size_t symbols = count_symbols(rest.data + 1);
        if (rest.data[0] & ~0x13 || symbols > 256 || rest.size < 17 + symbols)
            return false;
        h->huffman[rest.data[0] >> 4][rest.data[0] & 3] = rest.data + 1;
        rest = hr_bytes_after(rest, 17 + symbols);
    }
    return rest.size == 0;
}

static bool read_quantizers(jpeg_markers *h, hr_bytes rest) {
    while (rest.size) {
        bool wide = rest.data[0] >> 4;
        size_t size = wide ? 129 : 65;
        if (rest.data[0] & ~0x13 || rest.size < size)
            return false;
        h->quantizers[rest.data[0] & 3] = rest.data + 1;
        h->wide_quantizers[rest.data[0] & 3] = wide;
        rest = hr_bytes_after(rest, size);
    }
    return true;
}

static void read_application_segment(jpeg_markers *h, int marker, hr_bytes segment) {
    if (marker == APP_JFIF && has_tag(segment, "JFIF", 5, 14))
        h->has_jfif = true;
    else if (marker == APP_EXIF && !h->orientation && has_tag(segment, "Exif\0", 6, 6))
        h->orientation = hr_exif_orientation(segment);
    else if (marker == APP_ADOBE && has_tag(segment, "Adobe", 5, 12))
        h->adobe_transform = segment.data + 11;
}

/* Returns false for a segment that is not plainly in order. */
static bool read_segment(jpeg_markers *h, int marker, hr_bytes segment) {
    if (marker == DHT)
        return read_huffman_tables(h, segment);
    if (marker == DQT)
        return read_quantizers(h, segment);
    if (marker == DRI && segment.size == 2) {
        h->restart_interval = hr_read_big_endian(segment.data, 2);
        return true;
    }
    if ((marker & 0xF0) == 0xC0 && marker != DAC && !h->frame.data) {
        h->frame_marker = marker;
        h->frame = segment;
        return true;
    }
    read_application_segment(h, marker, segment);
    return (marker & 0xF0) == 0xE0 || marker == COMMENT;
}

/* Like libjpeg, passes over anything that is not a marker. Returns 0 at the end of the file. */
static int next_marker(hr_bytes *rest) {
    for (; rest->size >= 2; *rest = hr_bytes_after(*rest, 1)) {
        int marker = rest->data[1];
        if (rest->data[0] == 0xFF && marker != 0 && marker != 0xFF) {
            *rest = hr_bytes_after(*rest, 2);
            return marker;
        }
    }
    return 0;
}

hr_error *hr_jpeg_read_more_markers(hr_bytes rest, jpeg_markers *h) {
    for (int marker; (marker = next_marker(&rest));) {
        if (marker == EOI)
            return hr_fail(HR_ERROR_DATA, "the JPEG ends before any image data");
        if (marker == 1 || (marker >= FIRST_RESTART && marker < EOI)) { /* these have no segment */
            h->unusual = true;
            continue;
        }
        if (rest.size < 2 || rest.size < hr_read_big_endian(rest.data, 2))
            break;
        size_t length = hr_read_big_endian(rest.data, 2);
        hr_bytes segment = {rest.data + 2, length < 2 ? 0 : length - 2};
        rest = hr_bytes_after(rest, 2 + segment.size);
        if (marker == SOS) {
            h->scan = segment;
            return h->frame.size >= 6 ? NULL
                                      : hr_fail(HR_ERROR_DATA, "the JPEG has no frame header");
        }
        h->unusual |= !read_segment(h, marker, segment) || length < 2;
    }
    return hr_fail(HR_ERROR_DATA, "the JPEG is truncated in its headers");
}

hr_error *hr_jpeg_read_markers(hr_bytes file, jpeg_markers *h) {
    *h = (jpeg_markers){0};
    return hr_jpeg_read_more_markers(hr_bytes_after(file, 2), h);
}

static const uint8_t *find_table(const jpeg_markers *h, bool is_ac, int id) {
    return id < 4 ? h->huffman[is_ac][id] : NULL;
}

bool hr_jpeg_read_scan_header(const jpeg_markers *h, jpeg_scan_header *scan) {
    const int count = h->scan.size ? h->scan.data[0] : 0, in_frame = h->frame.data[5];
    if (count < 1 || count > 3 || h->scan.size != 4 + 2 * (size_t)count)
        return false;
    const uint8_t *entry = h->scan.data + 1, *band = entry + (ptrdiff_t)2 * count;
    *scan = (jpeg_scan_header){count, .first = band[0], .last = band[1],
                               .previous_shift = band[2] >> 4, .shift = band[2] & 15};
    for (int i = 0, c = 0; i < count; i++, c++, entry += 2) {
        while (c < in_frame && h->frame.data[6 + 3 * c] != entry[0])
            c++;
        if (c == in_frame)
            return false;
        scan->components[i] = c;
        scan->huffman[0][i] = find_table(h, false, entry[1] >> 4);
        scan->huffman[1][i] = find_table(h, true, entry[1] & 15);
    }
    return true;
}

/* Codes must fit their lengths and none may be all ones. A DC symbol is a number of bits. */
bool hr_jpeg_is_valid_table(const uint8_t *counts, bool is_ac) {
    uint32_t code = 0;
    if (!counts)
        return false;
    for (int length = 1; length <= 16; length++, code *= 2) {
        code += counts[length - 1];
        if (code >= 1U << length)
            return false;
    }
    for (size_t i = 0, symbols = is_ac ? 0 : count_symbols(counts); i < symbols; i++)
        if (counts[16 + i] > 15)
            return false;
    return true;
}
