#include "codecs/jpeg_header.h"

enum {
    SOF_BASELINE = 0xC0,
    SOF_EXTENDED = 0xC1,
    DHT = 0xC4,
    DAC = 0xCC,
    EOI = 0xD9,
    SOS = 0xDA,
    DQT = 0xDB,
    DRI = 0xDD,
    APP_JFIF = 0xE0,
    APP_EXIF = 0xE1,
    APP_ADOBE = 0xEE,
    COMMENT = 0xFE,
    LIBJPEG_MAX_EXTENT = 65500,
};

/* Pointers are into the file, and NULL for what it lacks. */
typedef struct headers {
    int frame_marker;
    hr_bytes frame, scan;
    const uint8_t *huffman[2][4], *quantizers[4];
    bool wide_quantizers[4];
    uint32_t restart_interval;
    int orientation; /* 0 until an EXIF segment is seen */
    bool has_jfif;
    const uint8_t *adobe_transform;
    bool unusual; /* something is left for libjpeg-turbo to judge */
} headers;

static bool has_tag(hr_bytes segment, const char *tag, size_t tag_size, size_t least_size) {
    return segment.size >= least_size && memcmp(segment.data, tag, tag_size) == 0;
}

static size_t count_symbols(const uint8_t *counts) {
    size_t total = 0;
    for (int i = 0; i < 16; i++)
        total += counts[i];
    return total;
}

static bool read_huffman_tables(headers *h, hr_bytes rest) {
    while (rest.size > 16) {
        size_t symbols = count_symbols(rest.data + 1);
        if (rest.data[0] & ~0x13 || symbols > 256 || rest.size < 17 + symbols)
            return false;
        h->huffman[rest.data[0] >> 4][rest.data[0] & 3] = rest.data + 1;
        rest = hr_bytes_after(rest, 17 + symbols);
    }
    return rest.size == 0;
}

static bool read_quantizers(headers *h, hr_bytes rest) {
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

static void read_application_segment(headers *h, int marker, hr_bytes segment) {
    if (marker == APP_JFIF && has_tag(segment, "JFIF", 5, 14))
        h->has_jfif = true;
    else if (marker == APP_EXIF && !h->orientation && has_tag(segment, "Exif\0", 6, 6))
        h->orientation = hr_exif_orientation(segment);
    else if (marker == APP_ADOBE && has_tag(segment, "Adobe", 5, 12))
        h->adobe_transform = segment.data + 11;
}

/* Returns false for a segment that is not plainly in order. */
static bool read_segment(headers *h, int marker, hr_bytes segment) {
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

static hr_error *read_headers(hr_bytes file, headers *h) {
    *h = (headers){0};
    hr_bytes rest = hr_bytes_after(file, 2);
    for (int marker; (marker = next_marker(&rest));) {
        if (marker == EOI)
            return hr_fail(HR_ERROR_DATA, "the JPEG ends before any image data");
        if (marker == 1 || (marker >= 0xD0 && marker < EOI)) { /* these have no segment */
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

static hr_error *check_process(const headers *h) {
    if (h->frame.data[0] != 8)
        return hr_fail(HR_ERROR_DATA, "the JPEG has %d bits a sample, but only 8 can be decoded",
                       h->frame.data[0]);
    int components = h->frame.data[5];
    if (components != 1 && components != 3 && components != 4)
        return hr_fail(HR_ERROR_DATA, "the JPEG has %d components, not 1, 3 or 4", components);
    return NULL;
}

hr_error *hr_jpeg_read_header(hr_bytes file, hr_image_header *header) {
    headers h;
    HR_TRY(read_headers(file, &h));
    HR_TRY(check_process(&h));
    header->height = (int)hr_read_big_endian(h.frame.data + 1, 2);
    header->width = (int)hr_read_big_endian(h.frame.data + 3, 2);
    header->channels = h.frame.data[5] == 1 ? 1 : 3;
    header->orientation = h.orientation ? h.orientation : 1;
    header->is_lossless = (h.frame_marker & 3) == 3;
    return NULL;
}

/* Codes must fit their lengths and none may be all ones. A DC symbol is a number of bits. */
static bool is_valid_table(const uint8_t *counts, bool is_ac) {
    uint32_t code = 0;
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

static bool add_table(hr_jpeg_job *job, hr_bytes file, const headers *h, bool is_ac, int id,
                      uint8_t *slot) {
    const uint8_t *counts = id < 4 ? h->huffman[is_ac][id] : NULL;
    if (!counts)
        return false;
    uint32_t counts_at = (uint32_t)(counts - file.data);
    for (*slot = 0; *slot < job->table_count; ++*slot)
        if (job->tables[*slot].counts_at == counts_at)
            return true;
    job->tables[job->table_count].counts_at = counts_at;
    job->tables[job->table_count++].is_ac = is_ac;
    return is_valid_table(counts, is_ac);
}

static bool add_component(hr_jpeg_job *job, hr_bytes file, const headers *h, size_t index) {
    const uint8_t *in_frame = h->frame.data + 6 + 3 * index,
                  *in_scan = h->scan.data + 1 + 2 * index;
    int across = in_frame[1] >> 4, down = in_frame[1] & 15, quantizers = in_frame[2];
    if (in_frame[0] != in_scan[0] || across < 1 || across > 4 || down < 1 || down > 4 ||
        quantizers > 3 || !h->quantizers[quantizers])
        return false;
    for (size_t earlier = 0; earlier < index; earlier++)
        if (h->frame.data[6 + 3 * earlier] == in_frame[0])
            return false;
    bool alone = job->component_count == 1; /* then an MCU is one block, whatever the factors */
    hr_jpeg_component *c = &job->components[index];
    c->blocks_across = alone ? 1 : across;
    c->blocks_down = alone ? 1 : down;
    c->quantizers_at = (uint32_t)(h->quantizers[quantizers] - file.data);
    c->wide_quantizers = h->wide_quantizers[quantizers];
    return add_table(job, file, h, false, in_scan[1] >> 4, &c->dc_table) &&
           add_table(job, file, h, true, in_scan[1] & 15, &c->ac_table);
}

/* Each component's sampling must divide the finest. */
static bool has_plain_sampling(const hr_jpeg_job *job) {
    int blocks = 0, most_across = 1, most_down = 1;
    for (int i = 0; i < job->component_count; i++) {
        blocks += job->components[i].blocks_across * job->components[i].blocks_down;
        most_across = hr_max(most_across, job->components[i].blocks_across);
        most_down = hr_max(most_down, job->components[i].blocks_down);
    }
    for (int i = 0; i < job->component_count; i++)
        if (most_across % job->components[i].blocks_across ||
            most_down % job->components[i].blocks_down)
            return false;
    return blocks <= HR_JPEG_MAX_BLOCKS_IN_MCU;
}

static bool stores_rgb(const headers *h) {
    const uint8_t *frame = h->frame.data;
    if (frame[5] != 3 || h->has_jfif)
        return false;
    if (h->adobe_transform)
        return *h->adobe_transform == 0;
    return frame[6] == 'R' && frame[9] == 'G' && frame[12] == 'B';
}

/* Huffman-coded, sequential, 8 bits, and all components in one scan. */
static bool is_single_baseline_scan(const headers *h) {
    size_t count = h->frame.data[5];
    return !h->unusual && (h->frame_marker == SOF_BASELINE || h->frame_marker == SOF_EXTENDED) &&
           h->frame.data[0] == 8 && (count == 1 || count == 3) && h->frame.size == 6 + 3 * count &&
           h->scan.size == 4 + 2 * count && h->scan.data[0] == count;
}

bool hr_jpeg_describe_job(hr_bytes file, hr_jpeg_job *job) {
    headers h;
    hr_error *error = read_headers(file, &h);
    bool usable = !error && file.size <= HR_JPEG_MAX_FILE_BYTES && is_single_baseline_scan(&h);
    hr_error_free(error);
    if (!usable)
        return false;
    *job = (hr_jpeg_job){
        .file_bytes = (uint32_t)file.size,
        .scan_at = (uint32_t)(h.scan.data + h.scan.size - file.data),
        .height = (int)hr_read_big_endian(h.frame.data + 1, 2),
        .width = (int)hr_read_big_endian(h.frame.data + 3, 2),
        .restart_interval = h.restart_interval,
        .stores_rgb = stores_rgb(&h),
        .component_count = h.frame.data[5],
    };
    for (int i = 0; i < job->component_count; i++)
        if (!add_component(job, file, &h, (size_t)i))
            return false;
    /* A block takes at least 2 bits, so a short scan is refused before memory is set aside. */
    int64_t most_pixels = (int64_t)(job->file_bytes - job->scan_at) * 4 * 64;
    return has_plain_sampling(job) && hr_max(job->width, job->height) <= LIBJPEG_MAX_EXTENT &&
           (int64_t)job->width * job->height <= most_pixels;
}
