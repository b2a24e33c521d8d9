#include "codecs/jpeg/header.h"

static hr_error *check_process(const jpeg_markers *h) {
    if (h->frame.data[0] != 8)
        return hr_fail(HR_ERROR_DATA, "the JPEG has %d bits a sample, but only 8 can be decoded",
                       h->frame.data[0]);
    int components = h->frame.data[5];
    if (components != 1 && components != 3 && components != 4)
        return hr_fail(HR_ERROR_DATA, "the JPEG has %d components, not 1, 3 or 4", components);
    return NULL;
}

hr_error *hr_jpeg_read_header(hr_bytes file, hr_image_header *header) {
    jpeg_markers h;
    HR_TRY(hr_jpeg_read_markers(file, &h));
    HR_TRY(check_process(&h));
    header->height = (int)hr_read_big_endian(h.frame.data + 1, 2);
    header->width = (int)hr_read_big_endian(h.frame.data + 3, 2);
    header->channels = h.frame.data[5] == 1 ? 1 : 3;
    header->orientation = h.orientation ? h.orientation : 1;
    header->is_progressive = h.frame_marker == SOF_PROGRESSIVE;
    header->is_lossless = (h.frame_marker & 3) == 3;
    return NULL;
}

static bool add_table(hr_jpeg_job *job, hr_bytes file, const uint8_t *counts, bool is_ac,
                      uint8_t *slot) {
    if (!counts)
        return false;
    uint32_t counts_at = (uint32_t)(counts - file.data);
    for (*slot = 0; *slot < job->table_count; ++*slot)
        if (job->tables[*slot].counts_at == counts_at)
            return true;
    job->tables[job->table_count].counts_at = counts_at;
    job->tables[job->table_count++].is_ac = is_ac;
    return hr_jpeg_is_valid_table(counts, is_ac);
}

static bool add_component(hr_jpeg_job *job, hr_bytes file, const jpeg_markers *h, size_t index) {
    const uint8_t *in_frame = h->frame.data + 6 + 3 * index;
    int across = in_frame[1] >> 4, down = in_frame[1] & 15, quantizers = in_frame[2];
    if (across < 1 || across > 4 || down < 1 || down > 4 || quantizers > 3 ||
        !h->quantizers[quantizers])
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
    return true;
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

static bool stores_rgb(const jpeg_markers *h) {
    const uint8_t *frame = h->frame.data;
    if (frame[5] != 3 || h->has_jfif)
        return false;
    if (h->adobe_transform)
        return *h->adobe_transform == 0;
    return frame[6] == 'R' && frame[9] == 'G' && frame[12] == 'B';
}

bool hr_jpeg_describe_frame(hr_bytes file, jpeg_markers *h, hr_jpeg_job *job) {
    hr_error *error = hr_jpeg_read_markers(file, h);
    size_t count = error ? 0 : h->frame.data[5];
    hr_error_free(error);
    if ((count != 1 && count != 3) || h->unusual || h->frame.data[0] != 8 ||
        h->frame.size != 6 + 3 * count || file.size > HR_JPEG_MAX_FILE_BYTES)
        return false;
    *job = (hr_jpeg_job){
        .file_bytes = (uint32_t)file.size,
        .scan_at = (uint32_t)(h->scan.data + h->scan.size - file.data),
        .height = (int)hr_read_big_endian(h->frame.data + 1, 2),
        .width = (int)hr_read_big_endian(h->frame.data + 3, 2),
        .restart_interval = h->restart_interval,
        .stores_rgb = stores_rgb(h),
        .component_count = (int)count,
    };
    for (size_t i = 0; i < count; i++)
        if (!add_component(job, file, h, i))
            return false;
    /* A block takes at least 2 bits, so a short scan is refused before memory is set aside. */
    int64_t most_pixels = (int64_t)(job->file_bytes - job->scan_at) * 4 * 64;
    return has_plain_sampling(job) && hr_max(job->width, job->height) <= LIBJPEG_MAX_EXTENT &&
           (int64_t)job->width * job->height <= most_pixels;
}

/* Huffman-coded, sequential, and all components in one scan. */
bool hr_jpeg_describe_job(hr_bytes file, hr_jpeg_job *job) {
    jpeg_markers h;
    if (!hr_jpeg_describe_frame(file, &h, job) ||
        (h.frame_marker != SOF_BASELINE && h.frame_marker != SOF_EXTENDED))
        return false;
    jpeg_scan_header scan;
    bool is_usable =
        hr_jpeg_read_scan_header(&h, &scan) && scan.component_count == job->component_count;
    for (int i = 0; is_usable && i < job->component_count; i++)
        is_usable = add_table(job, file, scan.huffman[0][i], false, &job->components[i].dc_table) &&
                    add_table(job, file, scan.huffman[1][i], true, &job->components[i].ac_table);
    return is_usable;
}
