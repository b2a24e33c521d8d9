#include "codecs/jpeg/scans.h"

enum { UNSEEN = -1, LARGEST_SHIFT = 13 };

/* For each component and value: the lowest bit that the scans so far have given. */
typedef int8_t progress[3][64];

/* A scan has either the DC of some components, or a band of one component's AC. A refinement adds
 * one bit, and one of the DC needs no Huffman table. */
static bool describe_scan(const jpeg_markers *h, hr_jpeg_scan *scan) {
    jpeg_scan_header s;
    if (!hr_jpeg_read_scan_header(h, &s))
        return false;
    const bool is_ac = s.first > 0, refines = s.previous_shift > 0;
    *scan = (hr_jpeg_scan){s.component_count, .first = s.first, s.last, s.shift, refines};
    memcpy(scan->components, s.components, sizeof s.components);
    for (int i = 0; i < s.component_count && (is_ac || !refines); i++) {
        scan->tables[i] = s.huffman[is_ac][i];
        if (!hr_jpeg_is_valid_table(scan->tables[i], is_ac))
            return false;
    }
    bool has_band = is_ac ? s.component_count == 1 && s.first <= s.last && s.last < 64 : !s.last;
    return has_band && s.shift <= LARGEST_SHIFT && (!refines || s.previous_shift == s.shift + 1);
}

static bool comes_in_order(const hr_jpeg_scan *scan, progress bits) {
    for (int i = 0; i < scan->component_count; i++) {
        int8_t *own = bits[scan->components[i]];
        if (scan->first && own[0] == UNSEEN)
            return false;
        for (int k = scan->first; k <= scan->last; k++) {
            if (own[k] != (scan->refines ? scan->shift + 1 : UNSEEN))
                return false;
            own[k] = (int8_t)scan->shift;
        }
    }
    return true;
}

/* Gives the marker that ends the scan's data, or NULL. */
static const uint8_t *find_marker(const uint8_t *from, const uint8_t *last) {
    for (; from < last && (from = memchr(from, 0xFF, (size_t)(last - from))); from += 2)
        if (from[1])
            return from;
    return NULL;
}

/* Reads the segments before the next scan. Fails if they change anything but the Huffman tables. */
static bool read_on(hr_bytes rest, jpeg_markers *h) {
    jpeg_markers before = *h;
    hr_error *error = hr_jpeg_read_more_markers(rest, h);
    bool is_plain = !error && !h->unusual && !h->restart_interval &&
                    memcmp(before.quantizers, h->quantizers, sizeof h->quantizers) == 0;
    hr_error_free(error);
    return is_plain;
}

bool hr_jpeg_describe_scans(hr_bytes file, hr_jpeg_job *job, hr_jpeg_scans *scans) {
    static const progress complete;
    jpeg_markers h;
    if (!hr_jpeg_describe_frame(file, &h, job) || h.frame_marker != SOF_PROGRESSIVE ||
        h.restart_interval)
        return false;
    progress bits;
    memset(bits, UNSEEN, sizeof bits);
    for (scans->count = 0; scans->count < HR_JPEG_MAX_SCANS;) {
        hr_jpeg_scan *scan = &scans->items[scans->count++];
        const uint8_t *start = h.scan.data + h.scan.size, *end = file.data + file.size;
        const uint8_t *marker = find_marker(start, end - 1);
        if (!marker || !describe_scan(&h, scan) || !comes_in_order(scan, bits))
            return false;
        scan->data = (hr_bytes){start, (size_t)(marker + 2 - start)};
        if (marker[1] == EOI)
            return memcmp(bits, complete, (size_t)job->component_count * sizeof bits[0]) == 0;
        if (marker[1] == 0xFF || !read_on((hr_bytes){marker, (size_t)(end - marker)}, &h))
            return false;
    }
    return false;
}

bool hr_jpeg_verify(hr_bytes file) {
    hr_jpeg_job job;
    hr_jpeg_scans scans;
    if (!hr_jpeg_describe_job(file, &job))
        return hr_jpeg_describe_scans(file, &job, &scans);
    const uint8_t *last = file.data + file.size - 1;
    const uint8_t *marker = find_marker(file.data + job.scan_at, last);
    while (marker && (marker[1] == 0xFF || (marker[1] & ~7) == FIRST_RESTART))
        marker = find_marker(marker + 1, last);
    return marker && marker[1] == EOI;
}
