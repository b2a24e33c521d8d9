#include "codecs/jpeg/scans.h"

enum { UNSEEN = -1, LARGEST_SHIFT = 13 };

/* For each component and value: the lowest bit that the scans so far have given. */
typedef int8_t progress[3][64];

static bool find_components(const jpeg_markers *h, const hr_jpeg_job *job, hr_jpeg_scan *scan) {
    for (int i = 0, c = 0; i < scan->component_count; i++, c++) {
        const uint8_t *entry = h->scan.data + 1 + (ptrdiff_t)2 * i;
        while (c < job->component_count && h->frame.data[6 + 3 * c] != entry[0])
            c++;
        bool is_ac = scan->first > 0;
        int id = is_ac ? entry[1] & 15 : entry[1] >> 4;
        scan->components[i] = c;
        scan->tables[i] = id < 4 && (is_ac || !scan->refines) ? h->huffman[is_ac][id] : NULL;
        if (c == job->component_count ||
            ((is_ac || !scan->refines) && !hr_jpeg_is_valid_table(scan->tables[i], is_ac)))
            return false;
    }
    return true;
}

static bool read_scan_header(const jpeg_markers *h, const hr_jpeg_job *job, hr_jpeg_scan *scan) {
    int count = h->scan.size ? h->scan.data[0] : 0;
    if (count < 1 || count > 3 || h->scan.size != 4 + 2 * (size_t)count)
        return false;
    const uint8_t *band = h->scan.data + 1 + (ptrdiff_t)2 * count;
    *scan = (hr_jpeg_scan){count, .first = band[0], band[1], band[2] & 15, band[2] >> 4};
    bool has_band =
        scan->first ? count == 1 && scan->first <= scan->last && scan->last < 64 : !scan->last;
    return has_band && scan->shift <= LARGEST_SHIFT &&
           (!scan->refines || band[2] >> 4 == scan->shift + 1) && find_components(h, job, scan);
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

/* A later segment must change nothing but the Huffman tables. */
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
        if (!marker || !read_scan_header(&h, job, scan) || !comes_in_order(scan, bits))
            return false;
        scan->data = (hr_bytes){start, (size_t)(marker - start)};
        if (marker[1] == EOI)
            return memcmp(bits, complete, (size_t)job->component_count * sizeof bits[0]) == 0;
        if (marker[1] == 0xFF || !read_on((hr_bytes){marker, (size_t)(end - marker)}, &h))
            return false;
    }
    return false;
}
